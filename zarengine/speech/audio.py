"""Reads sound from any store, block by block and at one rate: by libsndfile, or from containers by FFmpeg (PyAV)."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from tempfile import TemporaryFile
from typing import IO

import numpy as np
import soundfile
import soxr
from fsspec.implementations.local import LocalFileSystem

from zarengine.corpus.files import file_info, locate
from zarengine.schema.errors import ZarError
from zarengine.schema.speech import RecordError

MOST_HOURS = 12
MOST_CHANNELS = 8
_LOWEST_RATE = 4000
_SECONDS = 20  # in a block
_CONTAINER_ENDINGS = (".m4a", ".mp4", ".webm", ".aac")
# FFmpeg also reads playlists, which could make it open other files or addresses. So it is held to these formats.
_CONTAINER_FORMATS = "mov,matroska,aac"


def read_blocks(location: str, rate: int) -> Iterator[np.ndarray]:
    """Yield float32 samples x channels. A file's own faults are a `RecordError`, and those of its store are not."""
    try:
        store, path = locate(location)
    except ZarError as error:
        raise RecordError(f"No driver for the audio ({location}). Install its store's fsspec driver.") from error
    if file_info(store, path) is None:
        raise RecordError(f"Missing audio ({location}). Give its path from the input file's folder.")
    read = _read_container if path.lower().endswith(_CONTAINER_ENDINGS) else _read_sound_file
    with _opened(location) as file:
        yield from read(file, location, rate)


def _read_sound_file(file: IO[bytes], location: str, rate: int) -> Iterator[np.ndarray]:
    try:
        with soundfile.SoundFile(os.dup(file.fileno())) as sound:
            has_length = sound.frames < 2**62  # a stream of unknown length reports the largest
            _check_length(sound.frames / sound.samplerate if has_length else 0, location)
            _check_shape(sound.channels, sound.samplerate, location)
            resampler = soxr.ResampleStream(sound.samplerate, rate, sound.channels, quality="MQ")
            while len(block := sound.read(_SECONDS * sound.samplerate, "float32", always_2d=True)):
                yield resampler.resample_chunk(_finite(block))
            yield resampler.resample_chunk(block, last=True)
    except soundfile.LibsndfileError as error:
        raise _unreadable(location, error.error_string) from error


def _read_container(file: IO[bytes], location: str, rate: int) -> Iterator[np.ndarray]:
    """Yield the first sound track of an audio or video file."""
    import av

    try:
        with av.open(file, "r", options={"format_whitelist": _CONTAINER_FORMATS}) as container:
            if not container.streams.audio:
                raise _unreadable(location, "it has no sound track")
            stream = container.streams.audio[0]
            _check_length((container.duration or 0) / av.time_base, location)
            layout = stream.codec_context.layout
            _check_shape(layout.nb_channels, stream.codec_context.sample_rate, location)
            resampler = av.AudioResampler("flt", layout, rate, frame_size=_SECONDS * rate)
            seconds = 0.0
            for frame in chain(container.decode(stream), [None]):  # None flushes the resampler
                for block in resampler.resample(frame):
                    seconds += block.samples / rate
                    _check_length(seconds, location)  # a browser's recording does not state its length
                    yield _finite(block.to_ndarray().reshape(block.samples, -1))
            yield np.zeros((0, layout.nb_channels), np.float32)
    except (av.FFmpegError, ValueError) as error:
        raise _unreadable(location, getattr(error, "strerror", None) or str(error)) from error


def _finite(samples: np.ndarray) -> np.ndarray:
    return np.nan_to_num(samples, posinf=1, neginf=-1)


@contextmanager
def _opened(location: str) -> Iterator[IO[bytes]]:
    """Open a file. A decoder would take a store's failure for the file's end, so a remote file is fetched whole."""
    store, path = locate(location)
    is_local = isinstance(store, LocalFileSystem)
    with open(path, "rb") if is_local else TemporaryFile() as file:
        if not is_local:
            with store.open(path, "rb") as source:
                shutil.copyfileobj(source, file, 1 << 22)
            file.seek(0)
        yield file


def _unreadable(location: str, cause: str) -> RecordError:
    cause = cause.strip(". ") or "it is damaged"
    return RecordError(f"Unreadable audio ({location}: {cause}). Give WAV, FLAC, MP3, Ogg, M4A, MP4, WebM or AAC.")


def _check_length(seconds: float, location: str) -> None:
    if seconds > MOST_HOURS * 3600:
        raise RecordError(f"Audio too long ({location}). Split it at {MOST_HOURS} hours.")


def _check_shape(channels: int, rate: int, location: str) -> None:
    if channels > MOST_CHANNELS or rate < _LOWEST_RATE:
        found = f"{location} has {channels} channels at {rate} Hz"
        raise RecordError(f"Unsuitable audio ({found}). Give at most {MOST_CHANNELS}, at {_LOWEST_RATE} Hz or more.")

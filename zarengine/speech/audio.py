"""Reads WAV, FLAC, MP3 and Ogg from any store, block by block and at one rate."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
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


def read_blocks(location: str, rate: int) -> Iterator[np.ndarray]:
    """Yield float32 samples x channels. A file's own faults are a `RecordError`, and those of its store are not."""
    try:
        store, path = locate(location)
    except ZarError as error:
        raise RecordError(f"No driver for the audio ({location}). Install its store's fsspec driver.") from error
    if file_info(store, path) is None:
        raise RecordError(f"Missing audio ({location}). Give its path from the input file's folder.")
    try:
        with _opened(location) as file, soundfile.SoundFile(os.dup(file.fileno())) as sound:
            _check(sound, location)
            resampler = soxr.ResampleStream(sound.samplerate, rate, sound.channels, quality="MQ")
            while len(block := sound.read(_SECONDS * sound.samplerate, "float32", always_2d=True)):
                yield resampler.resample_chunk(np.nan_to_num(block, copy=False, posinf=1, neginf=-1))
            yield resampler.resample_chunk(block, last=True)
    except soundfile.LibsndfileError as error:
        cause = error.error_string.strip(". ") or "it is damaged"
        raise RecordError(f"Unreadable audio ({location}: {cause}). Give WAV, FLAC, MP3 or Ogg.") from error


@contextmanager
def _opened(location: str) -> Iterator[IO[bytes]]:
    """libsndfile would take a store's failure for the file's end, so a remote file is fetched whole."""
    store, path = locate(location)
    is_local = isinstance(store, LocalFileSystem)
    with open(path, "rb") if is_local else TemporaryFile() as file:
        if not is_local:
            with store.open(path, "rb") as source:
                shutil.copyfileobj(source, file, 1 << 22)
            file.seek(0)
        yield file


def _check(sound: soundfile.SoundFile, location: str) -> None:
    if MOST_HOURS * 3600 * sound.samplerate < sound.frames < 2**62:  # a stream of unknown length reports the largest
        raise RecordError(f"Audio too long ({location}). Split it at {MOST_HOURS} hours.")
    if sound.channels > MOST_CHANNELS or sound.samplerate < _LOWEST_RATE:
        found = f"{location} has {sound.channels} channels at {sound.samplerate} Hz"
        raise RecordError(f"Unsuitable audio ({found}). Give at most {MOST_CHANNELS}, at {_LOWEST_RATE} Hz or more.")

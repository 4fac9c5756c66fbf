"""Transcription with word times: Whisper in int8 on CTranslate2, on the stretches in which Silero hears speech."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.vad import VadOptions, get_speech_timestamps

from zarengine.corpus.atomic import replacing
from zarengine.corpus.files import cache_folder
from zarengine.corpus.transcripts import in_turns, whisper_words
from zarengine.models.devices import may_use_gpu
from zarengine.models.network import DeviceError, using_device
from zarengine.schema.errors import ZarError
from zarengine.schema.speech import RecordError
from zarengine.speech.audio import read_blocks
from zarengine.text.analysis import analyse

_RATE = 16_000
_FRAME = 800  # samples over which a level is taken
_HELD = 300 * _RATE  # samples in memory
_LONGEST = 28 * _RATE  # samples in one call of the model
_LONGEST_GAP = 2 * _RATE  # samples of silence inside one call
_VAD = VadOptions(min_speech_duration_ms=120, max_speech_duration_s=27, min_silence_duration_ms=400, speech_pad_ms=200)
_DOMINANT = 10  # decibels by which a channel is louder while its own speaker talks
_MOST_REPETITIVE = 4  # the compression ratio of text that Whisper wrote in a loop
_LEAST_AGREEMENT = 0.9  # the correlation of a GPU's states with the CPU's, which are in int8
Word = dict[str, Any]


class Stretch(NamedTuple):
    """Speech that is transcribed in one call."""

    start: float
    """In seconds from the recording's start."""
    samples: np.ndarray


def _model_folder(name: str) -> Path:
    """Return a folder in CTranslate2's format. A model in transformers' format is converted once, into the cache."""
    local = Path(name).expanduser()
    if (local / "model.bin").is_file():
        return local
    if local.is_dir():
        newest = max((file.stat().st_mtime_ns for file in local.iterdir()), default=0)
        source = str(local)
        folder = cache_folder() / "whisper" / f"{local.resolve().name}-{newest}"
    elif name.count("/") == 1 and not local.parent.exists():
        source = name
        folder = cache_folder() / "whisper" / name.replace("/", "--")
    else:
        raise ZarError(f"There is no speech recogniser {name}. Give a folder, or a name like openai/whisper-base.")
    if not folder.is_dir():
        _convert(source, folder)
    return folder


def _convert(source: str, folder: Path) -> None:
    from ctranslate2.converters import TransformersConverter
    from transformers import AutoTokenizer
    from transformers.utils import logging

    print(f"Preparing {source}. This happens once.", file=sys.stderr)
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with replacing(folder) as draft:
            converter = TransformersConverter(source, copy_files=["preprocessor_config.json"])
            converter.convert(str(draft), quantization="int8", force=True)
            AutoTokenizer.from_pretrained(source).backend_tokenizer.save(str(draft / "tokenizer.json"))
    except (OSError, ValueError) as error:
        if not folder.is_dir():  # if it is, another process was quicker
            cause = str(error).strip().partition("\n")[0]
            raise ZarError(f"Cannot load the speech recogniser {source}: {cause} Check --asr-model.") from error


def _levels(samples: np.ndarray) -> np.ndarray:
    """Return frames x channels, in decibels."""
    whole = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME, samples.shape[1])
    return 10 * np.log10(whole.var(1) + 1e-10)


def distinct_channels(location: str) -> list[int]:
    """Return the channels that each have a speaker of their own, if there are several: each is at times far loudest."""
    parts = []
    for block in read_blocks(location, _RATE):
        if block.shape[1] == 1:
            return []
        parts.append(_levels(block))
    levels = np.concatenate(parts)
    if not len(levels):
        return []
    *_, runner_up, loudest = np.sort(levels, 1).T
    is_active = loudest > np.percentile(loudest, 98) - 25
    is_alone = is_active & (loudest - runner_up > _DOMINANT)
    enough_frames = np.clip(0.02 * is_active.sum(), 4, 40)
    channels = np.flatnonzero(np.bincount(levels[is_alone].argmax(1)) >= enough_frames)
    return channels.tolist() if len(channels) > 1 else []


def _stretches(location: str, channel: int | None) -> Iterator[Stretch]:
    """Yield the stretches of speech in one channel, or in the mean of all."""
    samples_before = 0
    blocks: list[np.ndarray] = []
    for block in read_blocks(location, _RATE):
        blocks.append(block)
        if sum(map(len, blocks)) >= _HELD:
            held = np.concatenate(blocks)
            stretches, used = _find_stretches(held, channel, samples_before, goes_on=True)
            yield from stretches
            samples_before += used
            blocks = [held[used:]]
    stretches, _ = _find_stretches(np.concatenate(blocks), channel, samples_before, goes_on=False)
    yield from stretches


def _find_stretches(
    held: np.ndarray, channel: int | None, samples_before: int, goes_on: bool
) -> tuple[list[Stretch], int]:
    """Return the stretches in some samples x channels, and how many of the samples are done with."""
    if not len(held):
        return [], 0
    samples = held.mean(1) if channel is None else np.ascontiguousarray(held[:, channel])
    spans = get_speech_timestamps(samples, _VAD)
    used = len(held)
    if goes_on and spans and spans[-1]["end"] > used - _RATE:
        used = spans.pop()["start"]  # it may go on in the next block
    merged: list[slice] = []
    for span in spans:
        start, end = span["start"], span["end"]
        if channel is not None and _is_crosstalk(_levels(held[start:end]), channel):
            continue
        if merged and start - merged[-1].stop < _LONGEST_GAP and end - merged[-1].start <= _LONGEST:
            start = merged.pop().start
        merged.append(slice(start, end))
    return [Stretch((samples_before + part.start) / _RATE, samples[part]) for part in merged], used


def _is_crosstalk(levels: np.ndarray, channel: int) -> bool:
    """Say whether a stretch is only another channel's speaker, heard faintly."""
    if not len(levels):
        return False
    own = levels[:, channel]
    others = np.delete(levels, channel, 1).max(1)
    is_loud = own > own.max() - 15
    return bool(np.mean((others - own > _DOMINANT)[is_loud]) > 0.9)


def japanese_words(pieces: list[Word]) -> list[Word]:
    """Return MeCab's words for Whisper's pieces. A piece's time is shared evenly among its characters."""
    text = "".join(piece["text"] for piece in pieces)
    character_starts: list[float] = []
    character_ends: list[float] = []
    for piece in pieces:
        spoken = len(piece["text"].lstrip())  # the space that parts Apple from Watch takes no time
        edges = np.linspace(piece["start"], piece["end"], spoken + 1).round(3).tolist()
        edges = edges[:1] * (len(piece["text"]) - spoken) + edges
        character_starts += edges[:-1]
        character_ends += edges[1:]
    analysis = analyse([text], lemmas=False)
    numbers = np.arange(len(analysis.words.start))
    words = []
    for first, end in zip(*analysis.source_span(numbers, numbers), strict=True):
        start_time = character_starts[first]
        words.append({"text": text[first:end], "start": start_time, "end": max(start_time, character_ends[end - 1])})
    return words


def _open_model(name: str, device: str | None, cores: int) -> WhisperModel:
    """Return a model on the device that was named, or else on a GPU that passes its check, or else on the CPU."""
    folder = str(_model_folder(name))
    try:
        on_cpu = WhisperModel(folder, "cpu", compute_type="int8", cpu_threads=cores)
    except (RuntimeError, ValueError) as error:
        raise ZarError(f"Cannot run {name}: {error}. Check --asr-model.") from error
    if device == "cpu" or (device is None and not (may_use_gpu() and ctranslate2.get_cuda_device_count())):
        return on_cpu
    kind, _, index = (device or "cuda").partition(":")
    try:
        with using_device(device or kind):
            on_gpu = WhisperModel(folder, kind, int(index or 0), "auto", cores)
            if not agreement(on_gpu, on_cpu) > _LEAST_AGREEMENT:  # also where it is NaN
                raise ValueError("Whisper's answers on it differ from the CPU's")
    except DeviceError as error:
        if device:
            raise
        print(f"zarengine: {error.failure} Transcribing on the CPU instead.", file=sys.stderr)
        return on_cpu
    return on_gpu


def agreement(model: WhisperModel, reference: WhisperModel) -> float:
    """Return the correlation of two models' states for a tone. CUDA's libraries are loaded only by such a call."""
    tone = np.sin(np.arange(30 * _RATE, dtype=np.float32) / 10) / 10
    features = np.ascontiguousarray(reference.feature_extractor(tone)[None, :, :3000], np.float32)

    def encode(whisper: WhisperModel) -> np.ndarray:
        states = whisper.model.encode(ctranslate2.StorageView.from_array(features), to_cpu=True)
        return np.array(states.to(ctranslate2.DataType.float32)).ravel()

    return float(np.corrcoef(encode(model), encode(reference))[0, 1])


class Whisper:
    """A speech recogniser. Threads may call it at the same time."""

    def __init__(self, name: str, device: str | None, cores: int) -> None:
        self._model = _open_model(name, device, cores)

    def __call__(self, location: str, language: str | None) -> tuple[str | None, list[Word]]:
        """Return the language, which is that of the first speech unless it is given, and the words."""
        if language is not None and language not in self._model.supported_languages:
            raise RecordError(f"No speech recogniser for this language ({language}). Give another --asr-model.")
        words: list[Word] = []
        channels: list[Any] = distinct_channels(location) or [None]
        for channel in channels:
            speaker = None if channel is None else f"channel {channel + 1}"
            for stretch in _stretches(location, channel):
                with using_device(self._model.model.device):
                    language, heard = self._transcribe(stretch, language)
                words += [word | {"speaker": speaker} for word in heard]
        return language, in_turns(words)

    def _transcribe(self, stretch: Stretch, language: str | None) -> tuple[str | None, list[Word]]:
        """Return the language, if it is known by now, and a stretch's words with their times in the recording."""
        # No sampling and no memory of earlier text: answers repeat, and a mistake cannot start a loop.
        segments, info = self._model.transcribe(
            stretch.samples,
            language,
            beam_size=1,
            temperature=0,
            condition_on_previous_text=False,
            word_timestamps=True,
        )
        sound = [segment for segment in segments if segment.compression_ratio < _MOST_REPETITIVE]
        pieces = [vars(word) for segment in sound for word in segment.words]
        if not any(character.isalnum() for piece in pieces for character in piece["word"]):
            return language, []
        language = language or info.language
        if language == "ja":
            words = japanese_words([piece | {"text": piece["word"]} for piece in pieces])
        else:
            words = whisper_words(pieces, language)
        seconds = len(stretch.samples) / _RATE
        for word in words:
            for side in ("start", "end"):
                word[side] = round(stretch.start + min(word[side], seconds), 3)
        return language, words

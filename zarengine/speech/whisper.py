"""Transcription with word times: Whisper in int8 on CTranslate2, on the stretches in which Silero hears speech."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.vad import VadOptions, get_speech_timestamps

from zarengine.corpus.atomic import replacing
from zarengine.corpus.files import cache_folder
from zarengine.corpus.transcripts import in_turns, whisper_words
from zarengine.schema.errors import ZarError
from zarengine.schema.speech import RecordError
from zarengine.speech.audio import read_blocks
from zarengine.text.analysis import analyse

_RATE, _FRAME = 16_000, 800
_HELD, _LONGEST, _GAP = 300 * _RATE, 28 * _RATE, 2 * _RATE  # samples in memory, in one call, and of silence inside one
_VAD = VadOptions(min_speech_duration_ms=120, max_speech_duration_s=27, min_silence_duration_ms=400, speech_pad_ms=200)
_DOMINANT = 10  # decibels by which a channel is louder while its own speaker talks
Word = dict[str, Any]


def _converted(name: str) -> str:
    """Return a folder in CTranslate2's format. A model in transformers' format is converted once, into the cache."""
    local = Path(name).expanduser()
    if (local / "model.bin").is_file():
        return str(local)
    if not local.is_dir() and (name.count("/") != 1 or local.parent.exists()):
        raise ZarError(f"There is no speech recogniser {name}. Give a folder, or a name like openai/whisper-base.")
    newest = max((file.stat().st_mtime_ns for file in local.iterdir()), default=0) if local.is_dir() else 0
    folder = cache_folder() / "whisper" / (f"{local.resolve().name}-{newest}" if newest else name.replace("/", "--"))
    if not folder.is_dir():
        from ctranslate2.converters import TransformersConverter
        from transformers import AutoTokenizer
        from transformers.utils import logging

        print(f"Preparing {name}. This happens once.", file=sys.stderr)
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        source = str(local) if newest else name
        try:
            with replacing(folder) as draft:
                converter = TransformersConverter(source, copy_files=["preprocessor_config.json"])
                converter.convert(str(draft), quantization="int8", force=True)
                AutoTokenizer.from_pretrained(source).backend_tokenizer.save(str(draft / "tokenizer.json"))
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            if not folder.is_dir():
                raise ZarError(f"Cannot load the speech recogniser {name}: {cause} Check --asr-model.") from error
    return str(folder)


def _levels(samples: np.ndarray) -> np.ndarray:
    """Return frames x channels, in decibels."""
    whole = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME, samples.shape[1])
    return 10 * np.log10(whole.var(1) + 1e-10)


def distinct_channels(location: str) -> list[int]:
    """Return the channels that each have a speaker of their own, if there are several: each is at times far loudest."""
    found = []
    for block in read_blocks(location, _RATE):
        if block.shape[1] == 1:
            return []
        found.append(_levels(block))
    if not len(levels := np.concatenate(found)):
        return []
    ordered = np.sort(levels, 1)
    active = ordered[:, -1] > np.percentile(ordered[:, -1], 98) - 25
    alone = active & (ordered[:, -1] - ordered[:, -2] > _DOMINANT)
    own = np.flatnonzero(np.bincount(levels[alone].argmax(1)) >= min(40, max(4, 0.02 * active.sum())))
    return own.tolist() if len(own) > 1 else []


def _stretches(location: str, channel: int | None) -> Iterator[tuple[float, np.ndarray]]:
    """Yield the start in seconds and the samples of each stretch of speech in a channel, or in their mean."""
    done, blocks = 0, list[np.ndarray]()

    def take(held: np.ndarray, is_last: bool) -> Iterator[tuple[float, np.ndarray]]:
        nonlocal done
        samples = held.mean(1) if channel is None else np.ascontiguousarray(held[:, channel])
        spans = [(found["start"], found["end"]) for found in get_speech_timestamps(samples, _VAD)] if len(held) else []
        used = len(held)
        if not is_last and spans and spans[-1][1] > used - _RATE:
            used = spans.pop()[0]  # it may go on in the next block
        merged: list[list[int]] = []
        for start, end in spans:
            if channel is not None and _is_crosstalk(_levels(held[start:end]), channel):
                continue
            if merged and start - merged[-1][1] < _GAP and end - merged[-1][0] <= _LONGEST:
                merged[-1][1] = end
            else:
                merged.append([start, end])
        yield from (((done + start) / _RATE, samples[start:end]) for start, end in merged)
        done, blocks[:] = done + used, [held[used:]]

    for block in read_blocks(location, _RATE):
        blocks.append(block)
        if sum(map(len, blocks)) >= _HELD:
            yield from take(np.concatenate(blocks), False)
    yield from take(np.concatenate(blocks), True)


def _is_crosstalk(levels: np.ndarray, channel: int) -> bool:
    """Say whether a stretch is only another channel's speaker, heard faintly."""
    own, others = levels[:, channel], np.delete(levels, channel, 1).max(1)
    return bool(len(own)) and np.mean((others - own > _DOMINANT)[own > own.max() - 15]) > 0.9


def japanese_words(pieces: list[Word]) -> list[Word]:
    """Return MeCab's words for Whisper's pieces. A piece's time is shared evenly among its characters."""
    text = "".join(piece["text"] for piece in pieces)
    edges = [np.linspace(piece["start"], piece["end"], len(piece["text"]) + 1).round(3) for piece in pieces]
    starts, ends = (np.concatenate([[], *(edge[side] for edge in edges)]) for side in (slice(-1), slice(1, None)))
    analysis = analyse([text], lemmas=False)
    words = np.arange(len(analysis.words.start))
    spans = zip(*(side.tolist() for side in analysis.source_span(words, words)), strict=True)
    return [{"text": text[a:b], "start": float(starts[a]), "end": float(max(starts[a], ends[b - 1]))} for a, b in spans]


class Whisper:
    """Threads may call it at the same time."""

    def __init__(self, name: str, device: str | None, cores: int) -> None:
        kind, _, index = (device or "cpu").partition(":")
        try:
            self._model = WhisperModel(
                _converted(name), kind, int(index or 0), "int8" if kind == "cpu" else "auto", cores
            )
        except (RuntimeError, ValueError) as error:
            raise ZarError(f"Cannot run {name} on {kind}: {error}. Check --asr-model and --device.") from error

    def __call__(self, location: str, language: str | None) -> tuple[str | None, list[Word]]:
        """Return the language, which is that of the first speech unless it is given, and the words."""
        if language is not None and language not in self._model.supported_languages:
            raise RecordError(f"No speech recogniser for this language ({language}). Give another --asr-model.")
        words: list[Word] = []
        channels: list[Any] = distinct_channels(location) or [None]
        for channel in channels:
            for offset, samples in _stretches(location, channel):
                # No sampling and no memory of earlier text: answers repeat, and a mistake cannot start a loop.
                segments, heard = self._model.transcribe(
                    samples,
                    language,
                    beam_size=1,
                    temperature=0,
                    condition_on_previous_text=False,
                    word_timestamps=True,
                )
                pieces = [vars(word) for segment in segments if segment.compression_ratio < 4 for word in segment.words]
                if not any(any(map(str.isalnum, piece["word"])) for piece in pieces):
                    continue
                found = whisper_words(pieces, language := language or heard.language)
                for word in japanese_words(found) if language == "ja" else found:
                    times = {
                        side: round(offset + min(word[side], len(samples) / _RATE), 3) for side in ("start", "end")
                    }
                    words.append(word | times | {"speaker": None if channel is None else f"channel {channel + 1}"})
        return language, in_turns(words)

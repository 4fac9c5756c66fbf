"""The transcribe and prosody stages, and what they share with resolving."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from zarengine.runtime.stage import count_workers, is_gpu
from zarengine.schema.errors import require_extra
from zarengine.schema.speech import UNKNOWN, RecordError, read_speech
from zarengine.speech.prosody.detector import Detector, open_detector
from zarengine.text.items import Item, read_items
from zarengine.text.language import language_code, language_of, word_separator
from zarengine.text.rows import make_rows

DEFAULT_ASR = "openai/whisper-small"
_LOADING = Lock()
T = TypeVar("T")


@dataclass(frozen=True)
class SpeechOptions:
    """How to listen. None means the default."""

    language: str | None = None
    asr_model: str | None = None
    detector: str | Path | None = None
    device: str | None = None


class Listener:
    """Gives records the words and labels that only their audio can. Models load when first needed."""

    def __init__(self, options: SpeechOptions) -> None:
        self.options = options
        self._asr_model = options.asr_model or DEFAULT_ASR
        self._detector_folder = open_detector(options.detector)

    def start(self, cores: int | None) -> None:
        """Get ready to run on so many cores."""
        self._cores = count_workers(cores)
        self._loaded: dict[str, Any] = {}

    def settings(self) -> dict[str, Any]:
        """Return all that decides the results, as JSON values."""
        return {
            "language": language_code(self.options.language),
            "asr_model": self._asr_model,
            "detector": self._detector_folder.fingerprint(),
            "bundled_detector": self.options.detector is None,
        }

    def transcribe(self, items: Sequence[Item], assumed: str | None = None) -> None:
        """Give words to the records that are audio alone."""
        waiting = [item for item in items if item.recording]
        if not waiting:
            return
        require_extra("speech", "Transcribing audio")
        from zarengine.speech.whisper import Whisper

        whisper = self._load_once("whisper", lambda: Whisper(self._asr_model, self.options.device, self._cores))

        def transcribe(item: Item) -> None:
            assert item.recording
            language, words = whisper(item.recording, item.language or assumed)
            item.language = language or language_of("", assumed)
            item.speech = read_speech(
                words, True, None, word_separator(item.language), item.recording, item.diarisation
            )
            item.text = item.speech.text

        self._for_each(transcribe, waiting)

    def detect(self, items: Sequence[Item]) -> None:
        """Predict the accents and boundaries that words lack, where there is audio."""
        waiting = [item for item in items if not item.error and item.speech and item.speech.audio]
        if not waiting:
            return
        detector = self._load_once("detector", lambda: Detector(self._detector_folder))

        def detect(item: Item) -> None:
            assert item.speech
            item.speech = detector(item.speech)

        self._for_each(detect, waiting)

    def _load_once(self, name: str, load: Callable[[], T]) -> T:
        with _LOADING:
            if name not in self._loaded:
                self._loaded[name] = load()
            return self._loaded[name]

    def _for_each(self, function: Callable[[Item], None], items: Sequence[Item]) -> None:
        """Apply a function to records on all cores. A record's own fault becomes its error."""

        def guarded(item: Item) -> None:
            try:
                function(item)
            except RecordError as problem:
                item.reject(problem)

        with ThreadPoolExecutor(self._cores, "zarengine-audio") as pool:
            apply = pool.map if self._cores > 1 else map
            list(apply(guarded, items))


class SpeechStage:
    """Gives records timed words and, with `prosody`, their accents and boundaries. It takes any language."""

    def __init__(self, options: SpeechOptions, prosody: bool, relabel: bool = False) -> None:
        self.listener = Listener(options)
        self.prosody = prosody
        self.relabel = relabel
        self.needs_gpu = is_gpu(options.device)

    def start(self, cores: int | None) -> None:
        """Get ready to run on so many cores."""
        self.listener.start(cores)

    def settings(self) -> dict[str, Any]:
        """Return all that decides the results, as JSON values."""
        return self.listener.settings() | {
            "stage": "prosody" if self.prosody else "transcribe",
            "relabel": self.relabel,
        }

    def __call__(self, records: pa.RecordBatch) -> pa.RecordBatch:
        """Return one row per record."""
        items = read_items(records, self.listener.options.language)
        self.listener.transcribe(items)
        for item in items:
            if self.relabel and item.speech:
                item.speech = replace(item.speech, labels=np.zeros_like(item.speech.labels))
            self._check(item)
        if self.prosody:
            self.listener.detect(items)
        return make_rows(records, items, {})

    def _check(self, item: Item) -> None:
        """Reject a record that lacks what this stage needs."""
        speech = item.speech
        if not speech or not speech.are_words:
            item.reject("No words with times. Give audio alone, or with a transcript that has each word's times.")
            return
        needs_detector = self.prosody and (speech.labels == UNKNOWN).any()
        if needs_detector and not (speech.audio and speech.timed.any()):
            lacks = "times" if speech.audio else "audio"
            item.reject(f"No {lacks} for the words. Give each a start and an end, and the record its audio.")

"""The resolve stage: a batch of records in, a batch of results out, each by the model for its language."""

from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import pyarrow as pa

from zarengine.backends import choose_backend, open_backend
from zarengine.backends.devices import choose_device
from zarengine.models.folder import ModelFolder, open_model
from zarengine.resolve.coreference import Coreference, open_coreference
from zarengine.resolve.japanese import Japanese
from zarengine.runtime.stage import is_gpu
from zarengine.schema.errors import check_threshold
from zarengine.schema.results import LINKS
from zarengine.speech.stage import Listener, SpeechOptions
from zarengine.text.items import Item
from zarengine.text.language import language_code
from zarengine.text.rows import make_rows
from zarengine.text.timeline import Timeline

BUNDLED = ("ja", "en")
_LOADING = Lock()


@dataclass(frozen=True)
class ResolveOptions:
    """How to resolve. None means the default."""

    model: str | Path | None = None
    language: str | None = None
    threshold: float | None = None
    backend: str | None = None
    device: str | None = None
    asr_model: str | None = None
    detector: str | Path | None = None


class ResolveStage:
    """Loads each model once, when a record first needs it. Threads may call it at the same time.

    A model that the user names is the only one. Otherwise each language has its bundled model.
    """

    def __init__(self, options: ResolveOptions) -> None:
        check_threshold(options.threshold)
        default = language_code(options.language)
        self.options, self.folder = options, open_model(options.model or (default if default in BUNDLED else "ja"))
        self.languages = (self.folder.config.language,) if options.model else BUNDLED
        self.listener = Listener(SpeechOptions(options.language, options.asr_model, options.detector, options.device))
        self.device = choose_device(self.folder, options.backend, options.device)
        """That of the Japanese model. Others leave the CPU only when they are told to."""
        self.needs_gpu = is_gpu(self.device)

    def start(self, cores: int | None) -> None:
        """Open the back end."""
        self._cores, self._models = cores, dict[str, Japanese | Coreference]()
        self.listener.start(cores)
        self.model(self.folder.config.language)

    def _folder(self, language: str) -> ModelFolder:
        return self.folder if language == self.folder.config.language else open_model(language)

    def model(self, language: str) -> Japanese | Coreference:
        """Return the model for one of its languages."""
        with _LOADING:
            if language not in self._models:
                folder, backend = self._folder(language), self.options.backend
                if folder.config.architecture == "coreference":
                    self._models[language] = open_coreference(folder, backend, self.options.device, self._cores)
                else:
                    self._models[language] = Japanese(folder, open_backend(folder, backend, self.device, self._cores))
            return self._models[language]

    def settings(self) -> dict[str, Any]:
        """Return all that decides the results, as JSON values."""
        return self.listener.settings() | {
            "stage": "resolve",
            "model": {language: self._folder(language).fingerprint() for language in self.languages},
            "backend": choose_backend(self.folder, self.options.backend, self.device),
            "threshold": self.options.threshold,
        }

    def __call__(self, records: pa.RecordBatch) -> pa.RecordBatch:
        """Return one row per record."""
        items = self.listener.read(records, self.languages[0] if self.options.model else None)
        for item in items:
            if item.language not in self.languages and item.usable.strip():
                known = " or ".join(self.languages)
                remedy = (
                    f"If it is {known}, say so in its language field or with --language; else give a --model for it."
                )
                item.reject(f"No model for this language ({item.language}). {remedy}")
        # In Japanese an accent belongs to the word, and says nothing of what is new.
        self.listener.detect([item for item in items if item.language != "ja"])
        return make_rows(records, items, self._links(items))

    def _links(self, items: list[Item]) -> dict[str, pa.Array]:
        groups: dict[str, list[int]] = {}
        for at, item in enumerate(items):
            language = item.language if item.language in self.languages else None
            groups.setdefault(language or self.folder.config.language, []).append(at)
        parts = []
        for language, members in (groups or {self.folder.config.language: []}).items():
            texts = [items[at].usable for at in members]
            timeline = Timeline(texts, [None if items[at].error else items[at].speech for at in members])
            parts.append(self.model(language).columns(texts, timeline, self.options.threshold))
        if len(parts) == 1:
            return parts[0]
        order = np.argsort(np.concatenate(list(groups.values())))
        return {name: pa.concat_arrays([part[name] for part in parts]).take(order) for name in LINKS}

"""The resolve stage: a batch of records in, a batch of results out, each by the model for its language."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from zarengine.corpus.columns import python_values
from zarengine.models.devices import open_resolver, place
from zarengine.models.families import bundled_languages
from zarengine.models.folder import ModelFolder, open_model
from zarengine.models.network import Placement, choose_backend
from zarengine.runtime.stage import is_gpu
from zarengine.schema.errors import check_threshold
from zarengine.schema.records import check_text
from zarengine.schema.results import LINKS
from zarengine.speech.listening import Listener, SpeechOptions
from zarengine.text.items import Item, read_items
from zarengine.text.language import language_code
from zarengine.text.markup import read_prose
from zarengine.text.markup.prose import Prose
from zarengine.text.rows import make_rows
from zarengine.text.timeline import Timeline

CONTEXT_FIELDS = ("title", "markup")
"""The fields of a record that are read, and pass through as well."""
_LOADING = Lock()


class TextResolver(Protocol):
    """A model folder of any family, ready to answer texts."""

    def __init__(self, folder: ModelFolder, placement: Placement) -> None: ...

    def columns(self, texts: Sequence[str], timeline: Timeline, threshold: float | None) -> dict[str, pa.Array]:
        """Return the sentences, predicates, bridges and clusters of each text."""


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
        stated = language_code(options.language)
        bundled = bundled_languages()
        self.options = options
        self.folder = open_model(options.model or (stated if stated in bundled else bundled[0]))
        """The default model. It also gives their empty lists to the records that have an error."""
        self.languages = (self.folder.config.language,) if options.model else bundled
        self.listener = Listener(SpeechOptions(options.language, options.asr_model, options.detector, options.device))
        self.needs_gpu = is_gpu(self._placement(self.folder).device)

    def start(self, cores: int | None) -> None:
        """Load the default model, to run on so many cores."""
        self._cores = cores
        self._models: dict[str, TextResolver] = {}
        self.listener.start(cores)
        self.model(self.folder.config.language)

    def model(self, language: str) -> TextResolver:
        """Return the model for one of the stage's languages."""
        with _LOADING:
            if language not in self._models:
                asked = Placement(self.options.backend, self.options.device, self._cores)
                self._models[language] = open_resolver(self._folder(language), asked)
            return self._models[language]

    def settings(self) -> dict[str, Any]:
        """Return all that decides the results, as JSON values."""
        return self.listener.settings() | {
            "stage": "resolve",
            "model": {language: self._folder(language).fingerprint() for language in self.languages},
            "bundled_model": self.options.model in (None, *bundled_languages()),
            "backend": choose_backend(self.folder, self._placement(self.folder)),
            "threshold": self.options.threshold,
        }

    def __call__(self, records: pa.RecordBatch) -> pa.RecordBatch:
        """Return one row per record."""
        assumed = self.languages[0] if self.options.model else None
        items = read_items(records, self.options.language, assumed)
        recordings = [item for item in items if item.recording]
        if recordings:
            self.listener.transcribe(recordings, assumed)
        self._reject_other_languages(items)
        # In Japanese an accent belongs to the word, and says nothing of what is new.
        audible = [item for item in items if item.speech and item.speech.audio and item.language != "ja"]
        if audible:
            self.listener.detect(audible)
        return make_rows(records, items, self._links(items, self._prose(items, records)))

    def _folder(self, language: str) -> ModelFolder:
        return self.folder if language == self.folder.config.language else open_model(language)

    def _placement(self, folder: ModelFolder) -> Placement:
        return place(folder, Placement(self.options.backend, self.options.device))

    def _reject_other_languages(self, items: Sequence[Item]) -> None:
        known = " or ".join(self.languages)
        remedy = f"If it is {known}, say so in its language field or with --language; else give a --model for it."
        for item in items:
            if item.language not in self.languages and item.usable.strip():
                item.reject(f"No model for this language ({item.language}). {remedy}")

    @staticmethod
    def _prose(items: Sequence[Item], records: pa.RecordBatch) -> list[Prose]:
        """Return what the model is to read of each record. Its own title goes before one in its markup."""
        found = []
        for item, title, markup in zip(items, *(string_field(records, name) for name in CONTEXT_FIELDS), strict=True):
            prose = read_prose(item.usable, markup)
            prose.title = title or prose.title
            found.append(prose)
        return found

    def _links(self, items: Sequence[Item], prose: Sequence[Prose]) -> dict[str, pa.Array]:
        """Return the LINKS of all records in their order, each from the model for its language."""
        default = self.folder.config.language
        groups: dict[str, list[int]] = {} if items else {default: []}
        for at, item in enumerate(items):
            language = item.language if item.language and item.language in self.languages else default
            groups.setdefault(language, []).append(at)
        parts = []
        for language, members in groups.items():
            texts = [prose[at].text for at in members]
            speech = [None if items[at].error else items[at].speech for at in members]
            timeline = Timeline([prose[at].source for at in members], speech, [prose[at].title for at in members])
            parts.append(self.model(language).columns(texts, timeline, self.options.threshold))
        if len(parts) == 1:
            return parts[0]
        order = np.argsort(np.concatenate(list(groups.values())))
        return {name: pa.concat_arrays([part[name] for part in parts]).take(order) for name in LINKS}


def string_field(records: pa.RecordBatch, name: str) -> list[str | None]:
    """Return each record's value of one of the CONTEXT_FIELDS, or None where that is blank or not valid text."""
    if name not in records.schema.names:
        return [None] * len(records)
    try:
        values = python_values(records[name])
    except UnicodeError:  # Parquet does not promise that its strings are UTF-8
        if len(records) == 1:
            return [None]
        return [string_field(records.slice(at, 1), name)[0] for at in range(len(records))]
    return [
        (" ".join(value.split()) or None) if isinstance(value, str) and not check_text(value) else None
        for value in values
    ]

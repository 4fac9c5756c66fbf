"""The resolve stage: a batch of records in, a batch of results out."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from zarengine.backends import open_backend
from zarengine.models.folder import open_model
from zarengine.resolve.calibration import calibrate
from zarengine.resolve.rows import result_columns
from zarengine.schema.arrays import strings
from zarengine.schema.errors import ZarError
from zarengine.schema.records import passed_through
from zarengine.schema.results import RESULTS
from zarengine.text.features import Features
from zarengine.text.language import language_code, screen


@dataclass(frozen=True)
class ResolveOptions:
    """How to resolve. None means the default."""

    model: str | Path | None = None
    language: str | None = None
    threshold: float | None = None
    backend: str | None = None
    device: str | None = None


class ResolveStage:
    """Loads a model once. Threads may call it at the same time."""

    def __init__(self, options: ResolveOptions) -> None:
        if options.threshold is not None and not 0 <= options.threshold <= 1:
            raise ZarError(f"A threshold of {options.threshold} is no probability. Give one from 0 to 1.")
        self.options, self.folder = options, open_model(options.model or "ja")
        self.thresholds = np.array(self.folder.config.thresholds)
        if options.threshold is not None:
            self.thresholds[:] = options.threshold
        self.needs_gpu = (options.device or "").startswith("cuda")

    def start(self, cores: int | None) -> None:
        """Open the back end."""
        self.backend = open_backend(self.folder, self.options.backend, self.options.device, cores)

    def settings(self) -> dict[str, Any]:
        """Return all that decides the results, as JSON values."""
        return {
            "stage": "resolve",
            "model": self.folder.fingerprint(),
            "model_named": self.options.model is not None,
            "backend": self.options.backend or ("onnx" if self.options.device in (None, "cpu") else "torch"),
            "language": language_code(self.options.language),
            "threshold": self.options.threshold,
        }

    def _answer(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        choices = self.backend(features)
        return choices.best, calibrate(choices, self.folder.config.calibration)

    def __call__(self, records: pa.RecordBatch) -> pa.RecordBatch:
        """Return one row per record."""
        screened = screen(records, self.options.language, model_named=self.options.model is not None)
        features = self.folder.featuriser(screened.texts)
        best, scores = self._answer(features)
        columns = result_columns(screened.texts, features, best, scores, self.thresholds, self.folder.config.referents)
        columns |= {"id": records["id"], "text": records["text"]}
        columns |= {"language": strings(screened.languages), "error": strings(screened.errors)}
        ordered = {name: columns[name] for name in RESULTS.names} | passed_through(records, RESULTS.names)
        return pa.RecordBatch.from_arrays(list(ordered.values()), list(ordered))

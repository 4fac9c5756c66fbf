"""A Japanese model, ready to run on texts."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from zarengine.backends.base import Backend
from zarengine.models.folder import ModelFolder
from zarengine.resolve.calibration import calibrate
from zarengine.resolve.rows import result_columns
from zarengine.text.analysis import analyse
from zarengine.text.features import Features
from zarengine.text.timeline import Timeline


class Japanese:
    """Finds arguments, bridging and coreference."""

    def __init__(self, folder: ModelFolder, backend: Backend) -> None:
        self.folder, self.backend = folder, backend

    def _answer(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        choices = self.backend(features)
        return choices.best, calibrate(choices, self.folder.config.calibration)

    def columns(self, texts: Sequence[str], timeline: Timeline, threshold: float | None) -> dict[str, pa.Array]:
        """Return the LINKS of each text."""
        config = self.folder.config
        features = self.folder.featuriser.from_analysis(analyse(texts, cuts=timeline.cuts))
        return result_columns(
            texts, features, *self._answer(features), config.limits(threshold), config.referents, timeline
        )

"""A Japanese model folder, ready to answer texts."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np
import pyarrow as pa

from zarengine.japanese.answering import Answerer, WindowAnswerer
from zarengine.japanese.features import featuriser_of
from zarengine.japanese.result_columns import ResultColumns
from zarengine.japanese.tuned import Tuning, score_findings
from zarengine.models.folder import HeadShape, ModelFolder, damaged
from zarengine.models.network import Network, Placement, open_network
from zarengine.text.timeline import Timeline


class ArgumentResolver(ABC):
    """Finds arguments, bridging and coreference. A subclass says how its network answers queries."""

    def __init__(self, folder: ModelFolder, placement: Placement) -> None:
        self.folder = folder
        self.featuriser = featuriser_of(folder)
        self.answer = self._answerer(open_network(folder, placement))

    @abstractmethod
    def _answerer(self, network: Network) -> Answerer:
        """Return what answers a batch's queries with this network."""

    def columns(self, texts: Sequence[str], timeline: Timeline, threshold: float | None) -> dict[str, pa.Array]:
        """Return the sentences, predicates, bridges and clusters of each text."""
        config = self.folder.config
        tuning = Tuning.of(config, threshold)
        features = self.featuriser(texts, timeline)
        scored = score_findings(self.answer(features), tuning)
        return ResultColumns(texts, timeline, features, scored, tuning, config.referents).build()


class FusedResolver(ArgumentResolver):
    """Runs the fused model."""

    def _answerer(self, network: Network) -> Answerer:
        config = self.folder.config
        try:
            return fused_answerer(network, self.folder.scorer_tables(), config.head, config.vocabulary.padding)
        except ValueError as error:
            raise damaged(self.folder.path, error) from error


def fused_answerer(network: Network, tables: Sequence[np.ndarray], shape: HeadShape, padding: int) -> Answerer:
    """Return what answers queries with the fused model: in batches on a GPU, and elsewhere window by window."""
    module = getattr(network, "module", None)
    if module is not None and next(module.parameters()).is_cuda and find_spec("triton"):
        from zarengine.japanese.gpu import GpuAnswerer

        return GpuAnswerer(module, padding)
    return WindowAnswerer(network, tables, shape.dot, with_notes=bool(shape.memory))

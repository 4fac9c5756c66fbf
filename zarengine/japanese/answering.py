"""Runs the fused model window by window, so that no answer depends on the rest of a batch."""

from collections.abc import Callable, Sequence

import numpy as np

from zarengine.japanese.features import Features
from zarengine.kernels.scorer import Choices, Scorer
from zarengine.models.network import Network
from zarengine.schema.relations import RELATIONS, SPECIALS

Answerer = Callable[[Features], Choices]
"""Answers the queries of all nodes of a batch. Candidates are numbered through the whole batch."""
_CHUNK = 8  # windows per job: small enough to share out the end of a batch


class WindowAnswerer:
    """The network gives each node of a window a state, and the scorer kernel picks the answers."""

    def __init__(self, network: Network, tables: Sequence[np.ndarray], dot: int) -> None:
        table, weights, bias = tables
        self.network = network
        self.scorer = Scorer(table, weights, bias, dot, SPECIALS)

    def __call__(self, features: Features) -> Choices:
        """Answer the queries of all nodes."""
        choices = empty_choices(features)

        def fill(first: int) -> None:
            for index in range(first, min(first + _CHUNK, len(features.plan))):
                window = features.window(index)
                found = self.scorer(
                    self.network.run(window[:3]), window.pairs, window.queries.start, window.queries.stop
                )
                for whole, part in zip(choices, found, strict=True):
                    whole[window.rows] = part

        list(self.network.map(fill, range(0, len(features.plan), _CHUNK)))
        return number_through(choices, features)


def empty_choices(features: Features) -> Choices:
    """Return room for the answers of all nodes."""
    shape = (len(features.nodes), len(RELATIONS))
    return Choices(np.empty(shape, np.int32), np.empty(shape, np.float32), np.empty(shape, np.float32))


def number_through(choices: Choices, features: Features) -> Choices:
    """Change candidates' numbers in their windows to those in the whole batch."""
    offsets = np.repeat(features.plan[:, 4], features.plan[:, 6] - features.plan[:, 5]).astype(np.int32)
    np.add(choices.best, offsets[:, None], out=choices.best, where=choices.best >= 0)
    return choices

"""What back ends have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from zarengine.kernels.scorer import Choices
from zarengine.schema.relations import RELATIONS
from zarengine.text.features import Features, Window

Network = Callable[[Sequence[Sequence[np.ndarray]]], Iterable[np.ndarray]]
"""Maps inputs, each a few arrays, to outputs."""
_CHUNK = 8  # windows per job: small enough to share out the end of a batch


class Backend(ABC):
    """Runs a model."""

    @abstractmethod
    def __call__(self, features: Features) -> Choices:
        """Answer the queries of all nodes. Candidates are numbered through the whole batch."""


class FusedBackend(Backend):
    """Runs the fused model on each window by itself, so that answers never depend on the batch."""

    def run_all(self, function: Callable[[int], None], items: Iterable[int]) -> Iterable[None]:
        """Map, on threads if the back end has any."""
        return map(function, items)

    @abstractmethod
    def answer(self, window: Window) -> Choices:
        """Answer a window's own queries."""

    def __call__(self, features: Features) -> Choices:
        """Answer window by window."""
        choices = empty_choices(features)

        def fill(first: int) -> None:
            for index in range(first, min(first + _CHUNK, len(features.plan))):
                window = features.window(index)
                for whole, part in zip(choices, self.answer(window), strict=True):
                    whole[window.rows] = part

        list((self.run_all if len(features.plan) > _CHUNK else map)(fill, range(0, len(features.plan), _CHUNK)))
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

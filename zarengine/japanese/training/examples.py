"""Gold documents as the fused model's training examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zarengine.japanese.features import Features, Window, pad_windows
from zarengine.japanese.labels import LABELLED, known_queries, node_answers
from zarengine.kernels.pairs import UNREACHABLE
from zarengine.kernels.ragged import pad, ranges
from zarengine.schema.gold import GoldDocument
from zarengine.schema.relations import CASES, CONJUNCT, COREFERENCE, HEAD, RELATIONS, SPECIALS


class Example(NamedTuple):
    """A window and its right answers."""

    window: Window
    targets: np.ndarray
    """Nodes x relations x options: 0, ACCEPTED or LABELLED. A query with no target is left out of the loss."""


@dataclass(frozen=True)
class Batch:
    """Examples, padded."""

    tokens: np.ndarray
    words: np.ndarray
    nodes: np.ndarray
    lengths: np.ndarray
    pairs: np.ndarray
    targets: np.ndarray


def predicate_mask(examples: Sequence[Example], words: int) -> np.ndarray:
    """Say which words of a batch belong to a predicate that has an argument, its auxiliaries included."""
    found = np.zeros((len(examples), words), bool)
    for row, (window, targets) in zip(found, examples, strict=True):
        cases = targets[:, : len(CASES)]
        labelled = (cases[..., 0] < cases.max(2)).any(1)
        row[ranges(window.nodes[labelled], np.minimum(window.tails[labelled] + 1, len(window.words)))] = True
    return found


@dataclass(frozen=True)
class Examples:
    """The windows of some featurised documents."""

    features: Features
    documents: Sequence[GoldDocument]

    @cached_property
    def _labels(self) -> tuple[dict[tuple[int, int], dict[int, int]], np.ndarray]:
        return node_answers(self.features, self.documents), known_queries(self.features, self.documents)

    @property
    def lengths(self) -> np.ndarray:
        """The tokens in each."""
        return self.features.plan[:, 1] - self.features.plan[:, 0] + 2

    def __getitem__(self, index: int) -> Example:
        """Return one window with its targets."""
        window = self.features.window(index)
        return Example(window, _targets(window, *self._labels))


def _targets(window: Window, answers: dict[tuple[int, int], dict[int, int]], known: np.ndarray) -> np.ndarray:
    count = len(window.nodes)
    targets = np.zeros((count, len(RELATIONS), SPECIALS + count), np.uint8)
    targets[window.queries, :, 0] = LABELLED * known[window.first_node :][window.queries]
    for query in range(count)[window.queries]:
        for relation in range(len(RELATIONS)):
            if (found := answers.get((window.first_node + query, relation))) is None:
                continue
            targets[query, relation, 0] = 0
            for target, grade in found.items():
                option = target if target < 0 else target - window.first_node
                if target < 0 or (0 <= option < count and _may_choose(window, query, relation, option)):
                    targets[query, relation, SPECIALS + option] = grade
    return targets


def _may_choose(window: Window, query: int, relation: int, candidate: int) -> bool:
    if window.pairs[query, candidate] == UNREACHABLE:
        return False
    return relation != COREFERENCE if candidate > query else relation not in (HEAD, CONJUNCT)


def collate(examples: Sequence[Example], padding: int) -> Batch:
    """Pad examples into a batch."""
    windows, targets = zip(*examples, strict=True)
    return Batch(*pad_windows(windows, padding), pad(targets))  # type: ignore[call-arg]

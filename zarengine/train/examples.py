"""Gold documents as the fused model's training examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from zarengine.kernels.pairs import UNREACHABLE
from zarengine.kernels.ragged import pad, ranges
from zarengine.schema.gold import GoldDocument
from zarengine.schema.relations import CASES, CONJUNCT, COREFERENCE, HEAD, RELATIONS, SPECIALS
from zarengine.text.features import Features, Window, pad_windows
from zarengine.text.labels import LABELLED, known_queries, node_answers

CERTAIN = 255


class Example(NamedTuple):
    """A window and its right answers."""

    window: Window
    targets: np.ndarray
    """Nodes x relations x options: 0, ACCEPTED or LABELLED. A query with no target is left out of the loss."""
    soft: bool = False
    """Whether the targets are instead a teacher's probabilities, out of CERTAIN."""


@dataclass(frozen=True)
class Batch:
    """Examples, padded."""

    tokens: np.ndarray
    words: np.ndarray
    nodes: np.ndarray
    lengths: np.ndarray
    pairs: np.ndarray
    targets: np.ndarray
    soft: np.ndarray


def predicate_mask(examples: Sequence[Example], words: int) -> np.ndarray:
    """Say which words of a batch belong to a predicate that has an argument, its auxiliaries included."""
    found = np.zeros((len(examples), words), bool)
    for row, (window, targets, _) in zip(found, examples, strict=True):
        cases = targets[:, : len(CASES)]
        labelled = (cases[..., 0] < cases.max(2)).any(1)
        row[ranges(window.nodes[labelled], np.minimum(window.tails[labelled] + 1, len(window.words)))] = True
    return found


def make_targets(features: Features, documents: Sequence[GoldDocument]) -> list[np.ndarray]:
    """Return the targets of each window of the featurised documents."""
    answers, known = node_answers(features, documents), known_queries(features, documents)
    return [_targets(features.window(index), answers, known) for index in range(len(features.plan))]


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
    windows, targets, soft = zip(*examples, strict=True)
    return Batch(*pad_windows(windows, padding), pad(targets), np.array(soft))  # type: ignore[call-arg]

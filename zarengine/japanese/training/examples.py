"""Gold documents as the fused model's training examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zarengine.japanese.features import Features, Window, pad_windows
from zarengine.japanese.labels import ACCEPTED, LABELLED, NONE
from zarengine.japanese.training.node_labels import UNLABELLED, NodeLabels, label_nodes
from zarengine.kernels.pairs import UNREACHABLE
from zarengine.kernels.ragged import pad, ranges
from zarengine.schema.gold import GoldDocument
from zarengine.schema.relations import CASES, CONJUNCT, COREFERENCE, HEAD, RELATIONS, SPECIALS, referent_target

_LONGEST_INSTANCE = 8  # windows
_UNSAID_BY_NOBODY = [SPECIALS + target for target in (NONE, referent_target("someone"), referent_target("something"))]


@dataclass(frozen=True)
class Batch:
    """Some windows, padded, with their labels."""

    tokens: np.ndarray
    words: np.ndarray
    nodes: np.ndarray
    lengths: np.ndarray
    remembered: np.ndarray
    """Windows x slots: where each remembered node is among all windows' nodes."""
    pairs: np.ndarray
    """Windows x nodes x (slots + nodes)."""
    targets: np.ndarray
    """Windows x nodes x relations x options: 0, ACCEPTED or LABELLED. A query with no target is out of the loss."""
    needed: np.ndarray
    """Windows x nodes x cases: see `NodeLabels`."""
    person: np.ndarray


class Collated(NamedTuple):
    """A batch, and the words that MASKING must spare in it."""

    batch: Batch
    predicates: np.ndarray
    """Windows x words: whether it belongs to a predicate that has an argument, its auxiliaries included."""


@dataclass(frozen=True)
class Examples:
    """The instances of some featurised documents.

    An instance is a window. With a `memory` it is a document's windows together, or several of a very long one's,
    since a window's remembered candidates have their states from the windows before it.
    """

    features: Features
    documents: Sequence[GoldDocument]
    memory: int = 0

    @cached_property
    def labels(self) -> NodeLabels:
        """The labels of all nodes."""
        return label_nodes(self.features, self.documents)

    @cached_property
    def _bounds(self) -> np.ndarray:
        """Each instance's first window, then the number of windows."""
        features = self.features
        windows = np.arange(len(features.plan))
        document = features.analysis.word_document[features.nodes[features.plan.own_start]]
        place = windows - np.searchsorted(document, document)
        return np.append(windows[place % (_LONGEST_INSTANCE if self.memory else 1) == 0], len(windows))

    @property
    def lengths(self) -> np.ndarray:
        """The tokens in each instance."""
        return np.add.reduceat(self.features.plan.lengths, self._bounds[:-1])

    def collate(self, instances: np.ndarray, padding: int) -> Collated:
        """Return some instances as a batch. `padding` is the id of the padding token."""
        indexes = ranges(self._bounds[instances], self._bounds[instances + 1])
        windows = [self.features.window(index) for index in indexes]
        padded = pad_windows(windows, padding)
        count = padded.nodes.shape[1]
        place: dict[int, int] = {}  # of each node that a window answers for, among all the batch's padded nodes
        for row, window in enumerate(windows):
            own = range(count)[window.queries]
            place |= {window.first_node + node: row * count + node for node in own}
        windows = [_remembering_only(window, place) for window in windows]

        slots = max(len(window.remembered) for window in windows)
        remembered = np.zeros((len(windows), slots), np.int64)
        remembered_pairs = np.full((len(windows), count, slots), UNREACHABLE, np.uint8)
        targets = np.zeros((len(windows), count, len(RELATIONS), SPECIALS + slots + count), np.uint8)
        predicates = np.zeros(padded.words.shape[:2], bool)
        for row, window in enumerate(windows):
            remembered[row, : len(window.remembered)] = [place[node] for node in window.remembered.tolist()]
            remembered_pairs[row, : len(window.nodes), : len(window.remembered)] = window.remembered_pairs
            self._fill_targets(targets[row], window, slots)
            cases = targets[row, : len(window.nodes), : len(CASES)]
            has_argument = (cases[..., SPECIALS + NONE] < cases.max(2)).any(1)
            ends = np.minimum(window.tails[has_argument] + 1, len(window.words))
            predicates[row, ranges(window.nodes[has_argument], ends)] = True

        batch = Batch(
            tokens=padded.tokens,
            words=padded.words,
            nodes=padded.nodes,
            lengths=padded.lengths,
            remembered=remembered,
            pairs=np.concatenate([remembered_pairs, padded.pairs], 2),
            targets=targets,
            needed=pad([_own_rows(self.labels.needed, window) for window in windows], UNLABELLED),
            person=pad([_own_rows(self.labels.person, window) for window in windows], UNLABELLED),
        )
        return Collated(batch, predicates)

    def _fill_targets(self, targets: np.ndarray, window: Window, slots: int) -> None:
        """Write a window's nodes x relations x options targets. An answer that is out of its reach is left out."""
        labels = self.labels
        targets[window.queries, :, SPECIALS + NONE] = LABELLED * labels.known[window.rows]
        slot_of = {node: slot for slot, node in enumerate(window.remembered.tolist())}
        sentence = self.features.node_keys.sentence[window.first_node :][: len(window.nodes)]
        for query in range(len(window.nodes))[window.queries]:
            for relation, options in enumerate(targets[query]):
                key = (window.first_node + query, relation)
                if key in labels.answers:
                    right = labels.answers[key]
                    options[SPECIALS + NONE] = 0
                elif key in labels.bounded:
                    right = labels.bounded[key]
                    options[_UNSAID_BY_NOBODY] = ACCEPTED
                    options[SPECIALS + slots + np.flatnonzero(sentence == sentence[query])] = ACCEPTED
                else:
                    continue
                for target, grade in right.items():
                    if target < 0:
                        options[SPECIALS + target] = grade
                    elif target in slot_of:
                        options[SPECIALS + slot_of[target]] = grade
                    elif _may_choose(window, query, relation, target - window.first_node):
                        options[SPECIALS + slots + target - window.first_node] = grade


def _remembering_only(window: Window, available: dict[int, int]) -> Window:
    """Drop the remembered nodes whose own windows are not in the batch."""
    kept = np.array([node in available for node in window.remembered.tolist()], bool)
    return window._replace(remembered=window.remembered[kept], remembered_pairs=window.remembered_pairs[:, kept])


def _own_rows(labels: np.ndarray, window: Window) -> np.ndarray:
    """Return a row for each node of a window: the labels of those that it answers for, and UNLABELLED."""
    rows = np.full((len(window.nodes), labels.shape[1]), UNLABELLED, np.int64)
    rows[window.queries] = labels[window.rows]
    return rows


def _may_choose(window: Window, query: int, relation: int, candidate: int) -> bool:
    if not 0 <= candidate < len(window.nodes) or window.pairs[query, candidate] == UNREACHABLE:
        return False
    return relation != COREFERENCE if candidate > query else relation not in (HEAD, CONJUNCT)

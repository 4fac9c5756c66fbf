"""Gold documents as the fused model's training examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from zarengine.kernels.pairs import UNREACHABLE
from zarengine.schema.gold import GoldDocument
from zarengine.schema.relations import CASES, CONJUNCT, COREFERENCE, HEAD, RELATIONS, SPECIALS
from zarengine.text.features import Features, Window

ACCEPTED, LABELLED, CERTAIN = 1, 2, 255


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

    def predicates(self) -> np.ndarray:
        """Say which words have a labelled argument."""
        cases = self.targets[:, :, : len(CASES)]
        windows, nodes = np.nonzero((cases[..., 0] < cases.max(3)).any(2))
        found = np.zeros(self.words.shape[:2], bool)
        found[windows, self.nodes[windows, nodes]] = True
        return found


def join_documents(documents: Sequence[GoldDocument], chance: float, seed: int) -> list[GoldDocument]:
    """Shuffle documents, and join each to the one before with some chance."""
    random = np.random.default_rng(seed)
    joined: list[GoldDocument] = []
    for index in random.permutation(len(documents)):
        if joined and random.random() < chance:
            joined[-1] += documents[index]
        else:
            joined.append(documents[index])
    return joined


def place_phrases(features: Features, documents: Sequence[GoldDocument]) -> list[np.ndarray]:
    """Return, per document, each phrase's node: the last that starts before its head ends, or -1 if none is in it."""
    start, end = features.analysis.source_span(features.nodes, features.nodes)
    placed = []
    for document, base in zip(documents, features.analysis.folded.source_bounds, strict=False):
        spans = np.array([phrase[:2] for phrase in document.phrases], np.int64).reshape(-1, 2) + base
        nodes = np.searchsorted(start, spans[:, 1]) - 1
        placed.append(np.where(np.append(end, 0)[nodes] > spans[:, 0], nodes, -1))
    return placed


def node_answers(features: Features, documents: Sequence[GoldDocument]) -> dict[tuple[int, int], dict[int, int]]:
    """Return the right answers, with their grades, for each (node, relation) that has any."""
    queries: dict[tuple[int, int], dict[int, int]] = {}
    for document, placed in zip(documents, place_phrases(features, documents), strict=True):
        nodes = placed.tolist()
        for phrase, node in zip(document.phrases, nodes, strict=True):
            # Where MeCab's word covers several phrases, the last one speaks for it.
            for relation, name in enumerate(RELATIONS):
                queries.pop((node, relation), None)
                if name in phrase.answers:
                    labelled, accepted = phrase.answers[name]
                    # Near-identity is tolerated as coreference, but must not be taught.
                    found = {-SPECIALS: LABELLED} if relation == COREFERENCE and not labelled else {}
                    for grade, targets in ((ACCEPTED, accepted), (LABELLED, labelled)):
                        found |= {t if t < 0 else nodes[t]: grade for t in targets if t < 0 or nodes[t] >= 0}
                    queries[node, relation] = found
    return {query: found for query, found in queries.items() if query[0] >= 0}


def make_examples(features: Features, documents: Sequence[GoldDocument]) -> list[Example]:
    """Return an example per window of the featurised documents."""
    queries = node_answers(features, documents)
    return [_example(features.window(index), queries) for index in range(len(features.plan))]


def _example(window: Window, queries: dict[tuple[int, int], dict[int, int]]) -> Example:
    count = len(window.nodes)
    targets = np.zeros((count, len(RELATIONS), SPECIALS + count), np.uint8)
    targets[window.queries, :, 0] = LABELLED
    for query in range(count)[window.queries]:
        for relation in range(len(RELATIONS)):
            if (found := queries.get((window.first_node + query, relation))) is None:
                continue
            targets[query, relation, 0] = 0
            for target, grade in found.items():
                option = target if target < 0 else target - window.first_node
                if target < 0 or (0 <= option < count and _may_choose(window, query, relation, option)):
                    targets[query, relation, SPECIALS + option] = grade
    return Example(window, targets)


def _may_choose(window: Window, query: int, relation: int, candidate: int) -> bool:
    if window.pairs[query, candidate] == UNREACHABLE:
        return False
    return relation != COREFERENCE if candidate > query else relation not in (HEAD, CONJUNCT)


def pad(arrays: Sequence[np.ndarray], value: int = 0) -> np.ndarray:
    """Stack arrays, padding every axis to its longest."""
    padded = np.full((len(arrays), *np.max([array.shape for array in arrays], 0)), value, arrays[0].dtype)
    for row, array in zip(padded, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return padded


def pad_windows(windows: Sequence[Window], padding: int) -> tuple[np.ndarray, ...]:
    """Return the tokens, words, nodes, lengths and pairs of a batch."""
    tokens, words, nodes, pairs, _, _ = zip(*windows, strict=True)
    lengths = np.array([list(map(len, window[:3])) for window in windows])  # type: ignore[arg-type]
    return pad(tokens, padding), pad(words), pad(nodes), lengths, pad(pairs, UNREACHABLE)


def collate(examples: Sequence[Example], padding: int) -> Batch:
    """Pad examples into a batch."""
    windows, targets, soft = zip(*examples, strict=True)
    return Batch(*pad_windows(windows, padding), pad(targets), np.array(soft))  # type: ignore[call-arg]

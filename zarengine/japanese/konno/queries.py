"""The inputs of AS and AS-PZERO, which read the text once for each predicate, or for each predicate and case."""

from typing import NamedTuple

import numpy as np

from zarengine.japanese.features import Features, Featuriser
from zarengine.japanese.phrases import auxiliaries
from zarengine.kernels.ragged import pad
from zarengine.schema.relations import CASES
from zarengine.text.analysis import analyse
from zarengine.text.tags import pos

PUBLISHED_CASES = CASES[:3]
_LONGEST_PREDICATE = 8  # tokens


class Query(NamedTuple):
    """One pass. Its text is the predicate's sentence after as many of those before as fit, each with a separator."""

    tokens: np.ndarray
    marks: np.ndarray
    """Per token. AS: 1 on the predicate. AS-PZERO: on the query's predicate, that token's position in the text."""
    place: int
    """Where the query's mask is; 0 for AS."""
    words: np.ndarray
    """As in a `Window`."""
    protected: np.ndarray
    """Per word: whether it belongs to the predicate."""
    nodes: np.ndarray
    """The candidates."""
    positions: np.ndarray
    """The last token of each."""


def pad_queries(queries: list[Query], padding: int) -> dict[str, np.ndarray]:
    """Return the models' inputs."""
    return {
        "tokens": pad([query.tokens for query in queries], padding),
        "lengths": np.array([len(query.tokens) for query in queries]),
        "marks": pad([query.marks for query in queries]),
        "places": np.array([query.place for query in queries]),
    }


class Queries:
    """Makes the queries of a featurised batch."""

    def __init__(self, features: Features, featuriser: Featuriser) -> None:
        self.features, self.vocabulary, self.size = features, featuriser.splitter.vocabulary, featuriser.window
        analysis, subwords = features.analysis, features.subwords
        self.tokens = np.insert(subwords.ids, subwords.bounds[1:], self.vocabulary.separator)
        self.bounds = subwords.bounds + np.arange(len(subwords.bounds))
        self.words = features.word_rows.astype(np.int64)
        self.words[:, :2] += analysis.word_sentence[:, None]
        self.ends = self.words[:, 1].copy()
        self.first, self.last = features.predicate_start, features.predicate_end
        particles = featuriser.splitter(analyse(["が", "を", "に"]))
        self.particles = particles.ids[particles.last]

    def predicates(self) -> np.ndarray:
        """Return the nodes that are predicates: the given ones, or else by their parts of speech."""
        if self.features.predicates is not None:
            return self.features.predicates
        words, context = self.features.nodes, self.features.analysis.words.context
        inflects = pos("動詞", "形容詞")[context[words]] | (self.last[words] > words)
        return np.flatnonzero(inflects & ~auxiliaries(self.last)[words])

    def query(self, node: int, case: int | None) -> Query:
        """Return AS's input for a predicate, or with a `case` AS-PZERO's."""
        analysis, word = self.features.analysis, self.features.nodes[node]
        first, last = self.first[word], self.last[word]
        low = max(self.words[first, 0], self.words[word, 1] + 1 - _LONGEST_PREDICATE)
        predicate = np.arange(low, self.words[last, 1] + 1)[:_LONGEST_PREDICATE]
        room = self.size - 1 - (0 if case is None else 2 + len(predicate))
        opening = self.bounds[analysis.document_sentences[analysis.word_document[word]]]
        end = min(self.bounds[analysis.word_sentence[word] + 1], low + room)
        start = max(opening, end - room)
        tokens = np.concatenate([[self.vocabulary.start], self.tokens[start:end]]).astype(np.int64)
        marks, place, shift = np.zeros(len(tokens), np.int64), 0, start - 1
        if case is None:
            marks[predicate - shift] = 1
        else:
            place = len(tokens)
            tokens = np.concatenate([tokens, [self.vocabulary.mask, self.particles[case]], self.tokens[predicate]])
            marks = np.concatenate([marks, [0, 0], predicate - shift])

        inside = np.arange(*np.searchsorted(self.ends, [start, end]))
        words = self.words[inside]
        words[:, :2] = (words[:, :2] - shift).clip(min=1)
        nodes = np.arange(*np.searchsorted(self.features.nodes, [inside[0], inside[-1] + 1]))
        nodes = nodes[(self.features.nodes[nodes] < word) | (self.features.nodes[nodes] > last)]
        protected = (inside >= first) & (inside <= last)
        return Query(tokens, marks, place, words, protected, nodes, self.ends[self.features.nodes[nodes]] - shift)

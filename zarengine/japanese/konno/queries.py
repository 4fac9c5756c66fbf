"""The inputs of AS and AS-PZERO, which read the text once for each predicate, or for each predicate and case."""

from collections.abc import Iterable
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
_TOKEN_RANGE = slice(0, 2)  # the columns of a word's row that hold its first and last token


class Query(NamedTuple):
    """One pass. Its text is the predicate's sentence after as many of those before as fit, each with a separator."""

    tokens: np.ndarray
    marks: np.ndarray
    """Per token. AS: 1 on the predicate. AS-PZERO: on the query's predicate, that token's position in the text."""
    place: int
    """Where the query's mask is; 0 for AS."""
    words: np.ndarray
    """A row per word, as in a `Window`."""
    protected: np.ndarray
    """Per word: whether it belongs to the predicate."""
    nodes: np.ndarray
    """The nodes that may be the argument."""
    positions: np.ndarray
    """The position of the last token of each of those nodes."""


class Question(NamedTuple):
    """What one pass asks."""

    node: int
    """The predicate."""
    case: int | None
    """None where the model answers all cases at once."""

    def case_of(self, row: int) -> int:
        """Return the case that a row of the model's output answers."""
        return row if self.case is None else self.case


def questions_about(predicates: Iterable[int], cases_per_pass: int) -> list[Question]:
    """Return the questions that a model needs to answer all cases of some predicates."""
    cases = [None] if cases_per_pass > 1 else range(len(PUBLISHED_CASES))
    return [Question(node, case) for node in predicates for case in cases]


def pad_queries(queries: list[Query], padding: int) -> dict[str, np.ndarray]:
    """Return some queries as a batch, by the names of the models' arguments."""
    return {
        "tokens": pad([query.tokens for query in queries], padding),
        "lengths": np.array([len(query.tokens) for query in queries]),
        "marks": pad([query.marks for query in queries]),
        "places": np.array([query.place for query in queries]),
    }


class Queries:
    """Makes the queries of a featurised batch."""

    def __init__(self, features: Features, featuriser: Featuriser) -> None:
        self.features = features
        self.vocabulary = featuriser.splitter.vocabulary
        self._window = featuriser.window
        particles = featuriser.splitter(analyse(["が", "を", "に"]))
        self._particles = particles.ids[particles.last]

        # All tokens of the batch with a separator after each sentence, and where sentences and words lie in those.
        subwords = features.subwords
        self._tokens = np.insert(subwords.ids, subwords.bounds[1:], self.vocabulary.separator)
        self._sentence_bounds = subwords.bounds + np.arange(len(subwords.bounds))
        self._words = features.word_rows.astype(np.int64)
        self._words[:, _TOKEN_RANGE] += features.analysis.word_sentence[:, None]
        self._first_token, self._last_token = self._words[:, _TOKEN_RANGE].T.copy()

    def predicates(self) -> np.ndarray:
        """Return the nodes that are predicates: the given ones, or else by their parts of speech."""
        features = self.features
        if features.predicates is not None:
            return features.predicates
        words = features.nodes
        inflects = pos("動詞", "形容詞")[features.analysis.words.context[words]]
        has_tail = features.predicate_end[words] > words
        return np.flatnonzero((inflects | has_tail) & ~auxiliaries(features.predicate_end)[words])

    def query(self, node: int, case: int | None) -> Query:
        """Return AS's input for a predicate, or with a `case` AS-PZERO's."""
        features = self.features
        word = features.nodes[node]
        first_word = features.predicate_start[word]
        last_word = features.predicate_end[word]
        predicate_start = max(self._first_token[first_word], self._last_token[word] + 1 - _LONGEST_PREDICATE)
        predicate = np.arange(predicate_start, self._last_token[last_word] + 1)[:_LONGEST_PREDICATE]

        appended = 0 if case is None else 2 + len(predicate)  # the mask, the particle and the predicate
        start, end = self._text_range(word, predicate_start, room=self._window - 1 - appended)
        shift = start - 1  # from the batch's tokens to the pass's, which begin with the start token
        tokens = np.concatenate([[self.vocabulary.start], self._tokens[start:end]]).astype(np.int64)
        marks = np.zeros(len(tokens), np.int64)
        if case is None:
            place = 0
            marks[predicate - shift] = 1
        else:
            place = len(tokens)
            tokens = np.concatenate([tokens, [self.vocabulary.mask, self._particles[case]], self._tokens[predicate]])
            marks = np.concatenate([marks, [0, 0], predicate - shift])

        inside = np.arange(*np.searchsorted(self._last_token, [start, end]))
        words = self._words[inside]
        words[:, _TOKEN_RANGE] = (words[:, _TOKEN_RANGE] - shift).clip(min=1)
        protected = (inside >= first_word) & (inside <= last_word)
        nodes = np.arange(*np.searchsorted(features.nodes, [inside[0], inside[-1] + 1]))
        nodes = nodes[(features.nodes[nodes] < word) | (features.nodes[nodes] > last_word)]
        positions = self._last_token[features.nodes[nodes]] - shift
        return Query(tokens, marks, place, words, protected, nodes, positions)

    def _text_range(self, word: int, predicate_start: int, room: int) -> tuple[int, int]:
        """Return the tokens that a pass reads: up to the end of the word's sentence, and as far back as fits."""
        analysis = self.features.analysis
        document_start = self._sentence_bounds[analysis.document_sentences[analysis.word_document[word]]]
        sentence_end = self._sentence_bounds[analysis.word_sentence[word] + 1]
        end = min(sentence_end, predicate_start + room)
        return max(document_start, end - room), end

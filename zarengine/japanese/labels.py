"""Puts a gold corpus's phrases on our own words."""

from collections.abc import Sequence

import numpy as np

from zarengine.japanese.features import Features, Featuriser
from zarengine.kernels.ragged import ranges
from zarengine.schema.gold import GoldDocument
from zarengine.schema.relations import COREFERENCE, RELATIONS, SPECIALS
from zarengine.text.analysis import Analysis, analyse, resegment

ACCEPTED, LABELLED = 1, 2
"""The grades of a right answer: see `Answers`."""


def analyse_gold(documents: Sequence[GoldDocument]) -> Analysis:
    """Analyse gold documents, keeping the corpus's own words where it gives them."""
    analysis = analyse([document.text for document in documents])
    if not any(document.words for document in documents):
        return analysis
    words = np.flatnonzero(~np.array([bool(document.words) for document in documents])[analysis.word_document])
    bases = analysis.folded.source_bounds.tolist()
    given = [base + end for document, base in zip(documents, bases, strict=False) for _, end in document.words]
    return resegment(analysis, np.append(given, analysis.source_span(words, words)[1]))


def featurise_gold(featuriser: Featuriser, documents: Sequence[GoldDocument]) -> Features:
    """Featurise gold documents, on the words of `analyse_gold`."""
    return featuriser.from_analysis(analyse_gold(documents))


def place_phrases(features: Features, documents: Sequence[GoldDocument]) -> list[np.ndarray]:
    """Return, per document, each phrase's node: the last that starts before its head ends, or -1 if none is in it."""
    start, end = features.analysis.source_span(features.nodes, features.nodes)
    placed, end = [], np.append(end, 0)
    for document, base in zip(documents, features.analysis.folded.source_bounds, strict=False):
        spans = np.array([phrase[:2] for phrase in document.phrases], np.int64).reshape(-1, 2) + base
        nodes = np.searchsorted(start, spans[:, 1].astype(start.dtype)) - 1
        placed.append(np.where(end[nodes] > spans[:, 0], nodes, -1))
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


def known_queries(features: Features, documents: Sequence[GoldDocument]) -> np.ndarray:
    """Say, per node and relation, whether the corpus labels it, so that having no answer means "none"."""
    labelled = np.array([[name in document.relations for name in RELATIONS] for document in documents], bool)
    return labelled.reshape(-1, len(RELATIONS))[features.analysis.word_document[features.nodes]]


def predicate_words(features: Features, nodes: np.ndarray) -> np.ndarray:
    """Say which words are one of these predicates, or its auxiliaries, which carry its voice."""
    heads, found = features.nodes[nodes], np.zeros(len(features.word_rows), bool)
    found[ranges(heads, features.predicate_end[heads] + 1)] = True
    return found


def gold_predicates(features: Features, documents: Sequence[GoldDocument]) -> np.ndarray:
    """Return the nodes of the phrases that are predicates in the corpus, in order."""
    placed = zip(documents, place_phrases(features, documents), strict=True)
    found = [
        node
        for document, nodes in placed
        for phrase, node in zip(document.phrases, nodes, strict=True)
        if phrase.is_predicate
    ]
    return np.setdiff1d(np.array(found, np.int64), [-1])

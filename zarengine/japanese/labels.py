"""Puts a gold corpus's phrases, and their answers, on our own words."""

from collections.abc import Sequence

import numpy as np

from zarengine.japanese.asides import hide_asides
from zarengine.japanese.features import Features, Featuriser
from zarengine.kernels.ragged import ranges
from zarengine.schema.gold import Answers, GoldDocument
from zarengine.schema.relations import COREFERENCE, RELATIONS, SPECIALS
from zarengine.schema.speech import read_speech
from zarengine.text.analysis import Analysis, analyse, resegment
from zarengine.text.timeline import Timeline

ACCEPTED, LABELLED = 1, 2
"""The grades of a right answer: see `Answers`."""
NONE = -SPECIALS
"""The target that stands for giving no answer."""
NodeAnswers = dict[tuple[int, int], dict[int, int]]
"""For each (node, relation) that has any, the right targets and their grades."""


def gold_timeline(documents: Sequence[GoldDocument]) -> Timeline:
    """Return the speakers and titles of gold documents."""
    speech = [read_speech(found.turns, False, found.text, "\n") if found.turns else None for found in documents]
    return Timeline([found.text for found in documents], speech, [found.title for found in documents])


def analyse_gold(documents: Sequence[GoldDocument]) -> Analysis:
    """Analyse gold documents. A corpus that labels every word keeps its brackets, and its words where it gives them."""
    texts = [found.text if found.scheme in ("knp", "naist") else hide_asides(found.text) for found in documents]
    analysis = analyse(texts, cuts=gold_timeline(documents).cuts)
    gives_words = np.array([bool(document.words) for document in documents], bool)
    if not gives_words.any():
        return analysis
    ours = np.flatnonzero(~gives_words[analysis.word_document])
    _, our_ends = analysis.source_span(ours, ours)
    bases = analysis.folded.source_bounds.tolist()
    given_ends = [base + end for document, base in zip(documents, bases, strict=False) for _, end in document.words]
    return resegment(analysis, np.append(given_ends, our_ends))


def featurise_gold(featuriser: Featuriser, documents: Sequence[GoldDocument]) -> Features:
    """Featurise gold documents, on the words of `analyse_gold`."""
    return featuriser.from_analysis(analyse_gold(documents), gold_timeline(documents))


def place_phrases(features: Features, documents: Sequence[GoldDocument]) -> list[list[int]]:
    """Return, per document, each phrase's node: the last that starts before its head ends, or -1 if none is in it."""
    node_start, node_end = features.analysis.source_span(features.nodes, features.nodes)
    node_end = np.append(node_end, 0)
    placed = []
    for document, base in zip(documents, features.analysis.folded.source_bounds, strict=False):
        starts = base + np.array([phrase.start for phrase in document.phrases], np.int64)
        head_ends = base + np.array([phrase.head_end for phrase in document.phrases], np.int64)
        nodes = np.searchsorted(node_start, head_ends.astype(node_start.dtype)) - 1
        placed.append(np.where(node_end[nodes] > starts, nodes, -1).tolist())
    return placed


def node_answers(features: Features, documents: Sequence[GoldDocument]) -> NodeAnswers:
    """Return the answers that the documents' phrases have."""
    queries: NodeAnswers = {}
    for document, nodes in zip(documents, place_phrases(features, documents), strict=True):
        for phrase, node in zip(document.phrases, nodes, strict=True):
            if node < 0:
                continue
            for relation, name in enumerate(RELATIONS):
                queries.pop((node, relation), None)  # where our word covers several phrases, the last speaks for it
                if name in phrase.answers:
                    queries[node, relation] = _graded(phrase.answers[name], relation, nodes)
    return queries


def _graded(answers: Answers, relation: int, nodes: Sequence[int]) -> dict[int, int]:
    """Return one query's targets as nodes or referents, with their grades."""
    # Near-identity is tolerated as coreference, but must not be taught.
    graded = {NONE: LABELLED} if relation == COREFERENCE and not answers.labelled else {}
    for grade, targets in ((ACCEPTED, answers.accepted), (LABELLED, answers.labelled)):
        for target in targets:
            if target < 0:
                graded[target] = grade
            elif nodes[target] >= 0:
                graded[nodes[target]] = grade
    return graded


def known_queries(features: Features, documents: Sequence[GoldDocument]) -> np.ndarray:
    """Say, per node and relation, whether the corpus labels it, so that having no answer means "none"."""
    is_complete = [[name in found.relations and found.checked is None for name in RELATIONS] for found in documents]
    node_document = features.analysis.word_document[features.nodes]
    known = np.array(is_complete, bool).reshape(-1, len(RELATIONS))[node_document]
    for document, nodes in zip(documents, place_phrases(features, documents), strict=True):
        for phrase, relation in document.checked or ():
            if nodes[phrase] >= 0:
                known[nodes[phrase], RELATIONS.index(relation)] = True
    return known


def predicate_words(features: Features, nodes: np.ndarray) -> np.ndarray:
    """Say which words are one of these predicates, or its auxiliaries, which carry its voice."""
    heads = features.nodes[nodes]
    found = np.zeros(len(features.word_rows), bool)
    found[ranges(heads, features.predicate_end[heads] + 1)] = True
    return found


def gold_predicates(features: Features, documents: Sequence[GoldDocument]) -> np.ndarray:
    """Return the nodes of the phrases that are predicates in the corpus, in order."""
    found = []
    for document, nodes in zip(documents, place_phrases(features, documents), strict=True):
        found += [node for phrase, node in zip(document.phrases, nodes, strict=True) if phrase.is_predicate]
    return np.setdiff1d(np.array(found, np.int64), [-1])

"""Compares results with a gold corpus, answer by answer, so that the viewer can show misses and false alarms.

Each function returns the gold answers that should be found, and adds fields to the row's own answers: `finds`, the
number of the gold answer that it gives, and whether it is `right`. The page works out the rest at each threshold.
"""

from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Any

from zarengine.japanese.metrics.cohesion import queries
from zarengine.schema.chains import Chains
from zarengine.schema.gold import GoldDocument
from zarengine.schema.relations import REFERENTS

Row = dict[str, Any]
Span = tuple[int, int]
_OPENING_BRACKETS = "「『（【〈《“"


def mark_arguments(row: Row, document: GoldDocument) -> list[Row]:
    """Mark the Japanese arguments, bridges and mentions that `zarengine evaluate` counts, as it judges them."""
    counted: dict[tuple[int, str], Row] = {}
    for source, relation, target, answer in _links(row):
        if document.phrase_of(source) != document.phrase_of(target):
            counted.setdefault((document.phrase_of(source), relation), answer)
    expected: list[Row] = []
    for index, relation, predicted, answers in queries(document, row):
        is_right = any(target in answers.accepted for target in predicted)
        if predicted:
            counted[index, relation]["right"] = is_right
        if not answers.labelled:
            continue
        if is_right:
            counted[index, relation]["finds"] = len(expected)
        target = _phrase_or_referent(document, answers.labelled[0])
        expected.append(_phrase_or_referent(document, index) | {"relation": relation, "target": target})
    return expected


def mark_mentions(row: Row, key: Chains) -> list[Row]:
    """Mark mentions against a document's gold chains.

    A mention of a gold chain gets that chain's number as `goldEntity`. Whether it is right depends on the other
    mentions that the threshold leaves in its cluster.
    """
    expected: list[Row] = []
    marks = {}
    for entity, spans in enumerate(sorted(chain) for chain in key if len(chain) > 1):
        for span in spans:
            marks[span] = {"goldEntity": entity, "finds": len(expected)}
            expected.append(_same_as(row, span, spans[1] if span == spans[0] else spans[0]))
    for cluster in row["clusters"]:
        for mention in cluster["mentions"]:
            mention |= marks.get(_offsets(mention), {"right": False})
    return expected


def mark_checked_mentions(row: Row, key: Chains, checked: Collection[Span]) -> list[Row]:
    """Mark only the `checked` mentions. One is right if the mention before it in its cluster is of its gold chain."""
    gold_chain = {span: chain for chain in key for span in chain}
    expected: list[Row] = []
    numbers = {}
    for span in sorted(checked):
        first = min(gold_chain.get(span, [span]))
        if first < span:
            numbers[span] = len(expected)
            expected.append(_same_as(row, span, first))
    for cluster in row["clusters"]:
        for earlier, mention in pairwise(sorted(cluster["mentions"], key=_offsets)):
            span = _offsets(mention)
            if span in checked:
                mention["right"] = _offsets(earlier) in gold_chain.get(span, ())
                mention["finds"] = numbers.get(span)
    return expected


def _offsets(span: Row) -> Span:
    return span["start"], span["end"]


def _same_as(row: Row, span: Span, other: Span) -> Row:
    """Return the gold answer that a span is the same as another."""
    start, end = span
    return {"start": start, "end": end, "relation": "coreference", "target": {"text": row["text"][slice(*other)]}}


def _links(row: Row) -> Iterator[tuple[Row, str, Row, Row]]:
    """Yield each link of a row as its source, its relation, its target, and the answer that carries its marks."""
    for predicate in row["predicates"]:
        for argument in predicate["arguments"]:
            yield predicate, argument["case"], argument, argument
    for bridge in row["bridges"]:
        yield bridge["anaphor"], "bridging", bridge["antecedent"], bridge
    for cluster in row["clusters"]:
        mentions = sorted(cluster["mentions"], key=lambda mention: mention["end"])
        for earlier, later in pairwise(mentions):
            yield later, "coreference", earlier, later
        if cluster["referent"]:
            yield mentions[0], "coreference", cluster, mentions[0]


def _phrase_or_referent(document: GoldDocument, number: int) -> Row:
    if number < 0:
        return {"referent": REFERENTS[number]}
    phrase = document.phrases[number]
    text = document.text[phrase.start : phrase.head_end]
    return {"start": phrase.start, "end": phrase.head_end, "text": text.lstrip(_OPENING_BRACKETS) or text}

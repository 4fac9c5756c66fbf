"""Precision, recall and F1 of results against a gold corpus, counted as the corpus's own evaluator counts.

A span stands for the gold phrase that holds its last character. Each phrase has at most one answer per relation, the
first. Any mention of the right entity is right. An answer's kind comes from the gold dependencies: in the Kyoto
corpora it is that of the mention given, and in NAIST that of the entity's closest mention.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from zarengine.schema.gold import Answers, GoldDocument
from zarengine.schema.relations import CASES, KINDS, referent_target

Row = Mapping[str, Any]
_NOTHING = Answers([], [])
_UNIQUE = (referent_target("author"), referent_target("reader"))
ZERO = KINDS[1:]
MEASURES: dict[str, dict[str, Collection[str]]] = {
    "zero": {"kind": ZERO},
    "zero_in_text": {"kind": ("intra", "inter")},
    "exophora": {"kind": ("exophora",)},
    "all_arguments": {},
    "bridging": {"relation": ("bridging",)},
    "coreference": {"relation": ("coreference",)},
}
"""The headline figures, as filters for `Scores.total`."""
DISTANCES = (
    *(f"{span} phrases" for span in ("1-2", "3-5", "6-10", "11+")),
    *("1 sentence", "2 sentences", "3 sentences", "4+ sentences"),
)


@dataclass
class Counts:
    """The counts behind one F1. Figures are in percent."""

    right: int = 0
    predicted: int = 0
    gold: int = 0

    @property
    def precision(self) -> float:
        """The share of answers that are right."""
        return 100 * self.right / (self.predicted or 1)

    @property
    def recall(self) -> float:
        """The share of gold answers that were given."""
        return 100 * self.right / (self.gold or 1)

    @property
    def f1(self) -> float:
        """Their harmonic mean."""
        return 200 * self.right / (self.predicted + self.gold or 1)


class Cell(NamedTuple):
    """What sort of answer is counted."""

    relation: str
    kind: str
    distance: str | None
    voice: str | None


class Scores:
    """Counts (right, predicted, gold) by sort of answer and by document."""

    def __init__(self, documents: int) -> None:
        self.documents = documents
        self.cells: dict[Cell, np.ndarray] = {}

    def add(self, cell: Cell, document: int, right: bool, predicted: bool, gold: bool) -> None:
        """Count one answer."""
        if cell not in self.cells:
            self.cells[cell] = np.zeros((self.documents, 3), np.int32)
        self.cells[cell][document] += right, predicted, gold

    def by_document(self, relation: Collection[str] = CASES, **filters: Collection[str]) -> np.ndarray:
        """Add up the cells whose fields have the given values."""
        filters["relation"] = relation
        found = (n for cell, n in self.cells.items() if all(getattr(cell, key) in filters[key] for key in filters))
        return sum(found, np.zeros((self.documents, 3), np.int64))

    def total(self, relation: Collection[str] = CASES, **filters: Collection[str]) -> Counts:
        """Add up the same over all documents."""
        return Counts(*self.by_document(relation, **filters).sum(0).tolist())

    def headline(self) -> dict[str, np.ndarray]:
        """Return the counts of each headline figure, by document."""
        return {name: self.by_document(**filters) for name, filters in MEASURES.items()}

    def summary(self) -> dict[str, Counts]:
        """Return the headline figures."""
        return {name: self.total(**filters) for name, filters in MEASURES.items()}


def score_documents(documents: Collection[GoldDocument], rows: Iterable[Row], gold_predicates: bool = False) -> Scores:
    """Score each document against its row of results. With `gold_predicates`, others' arguments do not count."""
    scores = Scores(len(documents))
    for number, (document, row) in enumerate(zip(documents, rows, strict=True)):
        for index, relation, predicted, answers in queries(document, row):
            if gold_predicates and relation in CASES and not document.phrases[index].is_predicate:
                continue
            right = [target for target in predicted if target in answers.accepted]
            if right:
                target = answers.labelled[0] if document.scheme == "naist" else right[0]
                scores.add(_cell(document, index, relation, target), number, True, True, True)
                continue
            if predicted:
                scores.add(_cell(document, index, relation, predicted[0]), number, False, True, False)
            if answers.labelled:
                scores.add(_cell(document, index, relation, answers.labelled[0]), number, False, False, True)
    return scores


def _first_answers(document: GoldDocument, row: Row) -> dict[tuple[int, str], int]:
    """Return the first answer that a row gives for each (phrase, relation)."""
    locate = document.phrase_of
    links = [(p, a["case"], a) for p in row.get("predicates") or [] for a in p["arguments"] if a["case"] in CASES]
    links += [(bridge["anaphor"], "bridging", bridge["antecedent"]) for bridge in row.get("bridges") or []]
    for cluster in row.get("clusters") or []:
        mentions = sorted(cluster["mentions"], key=lambda mention: mention["end"])
        links += [(later, "coreference", earlier) for earlier, later in pairwise(mentions)]
        links += [(mentions[0], "coreference", cluster)] if cluster.get("referent") else []
    first: dict[tuple[int, str], int] = {}
    for source, relation, target in links:
        if locate(source) != locate(target):
            first.setdefault((locate(source), relation), locate(target))
    return first


def queries(document: GoldDocument, row: Row) -> Iterator[tuple[int, str, list[int], Answers]]:
    """Yield every (phrase, relation) that the corpus labels and that has a predicted or a gold answer."""
    if not document.phrases:
        return
    first = _first_answers(document, row)
    entities: dict[int, list[int]] = {}
    checked = None if document.checked is None else set(document.checked)
    relations = [name for name in (*CASES, "bridging", "coreference") if name in document.relations]
    for index, phrase in enumerate(document.phrases):
        for relation in relations:
            found = first.get((index, relation))
            predicted = [] if found is None else [found]
            if found is not None and relation == "coreference":
                # A mention predicts all that came before it in its entity.
                entity = entities.setdefault(found, [found]) if found >= 0 or found in _UNIQUE else [found]
                predicted = entity[::-1]
                entities[index] = entity
                entity.append(index)
            elif found is not None and found >= 0 and document.phrases[found].sentence > phrase.sentence:
                predicted = []
            is_labelled = checked is None or (index, relation) in checked
            if is_labelled and (predicted or relation in phrase.answers):
                yield index, relation, predicted, phrase.answers.get(relation, _NOTHING)


def _cell(document: GoldDocument, index: int, relation: str, target: int) -> Cell:
    """Return the sort of answer that a `target` is for the phrase `index`."""
    source = document.phrases[index]
    if target < 0:
        return Cell(relation, "exophora", None, source.voice)
    other = document.phrases[target]
    if target in source.answers.get("head", _NOTHING).labelled or index in other.answers.get("head", _NOTHING).labelled:
        return Cell(relation, "overt", None, source.voice)
    if gap := abs(source.sentence - other.sentence):
        return Cell(relation, "inter", DISTANCES[3 + min(gap, 4)], source.voice)
    return Cell(relation, "intra", DISTANCES[bisect_left([2, 5, 10], abs(index - target))], source.voice)

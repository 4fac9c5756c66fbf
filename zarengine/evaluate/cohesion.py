"""Precision, recall and F1 of results against a gold corpus, counted as the Kyoto corpora's own evaluator counts.

A span stands for the gold base phrase that holds its last character. Each phrase has at most one answer per relation,
the first. Any mention of the right entity is right. An answer's kind comes from the gold dependencies.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from zarengine.schema.gold import Answers, GoldDocument
from zarengine.schema.relations import CASES, KINDS, REFERENTS, referent_target

Row = Mapping[str, Any]
_NOTHING = Answers([], [])
_UNIQUE = (referent_target("author"), referent_target("reader"))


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


class Scores:
    """Counts by relation and kind."""

    def __init__(self) -> None:
        self.cells: dict[tuple[str, str], Counts] = defaultdict(Counts)

    def total(self, relations: Iterable[str] = CASES, kinds: Iterable[str] = KINDS) -> Counts:
        """Add up some cells."""
        cells = [vars(self.cells[relation, kind]).values() for relation in relations for kind in kinds]
        return Counts(*map(sum, zip(*cells, strict=True)))

    def summary(self) -> dict[str, Counts]:
        """Return the headline figures."""
        return {
            "zero": self.total(kinds=KINDS[1:]),
            "zero_in_text": self.total(kinds=("intra", "inter")),
            "exophora": self.total(kinds=("exophora",)),
            "all_arguments": self.total(),
            "bridging": self.total(["bridging"]),
            "coreference": self.total(["coreference"]),
        }


def score_documents(documents: Iterable[GoldDocument], rows: Iterable[Row]) -> Scores:
    """Score each document against its row of results."""
    scores = Scores()
    for document, row in zip(documents, rows, strict=True):
        for index, relation, predicted, answers in _queries(document, row):
            right = [target for target in predicted if target in answers.accepted]
            if predicted:
                cell = scores.cells[relation, _kind(document, index, (right or predicted)[0])]
                cell.predicted += 1
                cell.right += bool(right)
            if expected := right or answers.labelled:
                scores.cells[relation, _kind(document, index, expected[0])].gold += 1
    return scores


def _queries(document: GoldDocument, row: Row) -> Iterable[tuple[int, str, list[int], Answers]]:
    """Yield every (phrase, relation) that has a predicted or a gold answer."""
    starts = [phrase.start for phrase in document.phrases]

    def locate(span: Row) -> int:
        if span.get("referent") in REFERENTS:
            return referent_target(span["referent"])
        return max(0, bisect_right(starts, span["end"] - 1) - 1)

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

    entities: dict[int, list[int]] = {}
    for index, phrase in enumerate(document.phrases):
        for relation in (*CASES, "bridging", "coreference"):
            found = first.get((index, relation))
            predicted = [] if found is None else [found]
            if found is not None and relation == "coreference":
                # A mention predicts all that came before it in its entity.
                entity = entities.setdefault(found, [found]) if found >= 0 or found in _UNIQUE else [found]
                predicted, entities[index] = entity[::-1], entity
                entity.append(index)
            elif found is not None and found >= 0 and document.phrases[found].sentence > phrase.sentence:
                predicted = []
            if predicted or relation in phrase.answers:
                yield index, relation, predicted, phrase.answers.get(relation, _NOTHING)


def _kind(document: GoldDocument, index: int, target: int) -> str:
    if target < 0:
        return "exophora"
    source, other = document.phrases[index], document.phrases[target]
    if target in source.answers.get("head", _NOTHING).labelled or index in other.answers.get("head", _NOTHING).labelled:
        return "overt"
    return "intra" if source.sentence == other.sentence else "inter"

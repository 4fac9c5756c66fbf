"""Scores against labels of what each sentence leaves unsaid: see zarengine.japanese.unsaid.

Results of `resolve` get the share of needed labels whose predicate has the right argument. That does not punish
answers where there is no label, so read it beside an F1 on complete labels. Results of `restore` also get the
precision and recall of their subjects and objects, sentence by sentence.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from zarengine.japanese.metrics.cohesion import Counts
from zarengine.japanese.unsaid import Omission, UnsaidDocument

Row = Mapping[str, Any]
Tallies = dict[str, np.ndarray]
"""By group of labels, a row (right, predicted, gold) for each document."""
_FAR = 300  # characters since the entity was last named
# What counts as each person is part of the measure, so these lists do not follow the model's own.
_SAYS = {
    "I": {"私", "わたし", "わたくし", "あたし", "僕", "ぼく", "俺", "おれ", "わし", "自分", "余"},
    "we": {"私たち", "私達", "わたしたち", "私ども", "私共", "我々", "われわれ", "僕ら", "僕たち", "弊社", "当社"},
    "you": {"あなた", "貴方", "君", "きみ", "お前", "おまえ", "あんた", "お客様", "皆さん", "あなたたち"},
}
_PRONOUNS = {"彼", "彼女", "彼ら", "彼等", "これ", "それ", "あれ", *_SAYS["I"], *_SAYS["we"], *_SAYS["you"]}


def _new_tallies(documents: int) -> Tallies:
    return defaultdict(lambda: np.zeros((documents, 3), np.int64))


def count_found(documents: Sequence[UnsaidDocument], rows: Sequence[Row]) -> Tallies:
    """Count the needed labels that results of `resolve` answer rightly. Each counts as predicted, so F1 is a share."""
    tallies = _new_tallies(len(documents))
    for number, (document, row) in enumerate(zip(documents, rows, strict=True)):
        for omission in document.omitted:
            if omission.is_needed:
                is_found = _is_found(omission, document, row)
                for name in filter(None, ("all", document.genre, omission.case, _reach(omission, document))):
                    tallies[name][number] += is_found, 1, 1
    return tallies


def count_written(documents: Sequence[UnsaidDocument], rows: Sequence[Row]) -> Tallies:
    """Count the insertions in results of `restore`. One that answers an optional label counts neither way."""
    tallies = _new_tallies(len(documents))
    for number, (document, row) in enumerate(zip(documents, rows, strict=True)):
        counts = Counts(gold=sum(omission.is_needed for omission in document.omitted))
        sentence_starts = [start for start, _ in document.sentences]
        waiting = list(document.omitted)
        for insertion in row.get("insertions") or []:
            sentence = bisect_right(sentence_starts, insertion["offset"]) - 1
            if insertion["case"] not in ("ga", "ga2", "o") or sentence in document.unsure:
                continue
            answered = [
                found for found in waiting if found.sentence == sentence and _writes(insertion, found, document)
            ]
            if answered:
                waiting.remove(answered[0])
            counts.right += bool(answered) and answered[0].is_needed
            counts.predicted += not answered or answered[0].is_needed
        for name in filter(None, ("all", document.genre)):
            tallies[name][number] += counts.right, counts.predicted, counts.gold
    return tallies


def _reach(omission: Omission, document: UnsaidDocument) -> str:
    """Return where a label's participant is to be found: quoted, person, near or far."""
    if omission.quoted_as:
        return "quoted"
    if omission.who not in document.entities:
        return "person"
    last_named = max(document.text.rfind(name, 0, omission.start) for name in document.entities[omission.who])
    return "far" if omission.start - last_named >= _FAR else "near"


def _cases(omission: Omission, document: UnsaidDocument) -> tuple[str, ...]:
    """Return our cases that may answer a label."""
    if omission.case == "ga":
        return "ga", "ga2"
    return ("o", "ga") if document.is_liking(omission) else ("o",)


def _names(words: str | None, names: Sequence[str]) -> bool:
    """Say whether some words are one of an entity's names, hold one, or are over a character of one."""
    ours = "".join((words or "").split())
    for name in ("".join(name.split()) for name in names):
        shorter, longer = sorted((ours, name), key=len)
        if shorter == longer or (len(shorter) > 1 and shorter in longer):
            return True
    return False


def _is_found(omission: Omission, document: UnsaidDocument, row: Row) -> bool:
    """Judge the predicate that overlaps a label most, among those with an argument in its case."""

    def overlap(predicate: Row) -> int:
        return min(predicate["end"], omission.end) - max(predicate["start"], omission.start)

    touching = [predicate for predicate in row.get("predicates") or [] if overlap(predicate) > 0]
    for predicate in sorted(touching, key=overlap, reverse=True):
        firsts: dict[str, Row] = {}
        for argument in predicate["arguments"]:
            if argument["case"] in _cases(omission, document):
                firsts.setdefault(argument["case"], argument)
        if not firsts:
            continue
        if names := document.entities.get(omission.who):
            return any(_names(_called(argument, row), names) for argument in firsts.values())
        is_addressee = omission.who == "you"
        return any(_is_addressee(argument, predicate) == is_addressee for argument in firsts.values())
    return False


def _called(argument: Row, row: Row) -> str | None:
    """Return an argument's words: for a referent its speaker, and for a pronoun the last other mention before it."""
    if argument.get("referent"):
        return argument.get("speaker")
    if argument["text"] not in _PRONOUNS:
        return argument["text"]
    chains = (cluster["mentions"] for cluster in row.get("clusters") or [])
    chain: list[Row] = next((found for found in chains if argument["end"] in (mention["end"] for mention in found)), [])
    earlier = [mention["text"] for mention in chain if mention["end"] < argument["end"]]
    return next((text for text in reversed(earlier) if text not in _PRONOUNS), None)


def _is_addressee(argument: Row, predicate: Row) -> bool | None:
    """Say whether an argument is the addressee of the predicate's speaker, that speaker, or (None) neither."""
    if argument.get("referent"):
        return {"author": False, "reader": True}.get(argument["referent"])
    if not any(argument["text"] in words for words in _SAYS.values()):
        return None
    is_other_voice = argument.get("speaker") != predicate.get("speaker")
    return (argument["text"] in _SAYS["you"]) != is_other_voice


def _writes(insertion: Row, omission: Omission, document: UnsaidDocument) -> bool:
    """Say whether an insertion is what a label asks for."""
    if insertion["case"] not in _cases(omission, document):
        return False
    words = insertion["text"].strip("（）")[:-1]  # without its particle
    person = omission.quoted_as or omission.who
    return words in _SAYS[person] if person in _SAYS else _names(words, document.entities.get(omission.who, []))

"""Chooses the omitted arguments to write, and puts each where a Japanese writer would."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from zarengine.japanese.participants import PRONOUNS
from zarengine.japanese.restoration.grammar import (
    CAUSATIVE,
    COPULA,
    INFLECTS,
    NOUN,
    PASSIVE,
    VERBAL,
    Grammar,
    read_grammar,
)
from zarengine.schema.relations import PARTICLES
from zarengine.schema.restore_options import RestoreOptions

Row = Mapping[str, Any]
_ORDER = {"ga2": 0, "ga": 1, "ni": 2, "o": 3}
_EMPTY_NOUNS = {"こと", "事", "もの", "の", "ため", "ところ", "よう", "ほう"}
_BY_VOICE = {PASSIVE: {"ga": "ni", "o": "ga"}, CAUSATIVE: {"ga": "ni"}, PASSIVE | CAUSATIVE: {}}


class Choice(NamedTuple):
    """An omitted argument that is to be written."""

    predicate: Row
    argument: Row
    case: str
    """On the surface."""
    words: str


def is_verbal(grammar: Grammar, predicate: Row) -> bool:
    """Say whether a predicate is a verb or an adjective, and not a noun, even one with a copula."""
    first, last = grammar.first(predicate["start"]), grammar.last(predicate["end"])
    if grammar.flags[last] & NOUN and not grammar.flags[last] & VERBAL:
        return False
    noun = next((at for at in range(first, last + 1) if grammar.flags[at] & (VERBAL | COPULA)), None)
    return noun is not None and bool(grammar.flags[noun] & VERBAL) and grammar.within(first, last, INFLECTS)


def is_supplied(grammar: Grammar, predicate: Row, mentions: Sequence[Row]) -> bool:
    """Say whether one of an entity's mentions is a topic of the predicate's own sentence."""
    own = grammar.first(predicate["start"])
    heads = (grammar.last(mention["end"]) for mention in mentions)
    return any(grammar.sentence_start(own) <= head < own and grammar.is_topic(head) for head in heads)


def _topics(row: Row, grammar: Grammar) -> dict[tuple[Any, int], list[Row]]:
    """Return the mentions that are topics, by their sentence and by what else refers to their entity."""
    topics: dict[tuple[Any, int], list[Row]] = defaultdict(list)
    for number, cluster in enumerate(row.get("clusters") or []):
        for mention in cluster["mentions"]:
            if grammar.is_topic(head := grammar.last(mention["end"])):
                for entity in (number, (cluster.get("referent"), cluster.get("speaker"))):
                    topics[entity, grammar.sentence_start(head)].append(mention)
    return topics


def _words(grammar: Grammar, predicate: Row, argument: Row, options: RestoreOptions) -> str:
    """Return what stands for an argument, or nothing where no words would help."""
    if argument.get("referent"):
        return {"author": options.author, "reader": options.reader}.get(argument["referent"], "")
    text = "".join(grammar.text[argument["start"] : argument["end"]].splitlines())
    if text in PRONOUNS and argument.get("speaker") != predicate.get("speaker"):
        return ""  # another speaker's "I" or "you" would mean someone else here
    return text if grammar.flags[grammar.last(argument["end"])] & NOUN and text not in _EMPTY_NOUNS else ""


def _is_there(grammar: Grammar, predicate: Row, argument: Row, phrase: str) -> bool:
    """Say whether the clause has the phrase already, or modifies the noun, which then follows in its sentence."""
    start = grammar.start[grammar.clause_start(grammar.first(predicate["start"]), ())]
    return (argument.get("start") or 0) > predicate["start"] or phrase in grammar.text[start : predicate["start"]]


def choose(row: Row, grammar: Grammar, options: RestoreOptions) -> Iterator[Choice]:
    """Yield the confident omitted arguments of verbs and adjectives that the sentence's topic does not supply."""
    topics = _topics(row, grammar)
    entities = {m["end"]: number for number, c in enumerate(row.get("clusters") or []) for m in c["mentions"]}
    for predicate in row["predicates"]:
        if not is_verbal(grammar, predicate):
            continue
        first, last = grammar.first(predicate["start"]), grammar.last(predicate["end"])
        voice = sum(kind for kind in (PASSIVE, CAUSATIVE) if options.base_cases and grammar.within(first, last, kind))
        for case in _ORDER:
            found = [argument for argument in predicate["arguments"] if argument["case"] == case]
            if not found or any(argument.get("kind") == "overt" for argument in found):
                continue
            best, surface = found[0], _BY_VOICE.get(voice, {}).get(case, case)
            entity = (best["referent"], best.get("speaker")) if best.get("referent") else entities.get(best["end"])
            mentions = [
                *topics.get((entity, grammar.sentence_start(first)), []),
                *([] if best.get("referent") else [best]),
            ]
            sure = [a for a in found if a.get("score") is None or a["score"] >= options.threshold]
            sure.sort(key=lambda argument: argument.get("start") or 0)
            words = "と".join(filter(None, (_words(grammar, predicate, argument, options) for argument in sure)))
            if (
                words
                and surface in options.cases
                and not is_supplied(grammar, predicate, mentions)
                and not _is_there(grammar, predicate, best, words + PARTICLES[surface])
            ):
                yield Choice(predicate, best, surface, words)


def find_places(row: Row, grammar: Grammar, choices: Sequence[Choice]) -> Iterator[int]:
    """Yield the word before which each choice goes: its clause's first, or the next after the cases before it."""

    def overt(predicate: Row) -> list[tuple[int, int]]:
        linked = (a for a in predicate["arguments"] if a.get("kind") == "overt" and a["end"] <= predicate["start"])
        return [(_ORDER[a["case"]], grammar.after_particles(grammar.last(a["end"]))) for a in linked]

    latest = {end - 1: predicate["start"] for predicate in row["predicates"] for _, end in overt(predicate)}
    owners: dict[int, Row] = {}
    for predicate, _, case, _ in choices:
        first, own = grammar.first(predicate["start"]), overt(predicate)
        nearby = range(grammar.sentence_start(first), first)
        foreign = {at for at in nearby if latest.get(at, 0) > predicate["start"]} - {end - 1 for _, end in own}
        place = max([grammar.clause_start(first, foreign), *(end for rank, end in own if rank < _ORDER[case])])
        # A clause inside this one begins here too, and has its own insertion, so this one follows that clause.
        while (inner := owners.get(place, predicate)) is not predicate and place < grammar.phrase_start(first):
            at = grammar.last(inner["end"])
            while at + 1 < first and grammar.after_particles(at) == at + 1:
                at += 1
            place = max(place + 1, grammar.after_particles(at))
        owners[place := min(place, grammar.phrase_start(first))] = predicate
        yield place


def restore_rows(rows: Sequence[Row], options: RestoreOptions) -> Iterator[tuple[str | None, list[dict[str, Any]]]]:
    """Yield each row's restored text and its insertions."""
    for row, grammar in zip(rows, read_grammar(rows), strict=True):
        choices = list(choose(row, grammar, options)) if grammar.flags else []
        if not choices:
            yield row["text"], []
            continue
        pieces, insertions, done, added = [], [], 0, 0
        for place, choice in sorted(
            zip(find_places(row, grammar, choices), choices, strict=True),
            key=lambda pair: (pair[0], _ORDER[pair[1].case]),
        ):
            offset, text = (
                grammar.start[place],
                options.brackets[:1] + choice.words + PARTICLES[choice.case] + options.brackets[1:],
            )
            pieces += [row["text"][done:offset], text]
            found = {"offset": offset, "start": offset + added, "end": offset + added + len(text), "text": text}
            insertions.append(found | {"case": choice.case, "score": choice.argument.get("score")})
            done, added = offset, added + len(text)
        yield "".join([*pieces, row["text"][done:]]), insertions

"""Chooses the participants that a Japanese sentence needs written: each once, and none that it mentions."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from zarengine.japanese.restoration import grammar as words
from zarengine.japanese.restoration.antecedents import PERSON_WORDS, Antecedents, person_of, same_name
from zarengine.japanese.restoration.clauses import SUBJECTS, Clause, Clauses, Ending
from zarengine.japanese.restoration.grammar import Grammar
from zarengine.japanese.restoration.utterances import Utterance, Utterances
from zarengine.schema.edits import Omission
from zarengine.schema.relations import PARTICLES
from zarengine.schema.restore_options import RestoreOptions

Row = Mapping[str, Any]
_ORDER = ("は", "が", "に", "を")
_BY_VOICE = {words.PASSIVE: {"ga": "ni", "o": "ga"}, words.CAUSATIVE: {"ga": "ni"}}
"""The surface case of each case of the active form."""
_BY_REFERENT = {"author": "I", "reader": "you"}
_TURNED = {"I": "you", "we": "you", "you": "I"}
_PERSON_BY_MOOD = {
    "I": re.compile(
        r"(?:[えけげせてねべめれ]ば|たら|ても)(?:いい|よい|良い|よろしい)[ぁ-ゖ]*か"  # asks for leave or advice
        r"|^[おご][一-鿿]{1,2}[ぁ-ゖ]?(?:し(?:ま|て|た)|いたし|致し|申し上げ)"  # is humble
    ),
    "we": re.compile(r"(?<!でき|出来|あり|なり|ざい)ましょう(?!か)"),
    "you": re.compile(r"(?:ください|下さい|なさい)(?!ま[すし])"),
}
"""Endings that leave no doubt about who is to act."""
_CONJUNCT_SHARE = 0.75  # of the best answer's score, which a noun that is coordinated with it must have
_THINKS = re.compile("思|おも|考え|存じ")
_SOUNDS_FINISHED = re.compile(r"[。．.！？!?][」』）)\s]*$")


@dataclass
class _Gap:
    """One case of one predicate that its clause does not fill."""

    clause: Clause
    case: str
    """On the surface."""
    argument: Row
    person: str | None
    name: str
    """The words for it, if it is no person."""


class Omissions:
    """Finds what to write into one document."""

    def __init__(self, row: Row, grammar: Grammar, antecedents: Antecedents, options: RestoreOptions) -> None:
        self._grammar = grammar
        self._antecedents = antecedents
        self._options = options
        self._utterances = Utterances(grammar)
        self._by_utterance: dict[Utterance, list[tuple[int, Row]]] = defaultdict(list)
        for number, predicate in enumerate(row["predicates"]):
            self._by_utterance[self._utterances.at(predicate["start"])].append((number, predicate))

    def __iter__(self) -> Iterator[Omission]:
        """Yield what is to be written. Where several go in one place, they come in their order."""
        for utterance, predicates in self._by_utterance.items():
            is_title = utterance.inside is not None and not utterance.inside.is_speech
            if not is_title and any(self._may_be_written(predicate) for _, predicate in predicates):
                found = self._in_utterance(Clauses(self._grammar, self._utterances, utterance, predicates))
                yield from sorted(found, key=lambda omission: _ORDER.index(omission.particle))

    def _may_be_written(self, predicate: Row) -> bool:
        return any(found["kind"] != "overt" and self._options.is_sure(found) for found in predicate["arguments"])

    def _in_utterance(self, clauses: Clauses) -> list[Omission]:
        by_participant: dict[str, list[_Gap]] = defaultdict(list)
        for clause in clauses.all:
            for gap in self._gaps(clause, clauses.utterance):
                by_participant["I" if gap.person == "we" else gap.person or gap.name].append(gap)
        chosen: list[tuple[_Gap, list[_Gap]]] = []
        for gaps in by_participant.values():
            decisive = self._decisive(gaps, clauses)
            if decisive is None or self._is_mentioned(decisive, gaps, clauses):
                continue
            if not any(same_name(decisive.name, other.name) for other, _ in chosen):
                chosen.append((decisive, gaps))
        if sum(gap.clause.ending is Ending.MAIN and gap.case in SUBJECTS for gap, _ in chosen) > 1:
            # In 来ると思う the topic is the one who comes, and the thinker can go unsaid.
            chosen = [(gap, gaps) for gap, gaps in chosen if not _THINKS.match(gap.clause.predicate["text"])]
        omissions: list[Omission] = []
        for gap, gaps in sorted(chosen, key=lambda pair: (-pair[0].clause.first, pair[0].case != "ga2")):
            omission = self._omission(gap, gaps, clauses, omissions)
            if omission.words and not _is_taken(omission.offset, omission.particle, omissions):
                omissions.append(omission)
        return omissions

    def _gaps(self, clause: Clause, utterance: Utterance) -> Iterator[_Gap]:
        by_case: dict[str, list[Row]] = defaultdict(list)
        for argument in clause.predicate["arguments"]:
            by_case[argument["case"]].append(argument)
        for case, arguments in by_case.items():
            if any(argument["kind"] == "overt" for argument in arguments):
                continue
            best = arguments[0]
            person = self._person(best, clause, utterance)
            name = "" if person or best["referent"] else self._names(arguments)
            if person or name:
                yield _Gap(clause, self._surface_case(case, clause), best, person, name)

    def _names(self, arguments: Sequence[Row]) -> str:
        """Return the words for the best argument of a case, with the nouns that are coordinated with it."""
        least = _CONJUNCT_SHARE * (arguments[0]["score"] or 0)
        others = [found for found in arguments[1:] if not found["referent"] and (found["score"] or 1) >= least]
        in_order = sorted([arguments[0], *others], key=lambda argument: argument["start"])
        return "と".join(filter(None, dict.fromkeys(self._antecedents.name(argument) for argument in in_order)))

    def _surface_case(self, case: str, clause: Clause) -> str:
        if not self._options.base_cases:
            return case
        voice = sum(kind for kind in _BY_VOICE if self._grammar.has(clause.first, clause.last, kind))
        return _BY_VOICE.get(voice, {}).get(case, case)

    def _person(self, argument: Row, clause: Clause, utterance: Utterance) -> str | None:
        """Return I, we or you, as the one who utters the clause would call an argument, or None for anyone else."""
        person = argument.get("person") or _BY_REFERENT.get(argument["referent"])
        if not person and not argument["referent"]:
            # 当社 is no "we" where results know it for a shrine's name.
            person = None if argument.get("entity") else person_of(argument["text"])
            if person and argument.get("speaker") != clause.predicate.get("speaker"):
                person = _TURNED[person]
            if utterance.inside is None and self._utterances.is_quoted(argument["start"]):
                person = None  # it is the word of someone who is quoted
            if not person and self._is_quoted_speaker(argument, utterance):
                person = "I"
        if person and argument["case"] == "ga":
            ending = self._grammar.spelling(clause.first, clause.end)
            for meant, mood in _PERSON_BY_MOOD.items():
                if mood.search(ending):
                    return meant
        return person

    def _is_quoted_speaker(self, argument: Row, utterance: Utterance) -> bool:
        """Say whether an argument in a quotation is its speaker: the subject of と言った, or of what came before."""
        quotation = utterance.inside
        if quotation is None or quotation.open < argument["start"] < quotation.close:
            return False
        narration = self._utterances.at(min(quotation.close + 1, self._grammar.sentence(quotation.close)[1] - 1))
        if narration.inside == quotation:  # the quotation is a sentence of its own
            narration = self._utterances.at(max(quotation.open - 1, 0))
        if narration.inside is not None or narration not in self._by_utterance:
            return False
        _, quoting = self._by_utterance[narration][-1]
        subjects = (found for found in quoting["arguments"] if found["case"] == "ga" and not found["referent"])
        name = self._antecedents.name(argument)
        return any(same_name(name, self._antecedents.name(subject)) for subject in subjects)

    def _decisive(self, gaps: Sequence[_Gap], clauses: Clauses) -> _Gap | None:
        """Return the gap for which a participant is written, if it is."""
        options = self._options
        wanted = [gap for gap in gaps if options.wants(gap.case) and not gap.clause.is_set_phrase]
        rated = [gap for gap in wanted if gap.argument.get("needed") is not None]
        if not rated:
            rated = [gap for gap in wanted if self._is_worth_writing(gap, clauses)]
        sure = [gap for gap in rated if options.is_sure(gap.argument)]
        return max(sure, key=lambda gap: (gap.case in SUBJECTS, gap.clause.first), default=None)

    def _is_worth_writing(self, gap: _Gap, clauses: Clauses) -> bool:
        """Stand in for `needed`, where results lack it. A score says that an answer is right, and not that it helps."""
        clause = gap.clause
        utterance = clauses.utterance
        if clause.is_grammatical:
            return False
        if gap.argument["score"] is None:  # a user gave it
            return True
        if gap.case == "ni" and gap.person:
            return False
        if utterance.inside is not None and not gap.person:
            return False  # whoever it is, the one who is quoted would seldom use the narrator's name for them
        if gap.case not in SUBJECTS:
            return clause.is_verbal
        if clauses.continues_topic(clause):
            return False
        if clause.is_verbal:
            return self._grammar.has(clause.first, clause.end, words.VERB) or clauses.has_topic(clause)
        is_sentence = _SOUNDS_FINISHED.search(self._grammar.text, utterance.start, utterance.end) is not None
        return clause.ending is Ending.MAIN and is_sentence

    def _is_mentioned(self, decisive: _Gap, gaps: Sequence[_Gap], clauses: Clauses) -> bool:
        start, end = self._utterances.passage(decisive.clause.predicate["start"])
        start = min(start, clauses.utterance.start)  # narration goes on across what it quotes
        if not decisive.person:
            arguments = (found for clause in clauses.all for found in clause.predicate["arguments"])
            subjects = (found["text"] for found in arguments if found["kind"] == "overt" and found["case"] == "ga")
            if any(decisive.name.endswith(subject) and len(subject) > 1 for subject in subjects):
                return True
            is_mentioned = self._antecedents.is_mentioned
            return any(is_mentioned(gap.argument, gap.name, start, end, gap.clause.predicate) for gap in gaps)
        if any(not gap.argument["referent"] and start < gap.argument["end"] <= end for gap in gaps):
            return True
        own = self._utterances.brackets_at(decisive.clause.predicate["start"])
        persons = ("you",) if decisive.person == "you" else ("I", "we")
        found = (word for person in persons for word in PERSON_WORDS[person].finditer(self._grammar.text, start, end))
        return any(self._utterances.brackets_at(word.start()) == own for word in found)

    def _omission(self, gap: _Gap, gaps: Sequence[_Gap], clauses: Clauses, others: Sequence[Omission]) -> Omission:
        """Give a participant its words, its particle and its place."""
        clause = gap.clause
        particle = PARTICLES[gap.case]
        if gap.case in SUBJECTS:
            sharing = [other.clause for other in gaps if other.case in SUBJECTS and other.clause.first <= clause.first]
            is_topic = clauses.has_topic(clause) and not (gap.case == "ga" and clause.has_overt(["ga2"]))
            word = clauses.subject_place(sharing, is_topic)
            if is_topic and _is_taken(self._grammar.start[word], "は", others):
                is_topic = False
                word = clauses.subject_place(sharing, is_topic)
            particle = "は" if is_topic else "が"
        else:
            word = clauses.object_place(clause)
        case = gap.case if gap.case in self._options.cases else "ga"
        written = self._options.word_for(gap.person) if gap.person else gap.name
        return Omission(self._grammar.start[word], written, particle, case, clause.number, gap.argument)


def _is_taken(offset: int, particle: str, omissions: Sequence[Omission]) -> bool:
    """Say whether a place has been given a phrase with this particle. Two in a row would not be Japanese."""
    return any(other.offset == offset and other.particle == particle for other in omissions)

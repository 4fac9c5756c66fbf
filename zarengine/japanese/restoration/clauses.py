"""The clauses of an utterance, and the place in it for a word that was left out.

Results say where a predicate's clause starts and what it depends on. Where they do not, as in those of older releases,
parts of speech stand in.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from zarengine.japanese.restoration import grammar as words
from zarengine.japanese.restoration.grammar import Grammar
from zarengine.japanese.restoration.utterances import Utterance, Utterances

Row = Mapping[str, Any]
SUBJECTS = ("ga2", "ga")

SET_PHRASE = re.compile(
    r"(?:よろしく|宜しく)?(?:お願い|おねがい)(?:いた|致|申し上げ)?し?ま|よろしく|宜しく|申し?訳(?:ござ|あり|な)"
    r"|す[みい]ません|ごめん|ありがと|有り?難|おめでと|かしこまり|恐れ入り|恐縮|お[待ま]たせ|お疲れ|おつかれ|ご苦労"
    r"|お世話(?:にな|様)|お邪魔し|失礼(?:いた|致)?しま|(?:承知|了解)(?:いた|致)?(?:しま|で)|お[は早]よう|おやすみ|ご?ちそうさま"
    r"|初めまして|はじめまして|どういたしまして|いらっしゃいませ|お久しぶり|ご無沙汰|さようで|左様で|お気をつけ|お手数"
    r"|(?<![^\s、。「！!])(?:[分わ]かりました|いただきます|そう(?:です|なん|だ|でし|か)|なるほど|はい(?![ぁ-ゖ])|いいえ|本当(?:です|に?[？?]))"
    r"|で[い言]えば|かと思えば|(?:いま|今)(?:から)?(?:思えば|考え(?:ると|れば))|考えてみ(?:ると|れば)"
    r"|ご(?:利用|連絡|来店|質問|回答)(?:いただき|頂き)(?:まして)?、?(?:誠に)?ありがと"
)
"""Greetings, thanks, apologies and turns of phrase, which have no participants to speak of."""
_PARTICLE_VERB = re.compile(
    r"に(?:つい|つき|おい|於|おけ|よ[っりるれ]|とっ|対[しす]|関[しす]|わた[っりる]|向け|当た[っり]|あた[っり]て|際し|伴|基づ|応じ)"
    r"|と(?:して|すれば|いえ[ばど]|言えば|共に|ともに)|を(?:通じ|通して|はじめ|始め、|めぐ[っりる]|巡[っりる]|もって)"
)
"""Verbs that only make a particle of several words, as in について."""
_WRAPPER = re.compile(
    r"(?:[のん]|こと|事|もの|わけ|訳|はず|筈|つもり|予定|模様|よう|そう|次第|ところ|見込み|方針|みたい|らしい|気が|必要が"
    r"|(?:かな|か)?(?:と|って)[はも]?(?:思|おも|考え|感じ|存じ|いう|いわ|云|言われ|され|伝え?[わら]|見られ|みられ|のこと))"
    r"[ぁ-ゖー、…]*+(?:出来|有|無|思)?[ぁ-ゖー]*+[^\w]*+"
)
"""What may follow the predicate that a sentence is really about, as 予定だ follows 建てる."""
_TIME = re.compile(
    r"(?:[年月日時分春夏秋冬朝昼夜晩頃歳後際期代]|ごろ|ころ|のち|今)[）)]?(?:に|には|は|から|より|まで)?$"
)
_OPENING = re.compile(
    r"によ(?:ると|れば)$|^(?:あと|また|なお|ただ|でも|では|じゃあ?|実は|ちなみに|だから|だが|それで[はも]?|そこで|一方|そのため|ところが)$"
)
_LIST_MARKER = re.compile(
    r"[(（]?\d{1,3}[.．)）](?!\d)|[①-⑳]|[^\s、。：:「]{1,12}[：:](?!\d|//)|【[^】]{1,30}】|@\S{1,20}\s"
)
_FINAL_ASIDE = re.compile(r"[（(](?:[^（）()]|[（(][^（）()]*+[）)])*+[）)]。?$")
_IN_IDIOMS = frozenset("気目手耳口腹身足頭顔胸心首腰肩鼻息骨歯舌虫")
"""Nouns that make one verb with what follows, as in 気がつく."""


class Ending(Enum):
    """How a clause is joined to its sentence."""

    MAIN = auto()
    PARALLEL = auto()
    """By が, けど, し or only a comma, which leave it a topic of its own."""
    LINKED = auto()
    """By て or the bare continuative form, after which the subject mostly stays."""
    ADVERBIAL = auto()
    """By ので, たら and their like."""
    EMBEDDED = auto()
    """It modifies a noun, is quoted, or is a noun itself."""


@dataclass
class Clause:
    """A predicate of the results, with its words."""

    number: int
    predicate: Row
    first: int
    last: int
    """The predicate's own words are `first` to `last`."""
    end: int
    """The last word of its phrase."""
    ending: Ending
    is_verbal: bool
    is_set_phrase: bool
    is_grammatical: bool
    """Whether it is only an auxiliary, part of a particle, or a set phrase."""

    def has_overt(self, cases: Collection[str]) -> bool:
        """Say whether its sentence gives it an argument in one of some cases."""
        return any(found["kind"] == "overt" and found["case"] in cases for found in self.predicate["arguments"])


class Clauses:
    """The clauses of one utterance, in order."""

    def __init__(
        self, grammar: Grammar, utterances: Utterances, utterance: Utterance, predicates: Sequence[tuple[int, Row]]
    ) -> None:
        self.grammar = grammar
        self.utterance = utterance
        self._utterances = utterances
        self._first = grammar.first(utterance.start)
        aside = _FINAL_ASIDE.search(grammar.text, utterance.start + 1, utterance.end)
        self._end = aside.start() if aside else utterance.end
        self._last = grammar.last(self._end)
        self._set_phrases = [
            found.span() for found in SET_PHRASE.finditer(grammar.text, utterance.start, utterance.end)
        ]
        self._has_dependencies = any(predicate.get("clause_start") is not None for _, predicate in predicates)
        self.all = [self._clause(number, predicate) for number, predicate in predicates]

    def has_topic(self, clause: Clause) -> bool:
        """Say whether a clause's subject is a topic of the sentence, and so takes は."""
        if clause.ending is not Ending.LINKED:
            return clause.ending in (Ending.MAIN, Ending.PARALLEL)
        # It does in 京都を追われ、幕府が滅んだ, unless the sentence has a topic of its own.
        main = self.all[-1]
        if clause is main:
            return True
        if not self.grammar.flags[clause.end] & words.COMMA:
            return not any(found["case"] in SUBJECTS for found in main.predicate["arguments"])
        is_coordinate = main.ending is Ending.MAIN and self._has_dependencies and self._is_under(clause, main)
        return is_coordinate and not self._has_marked_topic(main)

    def continues_topic(self, clause: Clause) -> bool:
        """Say whether a clause goes on from one whose subject is marked by は, as in たぬきはとび出して、かけつけた."""
        earlier = [other for other in self.all if other.first < clause.first and other.ending is not Ending.EMBEDDED]
        return bool(earlier) and earlier[-1].ending is Ending.LINKED and self._has_marked_topic(earlier[-1])

    def subject_place(self, sharing: Sequence[Clause], is_topic: bool) -> int:
        """Return the word before which the subject of some clauses goes: the sentence's front, for its topic."""
        target = sharing[-1]
        start = self._first if is_topic else self._clause_start(target)
        firsts = (clause.first for clause in sharing if clause.first >= start and not clause.is_grammatical)
        limit = next(firsts, target.first)
        for clause in self.all:
            has_other_subject = clause.has_overt(SUBJECTS) or clause.ending is Ending.PARALLEL
            if start <= clause.first and clause.end < limit and self._is_under(clause, target):
                if not has_other_subject and not clause.is_grammatical:
                    break
                if not clause.is_grammatical:
                    start = clause.end + 1
        if is_topic:
            start = max((at + 1 for at in range(start + 1, limit) if self._ends_statement(at)), default=start)
        return self._after_opening(start, limit)

    def object_place(self, target: Clause) -> int:
        """Return the word before which a clause's object goes: its first, or the next after its subject."""
        start = self._clause_start(target)
        for clause in self.all:
            if start <= clause.first and clause.end < target.first and self._is_under(clause, target):
                start = start if clause.is_grammatical else clause.end + 1
        for argument in target.predicate["arguments"]:
            if argument["case"] in SUBJECTS and not argument["referent"] and argument["text"] not in _IN_IDIOMS:
                after = self.grammar.phrase_end(self.grammar.last(argument["end"]), self._last) + 1
                if start < after <= target.first and self._is_own(after - 1):
                    start = after
        return self._after_opening(start, target.first)

    def _has_marked_topic(self, clause: Clause) -> bool:
        """Say whether a clause's subject stands in its sentence, marked by は."""
        subjects = (found for found in clause.predicate["arguments"] if found["case"] == "ga")
        ends = (found["end"] for found in subjects if found["kind"] in ("overt", "intra"))
        return any(self.grammar.text.startswith("は", end) for end in ends)

    def _clause(self, number: int, predicate: Row) -> Clause:
        grammar = self.grammar
        first = grammar.first(predicate["start"])
        last = grammar.last(predicate["end"])
        end = grammar.phrase_end(last, self._last)
        is_verbal = grammar.has(first, end, words.VERB | words.ADJECTIVE) and grammar.has(first, end, words.INFLECTS)
        is_set_phrase = any(low < predicate["end"] and predicate["start"] < high for low, high in self._set_phrases)
        is_grammatical = (
            is_set_phrase
            or (first > self._first and _PARTICLE_VERB.match(grammar.text, grammar.start[first - 1]) is not None)
            or (bool(grammar.flags[first] & words.INFLECTS) and first > self._first and not grammar.opens_phrase(first))
        )
        ending = self._ending(first, end)
        return Clause(number, predicate, first, last, end, ending, is_verbal, is_set_phrase, is_grammatical)

    def _ending(self, first: int, end: int) -> Ending:
        grammar = self.grammar
        if end >= self._last:
            return Ending.MAIN
        if not grammar.has(first, end, words.INFLECTS):
            is_clipped_verb = grammar.flags[end] & words.COMMA and grammar.flags[end - 1] & words.ACTION_NOUN
            return Ending.LINKED if is_clipped_verb else Ending.EMBEDDED
        # A wrapper may start among the particles of the predicate's own phrase.
        for at in range(end + 1, first, -1):
            if _WRAPPER.fullmatch(grammar.text, grammar.start[at], self._end):
                return Ending.MAIN
        has_comma = bool(grammar.flags[end] & words.COMMA)
        final = end
        while final > first and grammar.flags[final] & words.SYMBOL:
            final -= 1
        flags = grammar.flags[final]
        spelling = grammar.spelling(final, final)
        if flags & words.CONCLUDES and final < end and spelling != "か":
            return Ending.PARALLEL
        if flags & words.JOINS and spelling.startswith(("が", "け", "し")):
            return Ending.PARALLEL
        if grammar.text.endswith(("ので", "のに", "んで", "てから", "ても"), 0, grammar.end[final]):
            return Ending.ADVERBIAL
        if flags & words.JOINS:
            return Ending.LINKED if spelling in ("て", "で", "ながら", "つつ") else Ending.ADVERBIAL
        if flags & words.CONDITIONAL:
            return Ending.ADVERBIAL
        if flags & words.CONTINUATIVE and (has_comma or flags & words.VERB):
            return Ending.LINKED
        return Ending.EMBEDDED

    def _ends_statement(self, at: int) -> bool:
        """Say whether a word is a comma that could as well be a full stop, as in 聞いたぞ、 or 高いが、."""
        flags = self.grammar.flags
        if not flags[at] & words.COMMA or not self._is_own(at):
            return False
        spelling = self.grammar.spelling(at - 1, at - 1)
        if flags[at - 1] & words.JOINS:
            return spelling.startswith(("が", "け"))
        return bool(flags[at - 1] & words.CONCLUDES) and spelling != "か" and not flags[at + 1] & words.PARTICLE

    def _is_own(self, word: int) -> bool:
        """Say whether a word is of this utterance, and not in brackets within it."""
        return self._utterances.brackets_at(self.grammar.start[word]) == self.utterance.inside

    def _is_under(self, clause: Clause, target: Clause) -> bool:
        """Say whether a clause leads up to a later one, and is not inside a noun phrase or a quotation between them."""
        if clause.ending in (Ending.MAIN, Ending.EMBEDDED):
            return False
        if not self._has_dependencies:
            return clause.ending is not Ending.LINKED or bool(self.grammar.flags[clause.end] & words.COMMA)
        head = clause.predicate.get("head")
        if head is None or head >= target.predicate["start"]:
            return True
        parents = (other for other in self.all if other.predicate["start"] <= head < other.predicate["end"])
        parent = next(parents, None)
        return parent is not None and parent.first > clause.first and self._is_under(parent, target)

    def _clause_start(self, clause: Clause) -> int:
        """Return the first word of a clause."""
        grammar = self.grammar
        own = grammar.phrase_start(clause.first, self._first)
        given = clause.predicate.get("clause_start")
        if given is not None:
            start = min(max(grammar.first(given), self._first), own)
            while start < own and not self._is_own(start) and not self._is_own(max(start - 1, 0)):
                start += 1
            return grammar.phrase_start(start, self._first)
        ends = {other.end for other in self.all if other.ending is not Ending.EMBEDDED and not other.is_grammatical}
        ends |= self._phrases_of_later_clauses(clause)
        start = own
        for at in range(own - 1, self._first - 1, -1):
            if self._is_own(at) and (at in ends or self._parts_clauses(at)):
                break
            if grammar.opens_phrase(at) and (self._is_own(at) or at == self._first or self._is_own(at - 1)):
                start = at
        return start

    def _phrases_of_later_clauses(self, clause: Clause) -> set[int]:
        """Return the last words of the phrases before a clause that are arguments of a predicate after it."""

        def ends(owner: Clause) -> set[int]:
            overt = (found for found in owner.predicate["arguments"] if found["kind"] == "overt")
            return {self.grammar.phrase_end(self.grammar.last(found["end"]), self._last) for found in overt}

        return set().union(*(ends(other) for other in self.all if other.first > clause.first)) - ends(clause)

    def _parts_clauses(self, at: int) -> bool:
        """Say whether a word ends a topic, or is a comma that is in no list and no number."""
        flags = self.grammar.flags
        if flags[at] & words.COMMA:
            return not (flags[at - 1] & (words.NOUN | words.TIME) == words.NOUN and flags[at + 1] & words.NOUN)
        is_topic = flags[at] & words.TOPIC and self.grammar.text[self.grammar.start[at]] == "は"
        return bool(is_topic or flags[at] & words.JOINS) and self.grammar.opens_phrase(at + 1)

    def _after_opening(self, start: int, limit: int) -> int:
        """Return the first word from `start` on that is past a clause's opening, such as しかし、 or 1840年、."""
        grammar = self.grammar
        limit = max(grammar.phrase_start(limit, self._first), start)
        marker = _LIST_MARKER.match(grammar.text, grammar.start[self._first], grammar.start[limit])
        if marker:
            start = max(start, grammar.first(marker.end()))
        while start < limit:
            following = self._opening_end(start, limit)
            if following is None:
                break
            start = following
        return min(start, limit)

    def _opening_end(self, start: int, limit: int) -> int | None:
        """Return the word after the symbol, quotation, conjunction or date that starts at a word, if one does."""
        grammar = self.grammar
        flags = grammar.flags
        brackets = self._utterances.brackets_at(grammar.start[start])
        if brackets is not None and brackets != self.utterance.inside:
            follows_quotation = brackets.is_speech or brackets.open < grammar.start[start]
            return grammar.phrase_end(grammar.first(brackets.close), limit - 1) + 1 if follows_quotation else None
        if not flags[start] & words.STARTS:
            return start + 1
        commas = (at for at in range(start + 1, limit) if flags[at] & words.COMMA and self._is_own(at))
        comma = next(commas, None)
        if comma is not None and self._is_opening(start, comma - 1):
            return comma + 1
        end = grammar.phrase_end(start, limit)
        spelling = grammar.spelling(start, end)
        is_conjunction = (flags[start] & words.LEADS or _OPENING.search(spelling)) and spelling not in ("で", "ただ")
        return end + 1 if end < limit and is_conjunction else None

    def _is_opening(self, first: int, last: int) -> bool:
        """Say whether the words before a comma only set the scene."""
        grammar = self.grammar
        inside = [clause for clause in self.all if first <= clause.first <= last]
        if inside and all(clause.is_grammatical for clause in inside) and inside[-1].end > last:
            return True
        if any(clause.is_verbal for clause in inside):
            return False
        spelling = grammar.spelling(first, last)
        is_adverb = grammar.flags[last] & (words.LEADS | words.ADVERB | words.TIME)
        return bool(is_adverb or _TIME.search(spelling) or _OPENING.search(spelling) or SET_PHRASE.match(spelling))

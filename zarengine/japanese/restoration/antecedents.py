"""Who or what an argument stands for, and whether a passage mentions them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from typing import Any

from zarengine.japanese.restoration import grammar as words
from zarengine.japanese.restoration.grammar import Grammar
from zarengine.text.markup.prose import visible

Row = Mapping[str, Any]

_PLURAL = "(?:たち|達|ら|等|ども|共)"
_I = "(?:私(?![立鉄的服財])|わたし|わたくし|あたし|僕|ぼく|俺|(?:おれ|わし|自分)(?=[はがも]|たち|ら|$))"
PERSON_WORDS = {
    "we": re.compile(f"{_I}{_PLURAL}|我々|われわれ|我ら|弊社|当社|当店|当館|我が[社家]"),
    "I": re.compile(_I),
    "you": re.compile(
        "あなた|貴方|貴女|あんた|(?<![一-鿿ァ-ヶ])君(?![主臨子])|きみ(?=[はがもの]|$)|お前|おまえ|お客様|皆さん|みなさん|皆様"
    ),
}
"""The words by which a speaker means themselves or their addressee."""
_POINTS = re.compile(
    "彼[女らた等氏]?ち?|かれら?|かの女|[こそあど](?:れら?|こ|ちら|っち|いつ)|同[一-鿿]|両[者人氏]|本人|自[分身ら]"
)
_EMPTY_NOUNS = {
    *("こと", "事", "もの", "物", "の", "ため", "ところ", "所", "よう", "ほう", "方", "感じ", "とき", "時", "中", "的"),
    *("何", "誰", "なに", "だれ", "やつ", "わけ", "はず", "他", "ほか", "人", "者", "一", "気", "点", "さん", "たち"),
}
_MENTIONS_TRIED = 50  # of a cluster, which bounds the time on a chain of any length
_SPACE_IN_JAPANESE = re.compile(r"(?<=[^\x00-\x7f]) | (?=[^\x00-\x7f])")


def person_of(text: str) -> str | None:
    """Return I, we or you for a word that means one of those."""
    return next((person for person, pattern in PERSON_WORDS.items() if pattern.fullmatch(text)), None)


def same_name(one: str, other: str) -> bool:
    """Say whether two names are one, or one is short for the other."""
    short, long = sorted((one, other), key=len)
    return bool(short) and (short == long or (len(short) > 1 and short in long))


def tidy(name: str) -> str:
    """Return a name on one line, with no markup and no space between Japanese words."""
    return _SPACE_IN_JAPANESE.sub("", visible(name))


def tells_who(name: str) -> bool:
    """Say whether a reader who sees only these words knows more than that there is someone or something."""
    is_label = len(name) <= 1 and name.isascii()  # as for speakers A and B
    return not is_label and name not in _EMPTY_NOUNS and not _POINTS.fullmatch(name) and not person_of(name)


class Antecedents:
    """The clusters of one document."""

    def __init__(self, row: Row, grammar: Grammar) -> None:
        self._grammar = grammar
        self._clusters = row.get("clusters") or []
        self._ends = [sorted(mention["end"] for mention in cluster["mentions"]) for cluster in self._clusters]
        self._cluster_at = {end: number for number, ends in enumerate(self._ends) for end in ends}
        self._mentions = {mention["end"]: mention for cluster in self._clusters for mention in cluster["mentions"]}
        self._names: dict[int, str] = {}

    def name(self, span: Row) -> str:
        """Return the words for an argument or a mention, or nothing where none would tell a reader who is meant."""
        if span.get("entity"):
            name = tidy(span["entity"])
            return name if tells_who(name) else ""
        end = span["end"]
        if end not in self._names:
            self._names[end] = self._find_name(span["start"], end)
        return self._names[end]

    def is_mentioned(self, argument: Row, name: str, start: int, end: int, predicate: Row) -> bool:
        """Say whether the text `start:end` has an argument, its name, or another mention of its cluster.

        In 近衛基通の養母。 the predicate is such a mention, and does not count. None counts where `needed` is given.
        """
        own_end = argument["end"]
        if start < own_end <= end:
            return True
        if own_end in self._cluster_at and argument.get("needed") is None:
            ends = self._ends[self._cluster_at[own_end]]
            inside = ends[bisect_right(ends, start) : bisect_right(ends, end)]
            if any(not predicate["start"] < other <= predicate["end"] for other in inside):
                return True
        passage = self._grammar.prose.words(start, end).replace(" ", "")
        own = self._noun(argument["start"], own_end)
        return name.replace(" ", "") in passage or (len(own) > 1 and tells_who(own) and own in passage)

    def link_score(self, end: int) -> float | None:
        """Return the score that links the mention which ends at an offset to its cluster."""
        return self._mentions[end]["score"] if end in self._mentions else None

    def linked_name(self, end: int, least: float) -> str:
        """Return the name for the mention that ends at an offset, if it has a link that is sure enough."""
        if end not in self._mentions or self._ends[self._cluster_at[end]][0] == end:
            return ""
        score = self.link_score(end)
        return self.name(self._mentions[end]) if score is None or score >= least else ""

    def parts(self, end: int) -> str:
        """Return the names of those whom a plural that ends at an offset stands for together, if results tell."""
        parts = self._clusters[self._cluster_at[end]].get("parts") if end in self._cluster_at else None
        names = [self.name(part) for part in parts or ()]
        return "と".join(names) if all(names) else ""

    def is_named(self, end: int, name: str, kinds: int) -> bool:
        """Say whether a name has a word with some flag, in the cluster of the mention that ends at an offset."""
        grammar = self._grammar
        for other in self._ends[self._cluster_at[end]][:_MENTIONS_TRIED] if name else ():
            start = self._mentions[other]["start"]
            if self._noun(start, other) in name and grammar.has(grammar.first(start), grammar.last(other), kinds):
                return True
        return False

    def _find_name(self, start: int, end: int) -> str:
        """Choose among a cluster's earlier mentions, for results that give it no name."""
        own = self._noun(start, end)
        if end not in self._cluster_at:
            return own if tells_who(own) else ""
        number = self._cluster_at[end]
        given = tidy(self._clusters[number].get("name") or "")
        if tells_who(given):
            return given
        ends = self._ends[number]
        at = bisect_left(ends, end)
        earlier = [*ends[max(at - _MENTIONS_TRIED, 1) : at][::-1], *ends[:1]]
        names = [own, *(self._noun(self._mentions[other]["start"], other) for other in earlier)]
        names = [name for name in names if tells_who(name)]
        return max((name for name in names if names[0] in name), key=len, default="")

    def _noun(self, start: int, end: int) -> str:
        """Return a span's words if it is a noun, with the family name that a space parts from a given name."""
        grammar = self._grammar
        last = grammar.last(end)
        if not grammar.flags[last] & words.NOUN:
            return ""
        first = grammar.first(start)
        follows_name = first > 0 and grammar.flags[first - 1] & words.PERSONAL_NAME
        if follows_name and grammar.text[grammar.end[first - 1] : start] in (" ", "　"):
            start = grammar.start[first - 1]
        return _SPACE_IN_JAPANESE.sub("", grammar.prose.words(start, end))

"""What restoring needs to know of a text's words. Results hold no syntax, so it is read off the parts of speech."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import count, pairwise
from typing import Any

import numpy as np

from zarengine.japanese.phrases import NOMINAL
from zarengine.text.analysis import analyse
from zarengine.text.tags import CONTENT, PLEASE, form, pos, word

_INFLECTS = pos("動詞", "形容詞", "助動詞", "接尾辞-動詞的", "接尾辞-形容詞的")
_FLAGS, _BITS = np.zeros(len(CONTENT), np.int32), count()


def _flag(table: np.ndarray) -> int:
    """Return a new bit, which is set for the context ids in a table."""
    _FLAGS[table] |= (bit := 1 << next(_BITS))
    return bit


VERBAL = _flag(
    pos("動詞", "形容詞", "形状詞-一般", "形状詞-タリ", "接尾辞-動詞的", "接尾辞-形容詞的", "接尾辞-形状詞的")
)
NOUN = _flag(NOMINAL)
COPULA = _flag(pos("助動詞") & word("だ", "です"))
ATTACHED = _flag(pos("助詞", "補助記号-括弧閉"))
TOPIC = _flag(pos("助詞-係助詞"))
COMMA = _flag(pos("補助記号-読点"))
OPENS = _flag(pos("補助記号-括弧開"))
CLOSES = _flag(pos("補助記号-括弧閉"))
LEADS = _flag(pos("接続詞", "感動詞"))
JOINS = _flag(pos("助詞-接続助詞"))
CONTINUATIVE = _flag(pos("動詞", "接尾辞-動詞的") & form("連用形") | _INFLECTS & form("仮定形"))
INFLECTS = _flag(_INFLECTS)
STARTS = _flag(CONTENT & ~pos("接尾辞") & ~PLEASE | pos("接頭辞", "補助記号-括弧開"))
NOMINALISER = _flag(pos("助詞-準体助詞"))
ADVERBIAL = _flag(
    pos("名詞-普通名詞-副詞可能", "接尾辞-名詞的-副詞可能", "名詞-普通名詞-助数詞可能", "名詞-普通名詞-サ変")
)
PASSIVE = _flag(pos("助動詞") & word("れる", "られる"))
CAUSATIVE = _flag(pos("助動詞") & word("せる", "させる"))
# Verbs that only make a particle of several words, as in について, and so end no clause.
_PARTICLE_VERBS = (
    "につい",
    "におい",
    "によっ",
    "により",
    "にとっ",
    "に対し",
    "に関し",
    "とし",
    "を通じ",
    "を通し",
    "にわたっ",
    "に向け",
)
_LIST_MARKER = re.compile(r"[(（]?\d{1,3}[.．)）](?!\d)\s*|[①-⑳]")


class Grammar:
    """The words of one text, numbered from 0, with offsets in that text."""

    def __init__(self, text: str, start: list[int], end: list[int], flags: list[int], firsts: list[int]) -> None:
        self.text, self.start, self.end, self.flags, self._firsts = text, start, end, flags, firsts

    def first(self, offset: int) -> int:
        """Return the word in which a span that starts here starts."""
        return min(bisect_right(self.end, offset), len(self.end) - 1)

    def last(self, offset: int) -> int:
        """Return the word in which a span that ends here ends."""
        return max(bisect_left(self.start, offset) - 1, 0)

    def sentence_start(self, at: int) -> int:
        """Return the first word of a word's sentence."""
        return self._firsts[bisect_right(self._firsts, at) - 1]

    def within(self, first: int, last: int, kinds: int) -> bool:
        """Say whether any of some words is of one of these kinds."""
        return any(flags & kinds for flags in self.flags[first : last + 1])

    def after_particles(self, at: int) -> int:
        """Return the word after a phrase's head, its particles and its comma."""
        at += 1
        while at < len(self.flags) and self.flags[at] & (ATTACHED | COMMA):
            at += 1
        return at

    def is_topic(self, at: int) -> bool:
        """Say whether the phrase with this head is marked by は or も."""
        return self.within(at + 1, self.after_particles(at) - 1, TOPIC)

    def phrase_start(self, at: int) -> int:
        """Return the first word of the compound that a word is in."""
        limit = self.sentence_start(at)
        while at > limit and ((self.flags[at - 1] & NOUN and self.flags[at] & NOUN) or not self.flags[at] & STARTS):
            at -= 1
        return at

    def clause_start(self, at: int, foreign: Container[int]) -> int:
        """Return where the clause of the predicate that starts here begins, after any topic.

        `foreign` holds the words that end phrases which belong to a later predicate.
        """
        flags, limit, depth = self.flags, self.sentence_start(at), 0
        if marker := _LIST_MARKER.match(self.text, self.start[limit]):
            limit = self.first(marker.end())
        found = at = self.phrase_start(at)
        while at > limit:
            at -= 1
            depth += bool(flags[at] & CLOSES) - bool(flags[at] & OPENS)
            if depth < 0 or (depth == 0 and (at in foreign or self._ends_clause(at))):
                break
            if depth == 0 and flags[at] & STARTS:
                found = at
        return found

    def _ends_clause(self, at: int) -> bool:
        flags = self.flags
        if flags[at] & (COMMA | LEADS) and at and flags[at - 1] & (NOUN | ADVERBIAL) == NOUN and flags[at + 1] & NOUN:
            return False  # inside a list or a number
        if flags[at] & (COMMA | LEADS) or (flags[at] & TOPIC and self.text[self.start[at]] == "は"):
            return True
        if flags[at - 1] & NOMINALISER and self.text[self.start[at] : self.end[at]] in ("で", "に"):
            return True
        verb = at - bool(flags[at] & JOINS)
        ends = flags[at] & JOINS or (flags[at] & CONTINUATIVE and not flags[at + 1] & (INFLECTS | ATTACHED))
        return bool(ends) and not self.text.endswith(_PARTICLE_VERBS, 0, self.end[verb])


def read_grammar(rows: Sequence[Mapping[str, Any]]) -> Iterator[Grammar]:
    """Analyse the texts of those results that have predicates, keeping their sentences."""
    texts = [row["text"] if row["predicates"] else "" for row in rows]
    cuts = [[sentence["start"] for sentence in row["sentences"] if row["predicates"]] for row in rows]
    bases = np.cumsum([0, *(len(text) + 1 for text in texts)]).tolist()
    analysis = analyse(
        texts, lemmas=False, cuts=[base + at for base, own in zip(bases, cuts, strict=False) for at in own]
    )
    words, numbers = analysis.words, np.arange(len(analysis.words.start))
    start, end = analysis.source_span(numbers, numbers) - analysis.folded.source_bounds[analysis.word_document]
    for text, (first, last) in zip(texts, pairwise(analysis.document_sentences.tolist()), strict=True):
        own = slice(words.bounds[first], words.bounds[last])
        firsts = (words.bounds[first:last] - own.start).tolist()
        yield Grammar(text, start[own].tolist(), end[own].tolist(), _FLAGS[words.context[own]].tolist(), firsts)

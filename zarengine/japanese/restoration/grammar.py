"""What restoring needs to know of a text's words, read off their parts of speech."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, pairwise
from typing import Any

import numpy as np

from zarengine.japanese.phrases import NOMINAL
from zarengine.text.analysis import analyse
from zarengine.text.markup.prose import Prose
from zarengine.text.tags import CONTENT, LIGHT_VERB, PLEASE, form, pos, word

_INFLECTS = pos("動詞", "形容詞", "助動詞", "接尾辞-動詞的", "接尾辞-形容詞的")
_FLAGS = np.zeros(len(CONTENT), np.int32)
_BITS = count()


def _flag(table: np.ndarray) -> int:
    """Return a new bit, which is set for the context ids in a table."""
    bit = 1 << next(_BITS)
    _FLAGS[table] |= bit
    return bit


VERB = _flag(pos("動詞", "接尾辞-動詞的"))
ADJECTIVE = _flag(pos("形容詞", "形状詞-一般", "形状詞-タリ", "接尾辞-形容詞的", "接尾辞-形状詞的"))
NOUN = _flag(NOMINAL)
PROPER = _flag(pos("名詞-固有名詞"))
PERSONAL_NAME = _flag(pos("名詞-固有名詞-人名"))
PRONOUN = _flag(pos("代名詞"))
ACTION_NOUN = _flag(pos("名詞-普通名詞-サ変"))
TIME = _flag(pos("名詞-普通名詞-副詞可能", "接尾辞-名詞的-副詞可能"))
ADVERB = _flag(pos("副詞"))
LEADS = _flag(pos("接続詞", "感動詞"))
MODIFIER = _flag(pos("連体詞", "接頭辞"))
PARTICLE = _flag(pos("助詞"))
TOPIC = _flag(pos("助詞-係助詞"))
JOINS = _flag(pos("助詞-接続助詞"))
COMMA = _flag(pos("補助記号-読点"))
SYMBOL = _flag(pos("補助記号", "空白"))
INFLECTS = _flag(_INFLECTS)
CONTINUATIVE = _flag(_INFLECTS & form("連用形"))
CONCLUDES = _flag(_INFLECTS & form("終止形", "命令形", "意志推量形") | pos("助詞-終助詞"))
CONDITIONAL = _flag(_INFLECTS & form("仮定形"))
STARTS = _flag(CONTENT & ~pos("接尾辞") & ~PLEASE | pos("接頭辞", "補助記号-括弧開"))
"""The word may be the first of a phrase."""
HELPER = _flag(pos("動詞-非自立可能", "形容詞-非自立可能"))
"""The word may be an auxiliary, as くる is in 伸びてくる."""
LIGHT = _flag(LIGHT_VERB)
PASSIVE = _flag(pos("助動詞") & word("れる", "られる"))
CAUSATIVE = _flag(pos("助動詞") & word("せる", "させる"))

# What an auxiliary follows in ている, てはいけない, ではない, ばいい, かもしれない and ことができる.
_BEFORE_HELPER = (
    *("て", "で", "ては", "では", "ても", "でも", "ちゃ", "じゃ", "ば", "たら", "くは", "くも", "には", "にも"),
    *("ことが", "ことは", "ことも", "ことに", "ように", "うと", "たり", "だり", "ないと", "しか"),
)
_FIXED_PAIRS = {
    "あっという": ("ま", "間"),
    "かも": ("しれ", "知れ"),
    "に": ("違いな", "ちがいな", "過ぎな", "すぎな"),
    "と": ("いう", "云う", "いっ"),
}


class Grammar:
    """The words of one text, numbered from 0, with their offsets in that text and their flags."""

    def __init__(self, prose: Prose, start: list[int], end: list[int], flags: list[int], firsts: list[int]) -> None:
        self.prose = prose
        self.text = prose.text
        self.start = start
        self.end = end
        self.flags = flags
        self._firsts = firsts
        """Each sentence's first word, then the number of words."""

    def sentence(self, offset: int) -> tuple[int, int]:
        """Return the offsets of the sentence that a character is in."""
        after = bisect_right(self._firsts, self.first(offset))
        return self.start[self._firsts[after - 1]], self.end[self._firsts[after] - 1]

    def first(self, offset: int) -> int:
        """Return the word in which a span that starts at an offset starts."""
        return min(bisect_right(self.end, offset), len(self.end) - 1)

    def last(self, offset: int) -> int:
        """Return the word in which a span that ends at an offset ends."""
        return max(bisect_left(self.start, offset) - 1, 0)

    def spelling(self, first: int, last: int) -> str:
        """Return the text of the words `first` to `last`."""
        return self.prose.words(self.start[first], self.end[last])

    def has(self, first: int, last: int, kinds: int) -> bool:
        """Say whether any of the words `first` to `last` has one of some flags."""
        return any(flags & kinds for flags in self.flags[first : last + 1])

    def opens_phrase(self, at: int) -> bool:
        """Say whether a word starts a phrase: it is in the middle of no compound and of no chain of auxiliaries."""
        own = self.flags[at]
        if not own & STARTS or at == 0:
            return bool(own & STARTS)
        before = self.flags[at - 1]
        if before & SYMBOL or self.text[self.end[at - 1] : self.start[at]].isspace():
            return True
        if before & MODIFIER or (before & NOUN and own & (NOUN | LIGHT) and not before & (TIME | PRONOUN)):
            return False
        if before & ADVERB and own & LIGHT:
            return False
        if before & CONTINUATIVE and own & (VERB | HELPER) and (before & VERB or own & HELPER):
            return False
        if own & HELPER and self.text.endswith(_BEFORE_HELPER, 0, self.end[at - 1]):
            return False
        if before & (PARTICLE | INFLECTS) and own & (VERB | NOUN):
            for ending, openings in _FIXED_PAIRS.items():
                if self.text.endswith(ending, 0, self.end[at - 1]) and self.text.startswith(openings, self.start[at]):
                    return False
        return True

    def phrase_start(self, at: int, limit: int) -> int:
        """Return the first word of the phrase that a word is in, which is not before the word `limit`."""
        while at > limit and not self.opens_phrase(at):
            at -= 1
        return at

    def phrase_end(self, at: int, limit: int) -> int:
        """Return the last word of the phrase that a word is in, with its auxiliaries, particles and comma."""
        while at < limit and not self.opens_phrase(at + 1):
            at += 1
        return at

    def compound_start(self, at: int) -> int:
        """Return the first word of the run of nouns that ends with a word. A space may part a person's names."""
        flags = self.flags
        limit = max(at - 16, 0)
        while at > limit and flags[at - 1] & NOUN and not flags[at - 1] & (TIME | PRONOUN):
            gap = self.text[self.end[at - 1] : self.start[at]]
            if "\n" in gap or (gap.isspace() and not flags[at - 1] & flags[at] & PERSONAL_NAME):
                break
            at -= 1
        return at


def read_grammar(rows: Sequence[Mapping[str, Any]], texts: Sequence[Prose]) -> Iterator[Grammar]:
    """Analyse the prose of a batch of results, keeping the sentences that they have."""
    bases = np.cumsum([0, *(len(prose.text) + 1 for prose in texts)]).tolist()
    cuts = [base + sentence["start"] for base, row in zip(bases, rows, strict=False) for sentence in row["sentences"]]
    analysis = analyse([prose.text for prose in texts], lemmas=False, cuts=cuts)
    words = analysis.words
    numbers = np.arange(len(words.start))
    start, end = analysis.source_span(numbers, numbers) - analysis.folded.source_bounds[analysis.word_document]
    flags = _FLAGS[words.context]
    for prose, (first, last) in zip(texts, pairwise(analysis.document_sentences.tolist()), strict=True):
        own = slice(words.bounds[first], words.bounds[last])
        firsts = (words.bounds[first : last + 1] - own.start).tolist()
        yield Grammar(prose, start[own].tolist(), end[own].tolist(), flags[own].tolist(), firsts)

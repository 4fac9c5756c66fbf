"""Cuts sentences at quotations. Results keep a quotation in one sentence, but each of its own stands alone."""

import re
from bisect import bisect_right
from typing import NamedTuple

from zarengine.japanese.restoration.grammar import Grammar

_CLOSERS = dict(zip("「『（(“｢【〈", "」』）)”｣】〉", strict=True))
_BRACKET = re.compile("[" + re.escape("".join([*_CLOSERS, *_CLOSERS.values()])) + "]")
_STOP = re.compile(r"[。．！？!?]++(?![」』”｣]|って|と[^ぁ-ん])")
_LONGEST = 3000  # characters; a mark that stays open for longer was never closed
_QUOTING = re.compile(
    r"(?:、?(?:と|って|など|なんて)(?!い[うっ]|云う|は[、何]|呼|称|題|名|して|する|[「『])|[\s。「]|$)"
)


class Brackets(NamedTuple):
    """A pair of brackets or quotation marks, at the offsets `open` and `close`."""

    open: int
    close: int
    is_speech: bool
    """Whether it holds what someone says or thinks, and not a title, a term or an aside."""


class Utterance(NamedTuple):
    """A sentence of the narration with all that it quotes, or one sentence of a quotation."""

    start: int
    end: int
    inside: Brackets | None


class Utterances:
    """Finds the utterance at any offset of a text."""

    def __init__(self, grammar: Grammar) -> None:
        self._text = grammar.text
        self._sentence = grammar.sentence
        self._edges = [0]
        self._innermost: list[Brackets | None] = [None]
        """The brackets that the text from each of the `_edges` on is directly in."""
        self._find_brackets()
        stops = (stop.end() for stop in _STOP.finditer(self._text)) if len(self._edges) > 1 else ()
        self._quoted_stops = [end for end in stops if self.is_quoted(end - 1)]

    def brackets_at(self, offset: int) -> Brackets | None:
        """Return the innermost brackets around a character. The marks themselves count as inside."""
        return self._innermost[bisect_right(self._edges, offset) - 1]

    def is_quoted(self, offset: int) -> bool:
        """Say whether a character is directly inside quoted speech."""
        brackets = self.brackets_at(offset)
        return brackets is not None and brackets.is_speech

    def passage(self, offset: int) -> tuple[int, int]:
        """Return the text between the full stops around a character, quoted or not. What it mentions is not omitted."""
        start, end = self._sentence(offset)
        at = bisect_right(self._quoted_stops, offset)
        return max([start, *self._quoted_stops[max(at - 1, 0) : at]]), min([end, *self._quoted_stops[at : at + 1]])

    def at(self, offset: int) -> Utterance:
        """Return the utterance that a character is in."""
        start, end = self._sentence(offset)
        inside = self.brackets_at(offset)
        if inside is None:
            return Utterance(start, end, None)
        start = max(start, inside.open + 1)
        end = min(end, inside.close)
        for stop in self._quoted_stops[bisect_right(self._quoted_stops, start) : bisect_right(self._quoted_stops, end)]:
            if self.brackets_at(stop - 1) == inside:
                start, end = (max(start, stop), end) if stop <= offset else (start, min(end, stop))
        return Utterance(start, end, inside)

    def _find_brackets(self) -> None:
        pairs = []
        opened: dict[str, list[int]] = {closer: [] for closer in _CLOSERS.values()}
        for mark in _BRACKET.finditer(self._text):
            if mark[0] in _CLOSERS:
                opened[_CLOSERS[mark[0]]].append(mark.start())
            elif opened[mark[0]]:
                pairs.append((opened[mark[0]].pop(), mark.start()))
        for start in opened["」"]:  # a quotation that is never closed ends with its line
            line_end = self._text.find("\n", start, start + _LONGEST)
            pairs.append((start, len(self._text) if line_end < 0 else line_end))
        around: list[Brackets] = []
        for start, close in [*sorted(pairs), (len(self._text) + 1, len(self._text) + 1)]:
            while around and around[-1].close < start:
                self._edges.append(around.pop().close + 1)
                self._innermost.append(around[-1] if around else None)
            if start < close <= start + _LONGEST and not (around and around[-1].close < close):
                around.append(Brackets(start, close, self._is_speech(start, close)))
                self._edges.append(start)
                self._innermost.append(around[-1])

    def _is_speech(self, start: int, close: int) -> bool:
        text = self._text
        if text[start] in "（(":  # a thought, or a whole sentence in brackets
            return text[close - 1] == "。" and self._sentence(start)[0] == start
        if text[start] in "【〈":
            return False
        has_stop = text.find("。", start, close) >= 0
        return has_stop or (_QUOTING.match(text, close + 1) is not None and not "一" <= text[close - 1] <= "鿿")

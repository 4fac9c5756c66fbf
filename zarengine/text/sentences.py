"""Sentences of folded text."""

import re
from collections.abc import Iterator

LONGEST = 500
"""Characters. A longer sentence is cut, at a comma or a space if it has one, which bounds MeCab's time and memory."""

_JAPANESE = "ぁ-ヿ㐀-鿿々"
_BRACKETS = ("「」", "『』", "()", "“”", "【】", "《》")
_OPENERS, _CLOSERS = ("".join(side) for side in zip(*_BRACKETS, strict=True))
# A quotation that closes soon enough hides its full stops. It may hold others of its own kind, one level deep.
_QUOTED = "|".join(
    rf"{a}(?:[^{a}{b}\n]{{1,300}}+|{a}[^{a}{b}\n]{{0,300}}+{b}){{0,5}}+{b}"
    for a, b in (map(re.escape, pair) for pair in _BRACKETS)
)
_STOP = (
    r"。"
    r"|[!?](?![!?]*(?:と[^ぁ-ん]|とい|って|、))(?<![A-Za-z0-9/]\?(?=[A-Za-z]))"  # but not in 本当?と聞いた or a URL
    rf"|(?<=[{_JAPANESE}{_CLOSERS}%])\.(?![.a-z])"
    rf"|(?<=[A-Za-z]{{3}})\.(?= ?[{_JAPANESE}])"
)
# 「もう寝る。」 is a sentence of its own unless a particle takes it up.
_QUOTED_SENTENCE = r"(?<=[。.!?][」』])(?![とっのがをはにでもなやへかだ、,。.!?])"
_SENTENCE = re.compile(
    rf"(?=[^\n ])(?:[^\n。!?.{_OPENERS}]++|(?:{_QUOTED})(?!{_QUOTED_SENTENCE})|(?!{_STOP}|{_QUOTED})[^\n])*+"
    rf"(?:{_QUOTED}|[。!?.][。!?.{_CLOSERS}]*+)?"
)


def find_sentences(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the spans of the sentences in `text[start:end]`, where every line end is a boundary."""
    for match in _SENTENCE.finditer(text, start, end):
        first, last = match.span()
        while last - first > LONGEST:
            pause = max(text.rfind(mark, first + LONGEST // 2, first + LONGEST) for mark in "。、, ")
            cut = pause + 1 if pause >= 0 else first + LONGEST
            yield first, cut - (text[cut - 1] == " ")
            first = cut + (text[cut] == " ")
        yield first, last

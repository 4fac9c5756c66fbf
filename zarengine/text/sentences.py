"""Where the sentences of Japanese text end. The text is folded, and its symbols are reduced.

A regular expression runs over plain text and quotations, up to the next mark that may end a sentence. Most marks are
certain, and `end_marks` judges the others.
"""

import re
from collections.abc import Iterator

from zarengine.text.end_marks import NEARBY, RULES
from zarengine.text.symbols import BULLET, FEELING, PICTURE

LONGEST = 500
"""Characters. A longer sentence is cut, at a stop, a comma or a space if it has one, to bound MeCab's work."""

QUOTATION_MARKS = ("「」", "『』", "“”", "””", '""')
_BRACKETS = (*QUOTATION_MARKS, "‘’", "()", "[]", "【】", "《》", "〈〉", "〔〕")
_OPENERS = re.escape("".join(pair[0] for pair in _BRACKETS))
_CLOSERS = re.escape("".join(pair[1] for pair in _BRACKETS if pair != '""'))


def enclosed(brackets: tuple[str, ...], barred: str = r"\n") -> str:
    """Return a pattern for text in brackets that close soon enough. It may hold others of its kind, one level deep."""
    patterns = []
    for pair in brackets:
        opener, closer = map(re.escape, pair)
        inside = f"[^{opener}{closer}{barred}]"
        if opener == closer:  # not the inches of 27", nor a quotation's own end
            patterns.append(f"{opener}(?<![0-9A-Za-z]{opener}){inside}{{1,300}}+{closer}")
        else:
            patterns.append(f"{opener}(?:{inside}{{1,300}}+|{opener}{inside}{{0,300}}+{closer}){{0,5}}+{closer}")
    return "|".join(patterns)


# After a stop, these still belong to its sentence. A star or [3] may open a list item, unless the line ends there.
_ORNAMENT = rf'(?: ?{FEELING}|(?:[ …〜~"{PICTURE}]|\[[0-9]{{1,3}}\])++(?<! )(?=[\n{FEELING}]|\Z))'
_TAIL = rf"(?:[。!?.{_CLOSERS}]|{_ORNAMENT})*+"
_ENCLOSED = enclosed(_BRACKETS)
_PLAIN = (
    rf"[^\n。!?.…〜~ {FEELING}{PICTURE}{BULLET}{_OPENERS}]++",
    rf"(?:{_ENCLOSED})(?<![。!?.].)",  # brackets hide the marks inside them, but for a last one
    rf"[ 〜~{BULLET}](?<![ぁ-ん].)(?!\Z)",  # these end nothing unless they follow hiragana
)
_CERTAIN_ENDS = (
    rf"。{_TAIL}(?![とっなをのがはにへもでや])",  # no particle follows
    r"(?<=[たすだる])。(?=[のがはにへもでや])",  # one that needs a noun may follow, but a predicate comes before
    r"[!?]*+(?=\n| ?\Z)",
)
# Each group is named after its rule, but for `other`, which ends nothing.
_DOUBTFUL_MARKS = (
    rf"(?P<quotation>(?:{_ENCLOSED}){_TAIL})",
    rf"(?P<trailing>(?:[…{PICTURE}]|\.\.)[….{PICTURE}]*+(?![。!?{FEELING}]))",
    rf"(?P<stop>[。!?.]{_TAIL})",
    rf"(?P<feeling>{FEELING}[…〜~]*+{_TAIL})",
    rf"(?P<pause>(?: |[〜~]++)(?![。!?…{FEELING}{PICTURE}]))",
    rf"(?P<item>(?={BULLET}))",
    rf"(?P<other>[….{PICTURE}]++|[〜~]++|.)",
)
_UP_TO_A_MARK = re.compile(
    rf"[ \n]*+(?P<plain>(?:{'|'.join(_PLAIN)})*+)(?:{'|'.join(_CERTAIN_ENDS + _DOUBTFUL_MARKS)})"
)


def find_sentences(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the spans of the sentences in `text[start:end]`, where every line end is a boundary."""
    first = None
    for match in _UP_TO_A_MARK.finditer(text, start, end):
        if first is None:
            first = match.start("plain")
        last = match.end()
        is_doubtful = match.lastgroup != "plain"
        if is_doubtful:
            if not _ends_sentence(match, first):
                continue
            last -= text[last - 1] == " "
        if last - first > LONGEST:
            yield from _cut_up(text, first, last)
        elif first < last:
            yield first, last
        first = None


def _ends_sentence(match: re.Match[str], first: int) -> bool:
    """Say whether a doubtful mark ends the sentence that starts at `first`."""
    text = match.string
    start, end = match.end("plain"), match.end()
    after = text[end : min(end + NEARBY, match.endpos)].partition("\n")[0]
    if after in ("", " "):
        return True
    rule = RULES.get(match.lastgroup or "")
    return rule is not None and rule(text[max(first, start - LONGEST) : start], text[start:end], after)


def _cut_up(text: str, first: int, last: int) -> Iterator[tuple[int, int]]:
    """Yield the pieces of a sentence that is too long."""
    while last - first > LONGEST:
        earliest, latest = first + LONGEST // 2, first + LONGEST
        pause = text.rfind("。", earliest, latest - 1)
        if pause < 0:
            pause = max(text.rfind(mark, earliest, latest) for mark in "、, ")
        elif text[pause + 1] in "」』)":
            pause += 1
        cut = pause + 1 if pause >= 0 else latest
        yield first, cut - (text[cut - 1] == " ")
        first = cut + (text[cut] == " ")
    yield first, last

"""Tells the line ends inside a sentence from those that end a heading, a list item or a sentence.

A sentence runs over a line end where text is hard-wrapped at a margin, and where it quotes several lines.
"""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

from zarengine.text.end_marks import NEARBY, is_complete, is_politely_complete, takes_up_quotation
from zarengine.text.sentences import LONGEST, QUOTATION_MARKS, enclosed
from zarengine.text.symbols import BULLET, FEELING, PICTURE
from zarengine.text.tags import pos
from zarengine.text.words import words_of

_SHORTEST = 10  # characters; nobody wraps narrower, and headings are often shorter
_FULL = 0.85  # of the longest line's width

_NUMBER = "[0-9一二三四五六七八九十]{1,3}"
_ORDINAL = f"{_NUMBER}|[A-Za-zア-コⅠ-ⅻ]|[IVXivx]{{2,4}}|[A-Z][A-Za-z]{{0,3}} ?[0-9]+"  # 一, a, ア, iv or Step 2
_LABEL = rf"(?:[(\[]?(?:{_ORDINAL})[.)\]:]|{_NUMBER}、)(?!{_NUMBER})|第{_NUMBER}[章節条項][ (]"
_BULLETS = rf"[-–*+#>・※【{BULLET}{PICTURE}{FEELING}]|\(?[0-9]+[.)]"
# A label that follows ASCII may be the rest of a word or a number.
_OPEN_LINE = re.compile(rf"\n(?<=[^\n。!?.{FEELING}]\n)(?!\n|$| ?(?:{_BULLETS})|(?<![!-~]\n) ?(?:{_LABEL}))")
_FINISHED = re.compile(rf"(?:[。!?.](?:[」』)]*|\[[0-9]+\])|[…{PICTURE}])$")
_STOP = re.compile(r"。|[ぁ-ヶ一-龥]\.")
_NEEDS_MORE = re.compile(r"(?:[がをの「『(]|(?<!と)は)$")
_CONCESSION = ("すが", "たが", "だが", "んが")  # with which a message may trail off
_QUOTATION = re.compile(enclosed(QUOTATION_MARKS, barred=""))
_QUOTATION_AT_LINE_END = re.compile(
    r'「[^」\n]{0,300}+\n|『[^』\n]{0,300}+\n|“[^”\n]{0,300}+\n|"[^"\n]{0,300}+\n|\n(?<=[」』”]\n) ?[とっ]'
)


def joined_lines(text: str, bounds: list[int]) -> tuple[list[int], list[int]]:
    """Return the offsets of the line ends that become spaces, and of the characters that go, when lines are joined.

    The text is folded and its symbols are reduced. `bounds` are where its documents start.
    """
    spaced: list[int] = []
    dropped: list[int] = []
    for start, end in pairwise(bounds):
        if text.find("\n", start, end - 1) < 0:
            continue
        document = text[start:end]
        wrapped = set(_wrapped_line_ends(document))
        for at in wrapped.union(_quoted_line_ends(document)):
            is_indented = document[at + 1] == " "
            if is_indented:
                dropped.append(start + at + 1)
            neighbours = document[at - 1] + document[at + 1 + is_indented]
            # Latin words stay apart, as do the lines of a quotation that have no punctuation between them.
            stay_apart = neighbours.isalpha() and (neighbours.isascii() or at not in wrapped)
            (spaced if stay_apart else dropped).append(start + at)
    return spaced, dropped


def _quoted_line_ends(text: str) -> Iterator[int]:
    """Yield the line ends inside a quotation that a particle takes up, and any between the two."""
    if not _QUOTATION_AT_LINE_END.search(text):
        return
    for match in _QUOTATION.finditer(text):
        start, end = match.span()
        breaks_after = text[end] == "\n"
        if end - start > LONGEST or not (breaks_after or "\n" in match[0]):
            continue
        following = _opening(text, end + breaks_after)
        if takes_up_quotation(following) and (not breaks_after or following.lstrip().startswith(("と", "って"))):
            yield from (at for at in range(start, end + breaks_after) if text[at] == "\n")


def _opening(text: str, start: int) -> str:
    """Return a few characters of a line."""
    return text[start : start + NEARBY].partition("\n")[0]


def _wrapped_line_ends(text: str) -> Iterator[int]:
    """Yield the line ends of hard-wrapped text that fall inside a sentence."""
    ends = [match.start() for match in _OPEN_LINE.finditer(text)]
    if not ends:
        return
    lines = {end: text[text.rfind("\n", 0, end) + 1 : end] for end in ends}
    # Where no sentence has a full stop, lines are the writer's sentences.
    is_prose = _STOP.search(text) is not None
    long = {end: line for end, line in lines.items() if len(line) >= _SHORTEST and not _FINISHED.search(line[-NEARBY:])}
    filled = _filled(text, long) if is_prose and long else set()
    for end, line in lines.items():
        following = _opening(text, end + 1)
        if line.endswith(("、", ",")) or following.startswith(("。", "、", "」", "』", ")")):
            yield end
        elif is_prose and end in long:
            must_go_on = end in filled or _needs_more(line)
            if must_go_on or (not is_politely_complete(line) and _cuts_phrase(line[-NEARBY:], following)):
                yield end


def _needs_more(line: str) -> bool:
    """Say whether a line ends in a particle or a bracket that cannot end a sentence."""
    return _NEEDS_MORE.search(line[-2:]) is not None and not line.endswith(_CONCESSION)


def _columns(line: str) -> int:
    """Return a line's width, in which kana and kanji count double."""
    return (len(line) + len(line.encode())) // 2


def _filled(text: str, lines: dict[int, str]) -> set[int]:
    """Return the ends of those lines that reach a right margin, if the text seems to have one."""
    margin = _columns(max(text.split("\n"), key=len))
    filled = {end for end, line in lines.items() if _columns(line) >= _FULL * margin}
    if 2 * len(filled) < len(lines):
        return set()
    # A margin falls anywhere. Lines that all end where a sentence could are only of a length by chance.
    if all(
        is_complete(lines[end]) and not _cuts_phrase(lines[end][-NEARBY:], _opening(text, end + 1)) for end in filled
    ):
        return set()
    return filled if len(filled) > 1 or any(_STOP.search(lines[end]) for end in filled) else set()


def _cuts_phrase(before: str, after: str) -> bool:
    """Say whether the joined text has a word across the cut, or one after it that cannot open a sentence."""
    cut = len(before.replace(" ", ""))
    words = words_of(before + after)
    for word, end in zip(words, accumulate(len(word.surface) for word in words), strict=True):
        if end > cut:
            is_function_word = pos("助詞", "助動詞")[word.context] and not after.startswith(
                ("でも", "では", "ですよね")
            )
            return end - len(word.surface) < cut or bool(is_function_word)
    return False

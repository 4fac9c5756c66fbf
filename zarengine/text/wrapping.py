"""Tells the line ends of hard-wrapped text from those that end a heading, a list item or a sentence."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from zarengine.text import tags
from zarengine.text.folding import SPACE, Folded, decode, encode
from zarengine.text.words import find_words

_SHORTEST = 10  # characters; nobody wraps narrower, and headings are often shorter
_NEARBY = 8  # characters on each side that show whether a word or a phrase was cut
_OPEN_LINE = re.compile(r"\n(?<=[^\n。!?.]\n)(?!\n|$| ?[-*+#>・●○■□◆◇※]| ?\(?\d+[.)])")
_FINISHED = re.compile(r"[。!?.][」』)]*$")
_STOP = re.compile(r"。|[ぁ-ヶ一-龥]\.")
_NEEDS_MORE = re.compile(r"(?:[がをの「『(]|(?<!と)は)$")


def unwrap(folded: Folded) -> Folded:
    """Join hard-wrapped lines: with a space between Latin words, and with nothing elsewhere."""
    text = decode(folded.codes)
    dropped = []
    for start, end in pairwise(folded.bounds.tolist()):
        for offset in wrapped_line_ends(text[start:end]):
            line_end = start + offset
            is_indented = text[line_end + 1] == " "
            if is_indented:
                dropped.append(line_end + 1)
            neighbours = text[line_end - 1] + text[line_end + 1 + is_indented]
            if neighbours.isascii() and neighbours.isalpha():
                folded.codes[line_end] = SPACE
            else:
                dropped.append(line_end)
    return folded.without(dropped)


def wrapped_line_ends(text: str) -> Iterator[int]:
    """Yield the offsets of the line ends that fall inside a sentence, in a folded text."""
    ends = [match.start() for match in _OPEN_LINE.finditer(text)]
    if not ends:
        return
    lines = {end: text[text.rfind("\n", 0, end) + 1 : end] for end in ends}
    # Where no sentence has a full stop, lines are the writer's sentences.
    is_prose = _STOP.search(text) is not None
    long = {
        end for end, line in lines.items() if is_prose and len(line) >= _SHORTEST and not _FINISHED.search(line[-4:])
    }
    filled = _filled(text, {end: lines[end] for end in long}) if long else set()
    for end, line in lines.items():
        following = text[end + 1 : end + 1 + _NEARBY].partition("\n")[0]
        certain = line.endswith(("、", ",")) or following.startswith(("。", "、", "」", "』", ")")) or end in filled
        if certain or (end in long and (_NEEDS_MORE.search(line[-2:]) or _cuts_phrase(line[-_NEARBY:], following))):
            yield end


def _columns(line: str) -> int:
    return (len(line) + len(line.encode())) // 2


def _filled(text: str, lines: dict[int, str]) -> set[int]:
    """Return the lines that reach a right margin, if the text seems to have one."""
    margin = _columns(max(text.split("\n"), key=len))
    filled = {end for end, line in lines.items() if _columns(line) >= 0.85 * margin}
    return filled if len(filled) > 1 or any(_STOP.search(lines[end]) for end in filled) else set()


def _cuts_phrase(before: str, after: str) -> bool:
    """Say whether the joined text has a word across the cut, or one after it that cannot open a sentence."""
    joined = encode(before + after)
    words = find_words(joined, np.array([0]), np.array([len(joined)]), lemmas=False)
    word = np.searchsorted(words.end, len(before), "right")
    if word == len(words.end):
        return False
    return words.start[word] < len(before) or tags.pos("助詞", "助動詞")[words.context[word]]

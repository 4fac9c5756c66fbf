"""The copy of a batch's text that is analysed, and the way back to the original offsets.

Widths, spaces and line ends are made uniform, voicing marks are composed and invisible characters are dropped, so
that the ways of typing one text give one analysis. No character ever becomes several.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from zarengine.kernels.ragged import bounds_of

SPACE, NEWLINE = ord(" "), ord("\n")
_DROPPED = 0
_MARK = 1  # dropped too, but it stays inside the span of the character before it
_VOICED, _SEMI_VOICED = 0x3099, 0x309A

_COMPATIBILITY_FORMS = (
    range(0x2F00, 0x2FD6),  # radicals that look like kanji, which PDF files give
    range(0xF900, 0xFADA),  # second codes of kanji
    range(0xFF01, 0xFFA0),  # full-width ASCII and half-width kana
)
_INVISIBLE = (
    range(0x20),  # control characters
    range(0x7F, 0xA0),
    [0xAD],  # the soft hyphen
    range(0x200B, 0x2010),  # zero-width characters, and marks of direction
    range(0x202A, 0x202F),
    range(0x2060, 0x2070),
    [0xFEFF, 0xFFFE, 0xFFFF],  # byte order marks
)
_MARKS = (range(0x300, 0x370), range(0xFE00, 0xFE10))  # combining accents, and variation selectors
_SPACES = [0x09, 0xA0, 0x1680, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000]
_LINE_ENDS = [0x0A, 0x0C, 0x0D, 0x85, 0x2028, 0x2029]


def _build_table() -> np.ndarray:
    """Return what each character of Unicode's basic plane is folded to."""
    table = np.arange(0x10000, dtype=np.uint32)
    for code in chain(*_COMPATIBILITY_FORMS):
        table[code] = ord(unicodedata.normalize("NFKC", chr(code))[0])
    table[list(chain(*_INVISIBLE))] = _DROPPED
    table[list(chain(*_MARKS))] = _MARK
    table[_SPACES] = SPACE
    table[_LINE_ENDS] = NEWLINE
    return table


_TABLE = _build_table()


def encode(text: str) -> np.ndarray:
    """Return a text's code points."""
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def decode(codes: np.ndarray) -> str:
    """Return the text of code points."""
    return str(codes.data, "utf-32-le")


@dataclass(frozen=True)
class Folded:
    """The folded characters of all documents, each document followed by a line end."""

    codes: np.ndarray
    source_start: np.ndarray
    """Per character, where it starts in the original texts joined by line ends."""
    source_end: np.ndarray
    source_bounds: np.ndarray
    """Where each document starts in the original texts joined by line ends."""

    @property
    def bounds(self) -> np.ndarray:
        """Where each document starts in `codes`."""
        return np.searchsorted(self.source_start, self.source_bounds)

    def without(self, positions: Sequence[int] | np.ndarray) -> "Folded":
        """Return a copy that lacks the characters at some positions."""
        if not len(positions):
            return self
        return Folded(
            np.delete(self.codes, positions),
            np.delete(self.source_start, positions),
            np.delete(self.source_end, positions),
            self.source_bounds,
        )


def fold(texts: Sequence[str]) -> Folded:
    """Fold a batch of texts."""
    codes = _fold_characters(encode("\n".join([*texts, ""])))
    # A character reaches to the start of the next, over any marks.
    start = np.flatnonzero(codes != _MARK).astype(np.int32)
    end = np.append(start, np.int32(len(codes)))[1:]
    is_visible = codes[start] != _DROPPED
    start = start[is_visible]
    folded = Folded(codes[start], start, end[is_visible], bounds_of([len(text) + 1 for text in texts]))

    spaces = np.flatnonzero(folded.codes == SPACE)
    is_spare = np.isin(folded.codes[spaces + 1], (SPACE, NEWLINE))
    return folded.without(spaces[is_spare])


def _fold_characters(source: np.ndarray) -> np.ndarray:
    """Return each character's folded form, which may be `_DROPPED` or `_MARK`."""
    codes = _TABLE.take(source, mode="clip")
    beyond_table = np.flatnonzero(source > 0xFFFF)
    is_selector_or_tag = source[beyond_table] >> 12 == 0xE0
    codes[beyond_table] = np.where(is_selector_or_tag, _MARK, source[beyond_table])

    returns = np.flatnonzero(source == ord("\r"))
    codes[returns[source[returns + 1] == NEWLINE]] = _DROPPED

    for mark in np.flatnonzero((codes == _VOICED) | (codes == _SEMI_VOICED)).tolist():
        composed = unicodedata.normalize("NFC", chr(codes[mark - 1]) + chr(codes[mark]))
        if len(composed) == 1:
            codes[mark - 1] = ord(composed)
        codes[mark] = _MARK
    return codes

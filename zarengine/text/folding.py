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
_DROPPED, _MARK = 0, 1  # a mark is dropped too, but stays inside the span of the character before it
_VOICED, _SEMI_VOICED = 0x3099, 0x309A


def _build_table() -> np.ndarray:
    table = np.arange(0x10000, dtype=np.uint32)
    for code in chain(range(0x2F00, 0x2FD6), range(0xF900, 0xFADA), range(0xFF01, 0xFFA0)):
        table[code] = ord(unicodedata.normalize("NFKC", chr(code))[0])
    for start, end in ((0, 0x20), (0x7F, 0xA0), (0xAD, 0xAE), (0x200B, 0x2010), (0x202A, 0x202F), (0x2060, 0x2070)):
        table[start:end] = _DROPPED
    table[[0xFEFF, 0xFFFE, 0xFFFF]] = _DROPPED
    table[0xFE00:0xFE10] = table[0x300:0x370] = _MARK
    table[[0x09, 0xA0, 0x1680, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000]] = SPACE
    table[[0x0A, 0x0C, 0x0D, 0x85, 0x2028, 0x2029]] = NEWLINE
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
    """Per character, its offsets in the original texts joined by line ends."""
    source_end: np.ndarray
    source_bounds: np.ndarray
    """Where each document starts in those."""

    @property
    def bounds(self) -> np.ndarray:
        """Where each document starts in `codes`."""
        return np.searchsorted(self.source_start, self.source_bounds)

    def without(self, positions: Sequence[int] | np.ndarray) -> "Folded":
        """Drop some characters."""
        if not len(positions):
            return self
        kept = (np.delete(array, positions) for array in (self.codes, self.source_start, self.source_end))
        return Folded(*kept, self.source_bounds)  # type: ignore[call-arg]


def fold(texts: Sequence[str]) -> Folded:
    """Fold a batch of texts."""
    source = encode("\n".join([*texts, ""]))
    codes = _TABLE.take(source, mode="clip")
    astral = np.flatnonzero(source > 0xFFFF)
    codes[astral] = np.where(source[astral] >> 12 == 0xE0, _MARK, source[astral])  # selectors and tags
    returns = np.flatnonzero(source == ord("\r"))
    codes[returns[source[returns + 1] == NEWLINE]] = _DROPPED
    for at in np.flatnonzero((codes == _VOICED) | (codes == _SEMI_VOICED)).tolist():
        composed = unicodedata.normalize("NFC", chr(codes[at - 1]) + chr(codes[at]))
        if len(composed) == 1:
            codes[at - 1] = ord(composed)
        codes[at] = _MARK

    whole = np.flatnonzero(codes != _MARK).astype(np.int32)
    visible = codes[whole] != _DROPPED
    start, end = whole[visible], np.append(whole[1:], np.int32(len(codes)))[: len(whole)][visible]
    folded = Folded(codes[start], start, end, bounds_of([len(text) + 1 for text in texts]))
    spaces = np.flatnonzero(folded.codes == SPACE)
    return folded.without(spaces[np.isin(folded.codes[spaces + 1], (SPACE, NEWLINE))])

"""A text as a model should read it, and the places in it where words may be written."""

import re
from functools import cached_property

HIDDEN = "\u200b"
"""Stands for a character of markup. Folding drops it."""
JOINED = "\ufe00"
"""Stands for the rest of a character reference such as &amp;. Folding drops it, but keeps it inside the span."""
_URL = re.compile(r"(?:https?://|www\.)[^\s、。「」『』（）<>\u200b]*+")


class Prose:
    """The prose of plain text, which is all of it. A subclass for a kind of markup hides and protects parts."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.title: str | None = None
        """The title that the markup gives the document."""

    @property
    def text(self) -> str:
        """A copy of the source of the same length, in which markup is HIDDEN or has become line ends."""
        return self.source

    def words(self, start: int, end: int) -> str:
        """Return what a reader sees of a span, on one line."""
        return visible(self.text[start:end])

    def before(self, offset: int) -> int | None:
        """Return where to write what should come just before an offset, or None if nothing may be written there."""
        return None if offset in self._in_urls else offset

    def after(self, offset: int) -> int | None:
        """Return where to write what should follow the word that ends at an offset, or None."""
        return None if offset in self._in_urls else offset

    def can_replace(self, start: int, end: int) -> bool:
        """Say whether a span is only prose, so that other words can take its place."""
        return start not in self._in_urls and end not in self._in_urls

    def escape(self, words: str) -> str:
        """Return words as the markup has to spell them."""
        return words

    def unescape(self, written: str) -> str:
        """Undo `escape`."""
        return written

    def has_same_structure(self, changed: str) -> bool:
        """Say whether a copy of the source with words written in still parses to the same tree."""
        return True

    @cached_property
    def _in_urls(self) -> set[int]:
        """The offsets inside URLs."""
        if "://" not in self.source and "www." not in self.source:
            return set()
        return {at for match in _URL.finditer(self.text) for at in range(match.start() + 1, match.end())}


class MarkedProse(Prose):
    """The prose of a text with markup. All is hidden until a reader shows it."""

    def __init__(self, source: str) -> None:
        super().__init__(source)
        self._shown = [HIDDEN] * len(source)
        self._shown_until = 0
        self._line_ends: dict[int, int] = {}
        """How many line ends take the place of the markup that starts at an offset."""
        self._sealed = bytearray(len(source) + 1)
        """Per offset, whether nothing may be written there."""
        self._opened_at: dict[int, int] = {}
        self._closed_at: dict[int, int] = {}

    @cached_property
    def text(self) -> str:
        """A copy of the source of the same length, in which markup is HIDDEN or has become line ends."""
        for offset, lines in self._line_ends.items():
            room = "".join(self._shown[offset : offset + lines])
            count = len(room) - len(room.lstrip(HIDDEN))
            self._shown[offset : offset + count] = "\n" * count
        return "".join(self._shown)

    def show(self, start: int, end: int, meaning: str | None = None) -> None:
        """Make a span part of the prose: as it is, or as the character that it is a reference to."""
        if meaning is None:
            self._shown[start:end] = self.source[start:end]
        else:
            self._shown[start:end] = meaning[:1].ljust(end - start, JOINED)
            self.seal(start + 1, end)
        self._shown_until = end

    def end_block(self, lines: int = 2) -> None:
        """End the line after what was last shown. Two line ends say that it is not just wrapped."""
        self._line_ends[self._shown_until] = min(2, self._line_ends.get(self._shown_until, 0) + lines)

    def seal(self, start: int, end: int) -> None:
        """Forbid writing at the offsets `start:end`."""
        end = min(end, len(self._sealed))
        self._sealed[start:end] = b"\1" * (end - start)

    def enclose(self, start: int, inner_start: int, inner_end: int, end: int) -> None:
        """Note an inline element, such as a link, so that words for its edges are written outside it."""
        if start < inner_start:
            self._opened_at[inner_start] = start
        if inner_end < end:
            self._closed_at[inner_end] = end

    def before(self, offset: int) -> int | None:
        """Return where to write what should come just before an offset, or None if nothing may be written there."""
        while offset in self._opened_at:
            offset = self._opened_at[offset]
        return None if self._sealed[offset] else super().before(offset)

    def after(self, offset: int) -> int | None:
        """Return where to write what should follow the word that ends at an offset, or None."""
        while offset in self._closed_at:
            offset = self._closed_at[offset]
        return None if self._sealed[offset] else super().after(offset)

    def can_replace(self, start: int, end: int) -> bool:
        """Say whether a span is only prose, so that other words can take its place."""
        is_bare = self.text[start:end] == self.source[start:end] and not any(self._sealed[start : end + 1])
        return is_bare and super().can_replace(start, end)


def without_markup(text: str) -> str:
    """Return a piece of prose without what stands for its markup."""
    return text.replace(HIDDEN, "").replace(JOINED, "")


def visible(text: str) -> str:
    """Return a piece of prose on one line, as a reader sees it."""
    return " ".join(without_markup(text).split())

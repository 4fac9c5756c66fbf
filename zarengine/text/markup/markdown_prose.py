"""The prose of Markdown, by pulldown-cmark: CommonMark with GitHub's extensions and front matter."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyromark
from pyromark import Options

from zarengine.text.markup.html_prose import ElementReader
from zarengine.text.markup.prose import MarkedProse

_EXTENSIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_HEADING_ATTRIBUTES
    | Options.ENABLE_YAML_STYLE_METADATA_BLOCKS
    | Options.ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS
    | Options.ENABLE_GFM
)
_INLINE = {"Emphasis", "Strong", "Strikethrough", "Link", "Image"}
_NO_PROSE = {"CodeBlock", "MetadataBlock", "Image"}
_CONTEXT_ONLY = {"Heading", "TableHead"}
_LINKS_WITH_FREE_TEXT = {"Inline", "Reference"}  # the text of any other link is its address, or finds it
_TITLE = re.compile(r"^title ?[:=] *[\"']?(.+?)[\"']?\r?$", re.MULTILINE)
_SPECIAL = re.compile(r"[\\`*_\[\]<>|~&#]")
_FORMULA = re.compile(r"\$\$[^$]{1,5000}+\$\$|\{\{[^{}\n]{1,200}+\}\}|\{%[^{}\n]{1,200}+\}")


class _Event(NamedTuple):
    """What the parser reports: the Start or End of an element, Text, Code, a SoftBreak and so on."""

    kind: str
    element: str
    details: Any
    start: int
    end: int


def _named(value: Any) -> tuple[str, Any]:
    """Return the name and the content of a Rust enum, which comes as a string or as a dict of one item."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def _events(source: str) -> Iterator[_Event]:
    """Yield the parser's events, with offsets in characters."""
    skipped = source.startswith("\ufeff")
    body = source[skipped:]
    starts_character = np.frombuffer(body.encode(), np.uint8) & 0xC0 != 0x80
    character_at = (np.append(0, np.cumsum(starts_character)) + skipped).tolist()
    for event, span in pyromark.events_with_range(body, options=_EXTENSIONS):
        kind, content = _named(event)
        element, details = _named(content) if kind in ("Start", "End") else ("", content)
        yield _Event(kind, element, details, character_at[span["start"]], character_at[span["end"]])


def _structure(source: str) -> list[Any]:
    """Return all that the parser finds but for running text."""
    events = pyromark.events(source.removeprefix("\ufeff"), options=_EXTENSIONS)
    return [event for event in events if _named(event)[0] not in ("Text", "Html")]


class MarkdownProse(MarkedProse):
    """The prose of Markdown."""

    def __init__(self, source: str) -> None:
        super().__init__(source)
        self._html = ElementReader(self)
        self._hidden_depth = 0
        self._heading: _Event | None = None
        self._inner_starts: list[int] = []
        """For each inline element that is open, where its content starts."""
        previous = _Event("", "", None, 0, 0)
        for event in _events(source):
            self._read(event, previous)
            previous = event
        for formula in _FORMULA.finditer(source):
            self.seal(formula.start() + 1, formula.end())
        if self.title is None and self._heading:
            self.title = self.words(self._heading.start, self._heading.end) or None

    def escape(self, words: str) -> str:
        """Return words as Markdown has to spell them."""
        return _SPECIAL.sub(r"\\\g<0>", words)

    def unescape(self, written: str) -> str:
        """Undo `escape`."""
        return re.sub(r"\\(.)", r"\1", written)

    def has_same_structure(self, changed: str) -> bool:
        """Say whether a copy of the source with words written in still parses to the same tree.

        Whether * opens or closes emphasis depends on the characters beside it, so only the parser can tell.
        """
        return _structure(changed) == _structure(self.source)

    def _read(self, event: _Event, previous: _Event) -> None:
        if previous.kind == "Start" and previous.element in _INLINE:
            self._inner_starts.append(event.start)
        if event.kind == "Start":
            self._start(event)
        elif event.kind == "End":
            self._end(event, previous)
        elif previous.element == "MetadataBlock" and previous.kind == "Start":
            title = _TITLE.search(self.source, event.start, event.end)
            self.title = self.title or (title[1] if title else None)
        elif not self._hidden_depth:
            self._leaf(event)

    def _start(self, event: _Event) -> None:
        if event.element not in _INLINE:
            self.end_block()
        self._hidden_depth += event.element in _NO_PROSE
        if event.element in _CONTEXT_ONLY:
            self.seal(event.start, event.end + (self.source[event.end - 1] != "\n"))
        elif event.element == "Link" and _named(event.details["link_type"])[0] not in _LINKS_WITH_FREE_TEXT:
            self.seal(event.start + 1, event.end)
        elif event.element == "HtmlBlock":
            self._html.read(event.start, event.end)
        if event.element == "Heading" and event.details["level"] == "H1":
            self._heading = self._heading or event

    def _end(self, event: _Event, previous: _Event) -> None:
        self._hidden_depth -= event.element in _NO_PROSE
        if event.element in _INLINE:
            self.enclose(event.start, self._inner_starts.pop(), previous.end, event.end)
        else:
            self.end_block()

    def _leaf(self, event: _Event) -> None:
        written = self.source[event.start : event.end]
        if event.kind == "Text":
            is_reference = written.startswith("&") and written != event.details
            self._html.text(event.start, event.end, event.details if is_reference else None)
            if self.source[event.start - 1 : event.start] == "\\":
                self.enclose(event.start - 1, event.start, event.end, event.end)
        elif event.kind == "Code":
            ticks = len(written) - len(written.lstrip("`"))
            if written.isascii():  # it is read as a name, so that its sentence does not seem to lack one
                self._html.text(event.start + ticks, event.end - ticks)
            self.seal(event.start + 1, event.end)
            self.enclose(event.start, event.start + ticks, event.end - ticks, event.end)
        elif event.kind == "InlineHtml":
            self._html.read(event.start, event.end)
        elif event.kind in ("SoftBreak", "HardBreak"):
            self.end_block(1)


def read_markdown(source: str) -> MarkedProse:
    """Return the prose of Markdown. Its title is that of its front matter, or else its first top-level heading."""
    return MarkdownProse(source)

"""The prose of an HTML page or fragment, by the standard library's parser."""

import html
import re
from collections import Counter
from html.parser import HTMLParser
from itertools import accumulate
from typing import NamedTuple

from zarengine.text.markup.prose import MarkedProse, visible

_REFERENCE = re.compile(r"&#?\w{1,32};?", re.ASCII)
_INLINE = {
    *("a", "abbr", "b", "bdi", "bdo", "big", "cite", "data", "del", "dfn", "em", "font", "i", "img", "ins", "mark"),
    *("nobr", "q", "rb", "s", "small", "span", "strike", "strong", "sub", "sup", "time", "u", "wbr"),
}
_CODE = {"code", "kbd", "samp", "tt", "var"}
_READINGS = {"rp", "rt"}
_UNBROKEN = {"ruby", *_CODE}
_NO_PROSE = {
    *("iframe", "math", "noscript", "pre", "script", "select", "style", "svg", "template", "textarea", "xmp"),
    *_READINGS,
}
_LABELS = {"button", "caption", "h1", "h2", "h3", "h4", "h5", "h6", "label", "legend", "summary", "th", "title"}
"""Elements that are read as context, but are no sentences to write into."""


class _Element(NamedTuple):
    """An element that has been opened, at an offset, and not yet closed."""

    name: str
    start: int


class HtmlProse(MarkedProse):
    """The prose of HTML."""

    def escape(self, words: str) -> str:
        """Return words as HTML has to spell them."""
        return html.escape(words, quote=False)

    def unescape(self, written: str) -> str:
        """Undo `escape`."""
        return html.unescape(written)


class _Tokens(HTMLParser):
    """Splits HTML into tags and text, each with the offset at which it starts."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self.found: list[tuple[int, str, str]] = []
        """Each token's offset, its kind (open, close, text or other) and its tag's name."""
        self._line_starts = [0, *accumulate(len(line) + 1 for line in source.split("\n"))]
        # A browser takes <![ for a comment, where older Pythons may raise. The last tag ends any text before it.
        # close() is not called: an unfinished tag is no prose, and rereading it as text takes quadratic time.
        self.feed(source.replace("<![", "<! ") + "<br>")

    def _add(self, kind: str, name: str = "") -> None:
        line, column = self.getpos()
        self.found.append((self._line_starts[line - 1] + column, kind, name))

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._add("open", tag)

    def handle_endtag(self, tag: str) -> None:
        self._add("close", tag)

    def handle_data(self, data: str) -> None:
        self._add("text")

    def handle_comment(self, data: str) -> None:
        self._add("other")

    handle_decl = handle_pi = handle_comment  # type: ignore[assignment]


class ElementReader:
    """Shows the prose in pieces of HTML. Elements stay open from one piece to the next, as they do in Markdown."""

    def __init__(self, prose: MarkedProse) -> None:
        self.prose = prose
        self.titles: dict[str, str] = {}
        """The text of the first <title> and of the first <h1>."""
        self._open: list[_Element] = []
        """Only those that hide their content, or in which nothing is written."""
        self._depth: Counter[str] = Counter()
        self._shown: list[tuple[int, int]] = []

    def read(self, start: int, end: int) -> None:
        """Read a span of the source as HTML."""
        tokens = _Tokens(self.prose.source[start:end]).found
        starts = [min(start + offset, end) for offset, _, _ in tokens]
        for (_, kind, name), first, last in zip(tokens, starts, [*starts[1:], end], strict=False):
            if kind == "text":
                self._text_with_references(first, last)
            elif kind == "open" and first < end:
                self._open_tag(name, first)
            elif kind == "close":
                self._close_tag(name, last)

    def text(self, start: int, end: int, meaning: str | None = None) -> None:
        """Show a span of text, unless the elements around it hold no prose. Code in ASCII is read as a name."""
        names = self._depth.keys()
        is_code = not names.isdisjoint(_CODE) and not self.prose.source[start:end].isascii()
        if start == end or is_code or not names.isdisjoint(_NO_PROSE):
            return
        self.prose.show(start, end, meaning)
        if self._open:
            self._shown.append((start, end))
            self.prose.seal(start, end + 1)

    def _text_with_references(self, start: int, end: int) -> None:
        for reference in _REFERENCE.finditer(self.prose.source, start, end):
            meaning = html.unescape(reference[0])
            if len(meaning) == 1:
                self.text(start, reference.start())
                self.text(reference.start(), reference.end(), meaning)
                start = reference.end()
        self.text(start, end)

    def _open_tag(self, name: str, start: int) -> None:
        # These end tags may be left out.
        if name in ("rb", "rp", "rt"):
            self._close_tag("rp", start)
            self._close_tag("rt", start)
        elif name in ("td", "th", "tr"):
            self._close_tag("th", start)
        self._end_line(name)
        if name in _NO_PROSE or name in _UNBROKEN or name in _LABELS:
            self._open.append(_Element(name, start))
            self._depth[name] += 1

    def _close_tag(self, name: str, end: int) -> None:
        if name == "table":
            self._close_tag("th", end)
        elif name in ("h1", "h2", "h3", "h4", "h5", "h6") and self._open and self._open[-1].name[0] == "h":
            name = self._open[-1].name  # any heading's end tag closes any heading
        self._end_line(name)
        if name not in self._depth:
            return
        element = self._pop()
        while element.name != name:
            element = self._pop()
        if self._open or not self._shown:
            return
        if name in _UNBROKEN:
            self.prose.enclose(element.start, self._shown[0][0], self._shown[-1][1], end)
        elif name in ("title", "h1"):
            written = "".join(self.prose.source[first:last] for first, last in self._shown)
            self.titles.setdefault(name, visible(html.unescape(written)))
        self._shown.clear()

    def _pop(self) -> _Element:
        element = self._open.pop()
        self._depth -= Counter([element.name])
        return element

    def _end_line(self, name: str) -> None:
        if name not in _INLINE and name not in _UNBROKEN and name not in _READINGS:
            self.prose.end_block(1 if name == "br" else 2)


def read_html(source: str) -> MarkedProse:
    """Return the prose of HTML. Its title is its first <h1>, since <title> tends to name the site too."""
    reader = ElementReader(HtmlProse(source))
    reader.read(0, len(source))
    reader.prose.title = reader.titles.get("h1") or reader.titles.get("title") or None
    return reader.prose

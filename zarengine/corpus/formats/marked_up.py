"""Markdown and HTML: a file is one document, whose `markup` field says what its text is written in."""

from collections.abc import Iterable
from typing import Any

from zarengine.corpus.formats.interface import DocumentReader


class MarkdownReader(DocumentReader):
    """Reads Markdown. The text stays as it is, and resolving finds the prose in it."""

    markup = "markdown"

    def parse(self, text: str) -> Iterable[dict[str, Any]]:
        """Return the file's one record."""
        return [{self.options.fields.text: text, "markup": self.markup}]


class HtmlReader(MarkdownReader):
    """Reads HTML in the same way."""

    markup = "html"

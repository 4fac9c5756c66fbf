"""Praat's TextGrid."""

from typing import Any

from zarengine.corpus.formats.interface import DocumentReader
from zarengine.corpus.transcripts import parse_textgrid


class TextGridReader(DocumentReader):
    """Reads a transcript."""

    noun = "transcript"

    def parse(self, text: str) -> list[dict[str, Any]]:
        """Return a record for each recording."""
        return list(parse_textgrid(text)) or [{"words": []}]

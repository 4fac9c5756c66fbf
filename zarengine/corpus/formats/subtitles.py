"""Subtitles in WebVTT and SRT."""

from typing import Any

from zarengine.corpus.formats.interface import DocumentReader
from zarengine.corpus.transcripts import parse_subtitles


class SubtitleReader(DocumentReader):
    """Reads a transcript."""

    noun = "transcript"

    def parse(self, text: str) -> list[dict[str, Any]]:
        """Return a record for each recording."""
        return list(parse_subtitles(text)) or [{"words": []}]

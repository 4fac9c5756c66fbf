"""NIST's CTM: a line for each word, with its recording, channel and times."""

from typing import Any

from zarengine.corpus.formats.interface import DocumentReader
from zarengine.corpus.transcripts import parse_ctm


class CtmReader(DocumentReader):
    """Reads a transcript."""

    noun = "transcript"

    def parse(self, text: str) -> list[dict[str, Any]]:
        """Return a record for each recording."""
        return list(parse_ctm(text)) or [{"words": []}]

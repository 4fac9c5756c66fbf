"""Subtitles in SubStation Alpha, as Aegisub saves them."""

import re
import warnings
from typing import Any

from pysubs2 import SSAFile

from zarengine.corpus.formats.interface import DocumentReader
from zarengine.corpus.formats.subtitles import Caption, Cue, subtitles_record

# pysubs2's own ways to find these take quadratic time.
_OVERRIDE = re.compile(r"\{[^{}]*\}")
_DRAWING = re.compile(r"\\p[1-9]")


class SubStationReader(DocumentReader):
    """Reads a file as one record. An event's actor is its speaker, and comments and drawings are left out."""

    noun = "transcript"

    def parse(self, text: str) -> list[dict[str, Any]]:
        """Return the one record."""
        if "[events]" not in text.lower():
            raise ValueError("it has no [Events]")
        with warnings.catch_warnings(action="ignore"):  # of styles, which are not read
            events = SSAFile.from_string(text.replace("\r", "\n"), "ass").events
        cues = []
        for event in sorted(events, key=lambda event: event.start):
            if event.is_comment or _DRAWING.search(event.text):
                continue
            shown = _OVERRIDE.sub("", event.text).replace("\\h", " ").replace("\\n", "\\N")
            lines = filter(None, map(str.strip, shown.split("\\N")))
            speaker = event.name.strip() or None
            cues.append(Cue(event.start / 1000, event.end / 1000, [Caption(line, speaker) for line in lines]))
        return [subtitles_record(cues)]

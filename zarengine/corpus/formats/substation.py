"""Subtitles in SubStation Alpha, as Aegisub saves them."""

import warnings
from typing import Any

from pysubs2 import SSAFile

from zarengine.corpus.formats.interface import DocumentReader
from zarengine.corpus.formats.subtitles import Caption, Cue, subtitles_record


class SubStationReader(DocumentReader):
    """Reads a file as one record. An event's actor is its speaker, and comments and drawings are left out."""

    noun = "transcript"

    def parse(self, text: str) -> list[dict[str, Any]]:
        """Return the one record."""
        if "[events]" not in text.lower():
            raise ValueError("it has no [Events]")
        with warnings.catch_warnings(action="ignore"):  # of styles, which are not read
            events = SSAFile.from_string(text.replace("\r", "\n"), "ass").get_text_events()
        cues = []
        for event in sorted(events, key=lambda event: event.start):
            lines = filter(None, map(str.strip, event.plaintext.split("\n")))
            speaker = event.name.strip() or None
            cues.append(Cue(event.start / 1000, event.end / 1000, [Caption(line, speaker) for line in lines]))
        return [subtitles_record(cues)]

"""NIST's CTM: a line for each word, with its recording, channel, start and duration."""

from collections.abc import Iterator
from typing import Any

from zarengine.corpus.formats.interface import DocumentReader
from zarengine.corpus.transcripts import SILENCE, Unit, in_turns
from zarengine.schema.speech import to_seconds

_LAYOUT = "recording channel start duration word"


class CtmReader(DocumentReader):
    """Reads a record for each recording. If that has several channels, they are its speakers."""

    noun = "transcript"

    def parse(self, text: str) -> list[dict[str, Any]]:
        """Return the records."""
        recordings: dict[str, list[Unit]] = {}
        for recording, word in _words(text):
            recordings.setdefault(recording, []).append(word)
        if recordings and all(word["start"] is None for words in recordings.values() for word in words):
            raise ValueError(f"no line is: {_LAYOUT}")
        records = []
        for name, words in recordings.items():
            said = [word for word in words if not SILENCE.fullmatch(word["text"])]
            if len({word["speaker"] for word in said}) == 1:
                said = [word | {"speaker": None} for word in said]
            records.append({"id": name, "words": in_turns(said)})
        return records or [{"words": []}]


def _words(text: str) -> Iterator[tuple[str, Unit]]:
    """Yield each line's recording and word."""
    for number, line in enumerate(text.splitlines(), 1):
        cells = line.split()
        if not cells or cells[0].startswith(";;"):
            continue
        if len(cells) < 5:
            raise ValueError(f"line {number} is not: {_LAYOUT}")
        recording, channel, start, duration, word = cells[:5]
        yield recording, {"text": word, "speaker": channel} | timed_span(start, duration)


def timed_span(start: str, duration: str) -> dict[str, float | None]:
    """Return the start and end for NIST's two columns, or None for both if either is no time."""
    first = to_seconds(start)
    length = to_seconds(duration)
    if first is None or length is None:
        return {"start": None, "end": None}
    return {"start": first, "end": round(first + length, 4)}

"""NIST's RTTM, in which diarisation tools say who speaks when. It has no words, and goes with a recording."""

from zarengine.corpus.files import InputFile
from zarengine.corpus.formats.ctm import timed_span
from zarengine.corpus.lines import detect_encoding, problem_in, read_text
from zarengine.schema.speech import SpeakerTurn

_MOST_SPEAKERS = 1000


def read_rttm(file: InputFile) -> dict[str, list[SpeakerTurn]]:
    """Return the turns of each recording. Raise ValueError, with the cause, if the file is malformed."""
    with file.raw() as raw:
        stream = file.decompress(raw)
        encoding = detect_encoding(stream)
        text = read_text(stream, encoding)
    if problem_in(text, encoding):
        raise ValueError("it is not text, or too long")
    return parse_rttm(text)


def parse_rttm(text: str) -> dict[str, list[SpeakerTurn]]:
    """Return the turns of each recording. A line with a bad time costs only itself."""
    recordings: dict[str, list[SpeakerTurn]] = {}
    for number, line in enumerate(text.splitlines(), 1):
        cells = line.split()
        if cells[:1] != ["SPEAKER"]:
            continue
        if len(cells) < 8:
            raise ValueError(f"line {number} is not: SPEAKER recording channel start duration <NA> <NA> name")
        _, recording, _, start, duration, _, _, name = cells[:8]
        span = timed_span(start, duration)
        if span["start"] is not None and span["end"] is not None:
            recordings.setdefault(recording, []).append(SpeakerTurn(span["start"], span["end"], name))
    if not recordings and any(line.strip() and not line.startswith(";;") for line in text.splitlines()):
        raise ValueError("it has no SPEAKER line with times")
    if any(len({turn.speaker for turn in turns}) > _MOST_SPEAKERS for turns in recordings.values()):
        raise ValueError(f"a recording has over {_MOST_SPEAKERS:,} speakers")
    return recordings

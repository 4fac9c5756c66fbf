"""Subtitles in WebVTT and SRT.

Their libraries hold files to the standards, and pass over a cue whose times are odd or whose text has an arrow, or take
its name for text. Real files have all of those, and no text may be lost, so the cues are found here.
"""

import html
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from zarengine.corpus.formats.interface import DocumentReader
from zarengine.corpus.formats.speaker_labels import caption_labels
from zarengine.corpus.transcripts import Unit, has_stop, space_between, turns_record
from zarengine.schema.speech import to_seconds

_TIMING = re.compile(r"\s{0,9}(\S{0,20})\s{0,9}-->\s{0,9}(\S{0,20})")
_CLOCK = re.compile(r"\d:\d")
_EXACT_CLOCK = re.compile(r"[\d:]+:\d+[.,]\d+")
_COMMENT = re.compile(r"(?:NOTE|STYLE|REGION)(?:\s|$)")
_SPECIAL = re.compile(r"[<&\\\u200e-\u202c]")
"""What a line needs to hold anything but its text."""
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]+)>")
_BREAK = re.compile(r"(?i:<br ?/?>)|\\N|(?=<v[\s.])")
_READING = re.compile(r"<r[tp]>[^<]*(?:</r[tp]>)?")
# Only real tags, since narration is written in angle brackets too.
_MARKUP = re.compile(
    r"</?(?i:[ibuscvp]|lang|font|span|ruby|rb|em|strong)(?:\.[^ <>]*)?(?: [a-z-]+ ?=[^<>]*)?>"
    r"|<(?:v(?:\.[^\s<>]*)?|lang)\s[^<>]*>|<[\d:]+[.,]\d+>|\{\\[^{}]*\}"
)
_ENDS_SENTENCE = re.compile(r"(?:です|ます|ました|でした|ません|ください|[だたるいす][よねかぞ]|[」』）>＞♪])$")
_OPENS_TURN = ("-", "–", "－", "≫", ">>", "♪")


class Caption(NamedTuple):
    """A line of a cue."""

    text: str
    speaker: str | None = None


class Cue(NamedTuple):
    """What is shown at one time."""

    start: float | None
    end: float | None
    lines: list[Caption]


class SubtitleReader(DocumentReader):
    """Reads a file as one record, with a turn for each cue, or for each speaker in it."""

    noun = "transcript"

    def parse(self, text: str) -> list[dict[str, Any]]:
        """Return the one record."""
        has_header = text.lstrip().startswith("WEBVTT")
        lines = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").split("\n")
        places = list(_timing_lines(lines))
        if not places and text.strip() and not has_header:
            raise ValueError("it has no cue")
        return [subtitles_record(list(_cues(lines, places, has_header or self.file.suffix == ".vtt")))]


def _timing_lines(lines: list[str]) -> Iterator[int]:
    """Yield the index of each line that gives a cue's times. Times that are odd count only where a cue can start."""
    latest = -2
    for at, line in enumerate(lines):
        found = _TIMING.match(line) if "-->" in line else None
        if not found or not _CLOCK.search(found[0]):
            continue
        is_exact = _EXACT_CLOCK.fullmatch(found[1]) or _EXACT_CLOCK.fullmatch(found[2])
        if is_exact or (at - latest > 1 and _can_start_cue(lines[max(0, at - 2) : at])):
            latest = at
            yield at


def _can_start_cue(above: list[str]) -> bool:
    """Say whether times may follow two lines: after a blank one, or after a cue's name or number."""
    return len(above) < 2 or not all(map(str.strip, above)) or above[-1].strip().isdigit()


def _cues(lines: list[str], places: list[int], is_vtt: bool) -> Iterator[Cue]:
    """Yield the cues, given the places of their times."""
    if not places:
        return
    above = [line for line in lines[: places[0]] if line.strip()]
    is_numbered = bool(above) and above[-1].strip().isdigit()
    if not is_vtt:
        yield Cue(None, None, _captions(above[:-1] if is_numbered else above))
    for at, following in pairwise([*places, len(lines)]):
        body = lines[at + 1 : following]
        if following < len(lines):
            body = _without_name(body, is_numbered, is_vtt)
        times = _TIMING.match(lines[at])
        assert times
        start, end = map(to_seconds, times.groups())
        yield Cue(start, end, _captions(_without_comments(body) if is_vtt else body))


def _without_name(body: list[str], is_numbered: bool, is_vtt: bool) -> list[str]:
    """Return the lines between two cues' times, less the last if that is the second cue's number or name."""
    last = body[-1].strip() if body else ""
    stands_alone = len(body) > 1 and not body[-2].strip()
    if last.isdigit():
        return body[:-1] if is_numbered or stands_alone else body
    return body[:-1] if is_vtt and stands_alone else body


def _without_comments(body: list[str]) -> list[str]:
    """Return a cue's lines less WebVTT's comments, each of which runs from a blank line to the next."""
    kept = body[:1]
    in_comment = False
    for before, line in pairwise(body):
        if not before.strip():
            in_comment = bool(_COMMENT.match(line))
        if not in_comment:
            kept.append(line)
    return kept


def _captions(body: list[str]) -> list[Caption]:
    """Return a cue's lines as they are shown, each with the speaker of the last voice tag."""
    captions = []
    speaker = None
    for line in filter(None, body):
        if not _SPECIAL.search(line):
            captions += [Caption(line.strip(), speaker)] if line.strip() else []
            continue
        for piece in _BREAK.split(_READING.sub("", line)):
            voice = _VOICE.match(piece)
            if voice:
                speaker = " ".join(html.unescape(voice[1]).split())
            text = html.unescape(_MARKUP.sub("", piece)).strip("\u200e\u200f\u202a\u202c").strip()
            if text:
                captions.append(Caption(text, speaker))
    return captions


def subtitles_record(cues: list[Cue]) -> dict[str, Any]:
    """Return cues of any format as a record: each line once, without speakers' labels, and joined into sentences."""
    cues = _unrolled([cue for cue in cues if cue.lines])
    unvoiced = ["" if line.speaker else line.text for cue in cues for line in cue.lines]
    labels = iter(caption_labels(unvoiced, len(cues)))
    turns: list[Unit] = []
    named = None  # a label holds until the next
    for cue in cues:
        own: list[Unit] = []
        for text, speaker in cue.lines:
            label = next(labels)
            if label:
                named = label.name
                text = label.said
            speaker = speaker or named
            if own and own[-1]["speaker"] == speaker and text and _continues(own[-1]["text"][-1], text):
                own[-1]["text"] += [space_between(own[-1]["text"][-1], text), text]
            elif text:
                own.append({"start": cue.start, "end": cue.end, "speaker": speaker, "text": [text]})
        turns += [turn | {"text": "".join(turn["text"])} for turn in own]
    return turns_record(turns)


def _continues(before: str, line: str) -> bool:
    """Say whether a line of a cue goes on with the sentence of the line above it."""
    return not (has_stop(before) or _ENDS_SENTENCE.search(before[-8:]) or line.startswith(_OPENS_TURN))


def _unrolled(cues: list[Cue]) -> list[Cue]:
    """Return cues with each line once, if they roll up the screen or light up word by word, and so repeat lines."""
    repeats = [_repeated(before.lines, cue.lines) for before, cue in pairwise(cues)]
    rolls = any(0 < count < len(cue.lines) for count, cue in zip(repeats, cues[1:], strict=True))
    # Two or three cues that are alike may be someone who says "No. No."
    if 2 * sum(map(bool, repeats)) <= len(repeats) or not (rolls or len(repeats) > 2):
        return cues
    kept = cues[:1]
    for count, cue in zip(repeats, cues[1:], strict=True):
        if count < len(cue.lines):
            kept.append(cue._replace(lines=cue.lines[count:]))
        else:
            kept[-1] = kept[-1]._replace(end=cue.end)
    return kept


def _repeated(before: list[Caption], lines: list[Caption]) -> int:
    """Count the first lines of a cue that were the last of the one before. A screen shows at most four."""
    if lines[0] not in before[-4:]:
        return 0
    return next((count for count in range(min(4, len(before)), 0, -1) if before[-count:] == lines[:count]), 0)

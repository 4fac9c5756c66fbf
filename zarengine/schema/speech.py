"""What is known of a spoken record besides its text: who says which part, when, and with what prosody."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

UNKNOWN, NO, YES = range(3)
"""The values of a prosodic label."""
_STOP = re.compile(r"[。．？！?!]|(?<!\bMr)(?<!\bMs)(?<!\bDr)(?<=\w\w)\.(?: |$)")
_PAUSE = 0.8  # seconds of silence that end a sentence in words without punctuation


class RecordError(Exception):
    """One record cannot be processed. The message has the form "Cause (details). Remedy."."""


@dataclass(frozen=True)
class Speech:
    """A text as a sequence of *units*, which are its turns or its words."""

    text: str
    are_words: bool
    offsets: np.ndarray
    """Per unit, its start and end in the text."""
    speakers: list[str | None]
    times: np.ndarray
    """Per unit, its start and end in seconds, or NaN."""
    labels: np.ndarray
    """Per unit, whether it has an accent and whether it ends a phrase."""
    cuts: np.ndarray
    """Per unit, whether a sentence must start with it."""
    tags: Sequence[str | None] = ()
    """Per unit, the part of speech that it was given."""
    audio: str | None = None
    pitch: np.ndarray | None = None
    """Per word, its F0 in hertz at evenly spaced times, and 0 where it is not voiced."""

    @property
    def timed(self) -> np.ndarray:
        """Per unit, whether it has both times."""
        return ~np.isnan(self.times).any(1)

    @property
    def nuclear(self) -> np.ndarray:
        """Per unit, whether it has the last accent of its phrase. A phrase also ends where the speaker changes."""
        accent, boundary = self.labels.T
        ends = (boundary == YES) | np.append(changes(self.speakers)[1:], True)[: len(boundary)]
        phrase, accented = np.cumsum(ends) - ends, np.flatnonzero(accent == YES)
        nuclear = np.where(accent == UNKNOWN, UNKNOWN, NO)
        nuclear[accented[np.diff(phrase[accented], append=-1) != 0]] = YES
        unclear = np.isin(phrase, phrase[(boundary == UNKNOWN) & ~ends])
        return np.where(unclear & (accent == YES), UNKNOWN, nuclear)


def changes(speakers: Sequence[str | None]) -> np.ndarray:
    """Say where the speaker is another than just before."""
    return np.array([at == 0 or name != speakers[at - 1] for at, name in enumerate(speakers)], bool)


def read_speech(units: Any, are_words: bool, text: str | None, separator: str, audio: str | None = None) -> Speech:
    """Check a record's `turns` or `words`. They are found in its `text`, or if it has none are joined to make it."""
    noun = "word" if are_words else "turn"
    if not isinstance(units, list):
        raise RecordError(f'Malformed {noun}s (not a list). Write them as [{{"text": "…"}}], or give --text-field.')
    for number, unit in enumerate(units, 1):
        if not isinstance(unit, dict) or not isinstance(unit.get("text"), str):
            raise RecordError(f'Malformed {noun}s (number {number} has no text). Write each as {{"text": "…"}}.')
    pieces, speakers = [unit["text"] for unit in units], [_name(unit.get("speaker")) for unit in units]
    lengths = np.fromiter(map(len, pieces), np.int64, len(pieces))
    if text is None:
        text, starts = separator.join(pieces), np.cumsum(lengths + len(separator)) - lengths - len(separator)
    else:
        starts = np.array(_locate(pieces, text, noun), np.int64)
    times = np.array([[_time(unit, "start"), _time(unit, "end")] for unit in units], float).reshape(-1, 2)
    labels = np.array([[_label(unit, "accent"), _label(unit, "boundary")] for unit in units], np.int8).reshape(-1, 2)
    _check_order(times, speakers, pieces)
    cuts = changes(speakers)
    if not are_words:
        cuts |= np.isnan(times[:, 0])  # turns with times are subtitles, which break anywhere
    elif 60 * len(_STOP.findall(text)) < len(units):
        cuts[1:] |= times[1:, 0] - times[:-1, 1] >= _PAUSE
    offsets = np.stack([starts, starts + lengths], 1)
    tags = [_name(unit.get("pos")) for unit in units]
    return Speech(text, are_words, offsets, speakers, times, labels, cuts, tags, audio, _pitch(units))


def _locate(pieces: Sequence[str], text: str, noun: str) -> list[int]:
    starts, at = [], 0
    for number, piece in enumerate(pieces, 1):
        if (at := text.find(piece, at)) < 0:
            raise RecordError(f"Text and {noun}s differ (at {noun} {number}, {piece[:30]!r}). Give only one of them.")
        starts.append(at)
        at += len(piece)
    return starts


def _name(value: Any) -> str | None:
    return None if value is None else str(value).strip() or None


def _time(unit: Mapping[str, Any], name: str) -> float:
    if (value := unit.get(name)) is None or value == "":
        return math.nan
    try:
        if not isinstance(value, bool) and not math.isinf(seconds := float(value)) and not seconds < 0:
            return seconds
    except (TypeError, ValueError, OverflowError):
        pass
    raise RecordError(f"Invalid time ({name} {value!r:.30} of {unit['text'][:30]!r}). Give seconds, from 0 up.")


def _label(unit: Mapping[str, Any], name: str) -> int:
    if (value := unit.get(name)) is None:
        return UNKNOWN
    if value not in (True, False):
        raise RecordError(f"Invalid label ({name} {value!r:.30} of {unit['text'][:30]!r}). Give true, false or null.")
    return YES if value else NO


def _pitch(units: Sequence[Mapping[str, Any]]) -> np.ndarray | None:
    """Return the contour that `zarengine prosody` gave these words, if it did."""
    found = [unit.get("pitch") for unit in units]
    try:
        width = max((len(samples) for samples in found if samples), default=0)
        return np.array([samples or [0] * width for samples in found], np.int16) if width else None
    except (TypeError, ValueError, OverflowError):
        return None


def _check_order(times: np.ndarray, speakers: Sequence[str | None], pieces: Sequence[str]) -> None:
    """Times may overlap. They may not end before they start, nor before the same speaker's last unit started."""
    latest: dict[str | None, float] = {}
    for number, ((start, end), speaker) in enumerate(zip(times.tolist(), speakers, strict=True)):
        if end < start or end < latest.get(speaker, 0):
            place = f"{pieces[number][:30]!r}, number {number + 1}, from {start:g} to {end:g} s"
            raise RecordError(f"Times run backwards ({place}). Correct them, or put the records in order of time.")
        if not math.isnan(start):
            latest[speaker] = start

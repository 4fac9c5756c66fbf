"""What is known of a spoken record besides its text: who says which part, when, and with what prosody."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

UNKNOWN, NO, YES = range(3)
"""The values of a prosodic label."""
_STOP = re.compile(r"[。．？！?!]|(?<!\bMr)(?<!\bMs)(?<!\bDr)(?<=\w\w)\.(?: |$)")
_WORDS_A_STOP = 60  # with more words than this to a full stop, speech counts as having no punctuation
_LETTERS_A_WORD = 5
_CLOCK = re.compile(r"(?:(\d{1,6}):)?(\d{1,4}):(\d\d?(?:\.\d{1,9})?)")
_LATIN_JOINT = re.compile(r"[A-Za-z0-9]{2} [A-Za-z0-9]{2}")
_PAUSE = 0.8  # seconds of silence that end a sentence in words without punctuation


class RecordError(Exception):
    """One record cannot be processed. The message has the form "Cause (details). Remedy."."""


class SpeakerTurn(NamedTuple):
    """A stretch of a recording, in seconds, in which someone speaks."""

    start: float
    end: float
    speaker: str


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
        is_speakers_last = np.append(changes(self.speakers)[1:], True)[: len(boundary)]
        ends = (boundary == YES) | is_speakers_last
        phrase = np.cumsum(ends) - ends
        accented = np.flatnonzero(accent == YES)
        is_last_of_phrase = np.diff(phrase[accented], append=-1) != 0
        nuclear = np.where(accent == UNKNOWN, UNKNOWN, NO)
        nuclear[accented[is_last_of_phrase]] = YES
        may_be_split = np.isin(phrase, phrase[(boundary == UNKNOWN) & ~ends])
        return np.where(may_be_split & (accent == YES), UNKNOWN, nuclear)


def changes(speakers: Sequence[str | None]) -> np.ndarray:
    """Say where the speaker is another than just before."""
    return np.array([at == 0 or name != speakers[at - 1] for at, name in enumerate(speakers)], bool)


def read_speech(
    units: Any,
    are_words: bool,
    text: str | None,
    separator: str,
    audio: str | None = None,
    diarisation: Sequence[SpeakerTurn] = (),
) -> Speech:
    """Check a record's `turns` or `words`. They are found in its `text`, or if it has none are joined to make it.

    A time that cannot be right becomes unknown. Units that tell no speakers apart get those of the `diarisation`.
    """
    noun = "word" if are_words else "turn"
    pieces = _pieces(units, noun)
    if text is None:
        text, starts = _joined(pieces, separator)
    else:
        starts = _located(pieces, text, noun)
    lengths = np.fromiter(map(len, pieces), np.int64, len(pieces))
    offsets = np.column_stack([starts, starts + lengths]).astype(np.int64)
    speakers = [speaker_name(unit.get("speaker")) for unit in units]
    times = _times(units, speakers)
    if diarisation and len(set(speakers)) < 2:
        speakers = _diarised(times, diarisation)
    labels = np.column_stack([_labels(units, "accent"), _labels(units, "boundary")])
    cuts = changes(speakers) | _sentence_starts(text, offsets, times, are_words)
    tags = [str(unit.get("pos") or "").strip() or None for unit in units]
    return Speech(text, are_words, offsets, speakers, times, labels, cuts, tags, audio, _pitch(units))


def _pieces(units: Any, noun: str) -> list[str]:
    """Return the text of each unit."""
    if not isinstance(units, list):
        raise RecordError(f'Malformed {noun}s (not a list). Write them as [{{"text": "…"}}], or give --text-field.')
    for number, unit in enumerate(units, 1):
        if not isinstance(unit, dict) or not isinstance(unit.get("text"), str):
            raise RecordError(f'Malformed {noun}s (number {number} has no text). Write each as {{"text": "…"}}.')
    return [unit["text"] for unit in units]


def _joined(pieces: Sequence[str], separator: str) -> tuple[str, list[int]]:
    """Return pieces as one text, and where each starts. Even in Japanese, a space parts Apple from Watch."""
    if not separator:
        gaps = [" " * _are_latin_words(before, piece) for before, piece in pairwise(pieces)]
    else:
        gaps = [separator] * (len(pieces) - 1)
    parts = [piece + gap for piece, gap in zip(pieces, [*gaps, ""], strict=False)]
    return "".join(parts), list(accumulate(map(len, parts), initial=0))[:-1]


def _are_latin_words(before: str, after: str) -> bool:
    return bool(_LATIN_JOINT.fullmatch(f"{before[-2:]} {after[:2]}")) and not (before + after).isdigit()


def _located(pieces: Sequence[str], text: str, noun: str) -> list[int]:
    """Return where each piece starts in a text that holds them all in order."""
    starts = []
    end = 0
    for number, piece in enumerate(pieces, 1):
        start = text.find(piece, end)
        if start < 0:
            raise RecordError(f"Text and {noun}s differ (at {noun} {number}, {piece[:30]!r}). Give only one of them.")
        starts.append(start)
        end = start + len(piece)
    return starts


def _sentence_starts(text: str, offsets: np.ndarray, times: np.ndarray, are_words: bool) -> np.ndarray:
    """Say which units must start a sentence, whoever speaks."""
    opens_line = np.zeros(len(offsets), bool)
    if "\n" in text:
        opens_line[1:] = ["\n" in text[end:start] for (_, end), (start, _) in pairwise(offsets.tolist())]
    words = len(offsets) if are_words else len(text) / _LETTERS_A_WORD
    is_unpunctuated = _WORDS_A_STOP * len(_STOP.findall(text)) < words
    if not are_words:
        # Turns with times are subtitles, which break anywhere. Only for want of punctuation does that end a sentence.
        return np.isnan(times).any(1) | (opens_line & is_unpunctuated)
    if is_unpunctuated:
        starts, ends = times.T
        opens_line[1:] |= starts[1:] - ends[:-1] >= _PAUSE
    return opens_line


def speaker_name(value: Any) -> str | None:
    """Return a speaker's name or number as a string, and None for none."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return None if value is None else str(value).strip() or None


def to_seconds(value: Any) -> float | None:
    """Return a time that is given in seconds or as on a clock, such as 1:02:03.5. None is for what is no time."""
    if isinstance(value, str):
        value = (value if value.isascii() else unicodedata.normalize("NFKC", value)).replace(",", ".")
        if ":" in value:
            return _clock_seconds(value)
    elif value is None or isinstance(value, bool):
        return None
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if 0 <= number < math.inf else None


def _clock_seconds(written: str) -> float | None:
    clock = _CLOCK.fullmatch(written.strip())
    if not clock:
        return None
    hours, minutes, seconds = clock.groups("0")
    return round(3600 * int(hours) + 60 * int(minutes) + float(seconds), 6)


def _times(units: Sequence[Mapping[str, Any]], speakers: Sequence[str | None]) -> np.ndarray:
    """Return each unit's start and end. They are NaN if it ends before it starts, or is out of its speaker's order."""
    times = np.array([[to_seconds(unit.get(side)) for unit in units] for side in ("start", "end")], float).T.copy()
    starts, ends = times.T
    times[ends < starts] = math.nan
    timed: dict[str | None, list[int]] = {}
    for at in np.flatnonzero(~np.isnan(times).any(1)).tolist():
        timed.setdefault(speakers[at], []).append(at)
    for own in map(np.array, timed.values()):
        times[own[_out_of_order(starts[own], ends[own])]] = math.nan
    return times


def _out_of_order(starts: np.ndarray, ends: np.ndarray) -> list[int]:
    """Return the units whose times stray from their neighbours'. Overlaps are in order, and so is a clock's restart."""
    strays = []
    for at in (np.flatnonzero(ends[1:] < starts[:-1]) + 1).tolist():
        is_next_early_too = at + 1 < len(ends) and ends[at + 1] < starts[at - 1]
        if not is_next_early_too:
            strays.append(at)
        elif at < 2 or ends[at] >= starts[at - 2]:
            strays.append(at - 1)
    return strays


def _diarised(times: np.ndarray, diarisation: Sequence[SpeakerTurn]) -> list[str | None]:
    """Return, per unit, who speaks longest during it or else nearest to it. One with no times follows the last."""
    spans: dict[str, list[tuple[float, float]]] = {}
    for start, end, name in sorted(diarisation):
        own = spans.setdefault(name, [])
        if own and start <= own[-1][1]:
            own[-1] = (own[-1][0], max(own[-1][1], end))
        else:
            own.append((start, end))
    starts = times[:, 0]
    ends = np.fmax(starts, times[:, 1])
    best = np.full(len(times), -math.inf)
    chosen = np.full(len(times), None, object)
    for name, own in spans.items():
        fit = _closeness(starts, ends, np.array(own))
        chosen[fit > best] = name
        best = np.fmax(best, fit)
    speakers = []
    latest = next(filter(None, chosen), None)
    for name in chosen:
        latest = name or latest
        speakers.append(latest)
    return speakers


def _closeness(starts: np.ndarray, ends: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Return the seconds that each unit shares with some ordered spans or, negated, those that part it from them."""
    first, last = spans.T
    spoken_by_end = np.cumsum(last - first)
    spoken = np.column_stack([spoken_by_end - (last - first), spoken_by_end]).ravel()
    shared = np.interp(ends, spans.ravel(), spoken) - np.interp(starts, spans.ravel(), spoken)
    following = np.searchsorted(first, starts, "right")
    gap_before = starts - np.append(-math.inf, last)[following]
    gap_after = np.append(first, math.inf)[following] - ends
    return np.where(shared > 1e-6, shared, -np.maximum(0, np.minimum(gap_before, gap_after)))


def _labels(units: Sequence[Mapping[str, Any]], name: str) -> np.ndarray:
    return np.array([UNKNOWN if unit.get(name) is None else _label(unit, name) for unit in units], np.int8)


def _label(unit: Mapping[str, Any], name: str) -> int:
    value = unit[name]
    if value not in (True, False):
        raise RecordError(f"Invalid label ({name} {value!r:.30} of {unit['text'][:30]!r}). Give true, false or null.")
    return YES if value else NO


def _pitch(units: Sequence[Mapping[str, Any]]) -> np.ndarray | None:
    """Return the contour that `zarengine prosody` gave these words, if it did."""
    found = [unit.get("pitch") for unit in units]
    if all(samples is None for samples in found):
        return None
    try:
        width = max((len(samples) for samples in found if samples), default=0)
        pitch = np.array([samples or [0] * width for samples in found], np.int16)
    except (TypeError, ValueError, OverflowError):
        return None
    return pitch if width and pitch.ndim == 2 else None

"""What transcripts of every format share: their units (words or turns), the order of those, and how lines join."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

Unit = dict[str, Any]
"""A word or a turn: its `text`, and where known its `start`, `end` and `speaker`."""

SILENCE = re.compile(r"|(?i:!?sil|spn?)|_|#|[<\[](?:[\w/@!+ -]{0,12}(?<![ぁ-ゖ])|[A-Za-z_]+|笑い)[>\]]")
"""Matches the whole of a label that aligners and recognisers write for a pause or a noise."""
JAPANESE = "ぁ-ヿ㐀-鿿々、。「」！？"
_UNSPACED = re.compile(f"[{JAPANESE}ก-๛]")
_SPACE_IN_JAPANESE = re.compile(f"(?<=[{JAPANESE}]) (?=[{JAPANESE}0-9])|(?<=[0-9]) (?=[{JAPANESE}])")
_STOPPED = re.compile(r"[。．？！?!.…][」』）)\"”’']*$")
_GOES_ON = re.compile(r"(?:[がをに、，→]|(?<!こんにち)(?<!こんばん)(?<!それで)は)$")
_RUN_GAP = 0.6  # seconds of silence after which another speaker's overlapping words may come in


def in_turns(units: Sequence[Unit]) -> list[Unit]:
    """Order several speakers' words by time, but keep together what one says while another talks over them."""
    if len({unit.get("speaker") for unit in units}) < 2:
        return list(units)
    runs: list[list[Unit]] = []
    open_runs: dict[str | None, tuple[list[Unit], float]] = {}  # each speaker's last run, and when that ended
    latest = (-math.inf, -math.inf)  # the times of the unit before
    for start, end, unit in sorted(_with_times(units), key=lambda timed: timed[0]):
        speaker = unit.get("speaker")
        run, run_end = open_runs.get(speaker, ([], -math.inf))
        is_answered = bool(run) and run is not runs[-1] and run_end <= latest[0] and latest[1] <= start
        if not run or is_answered or start - run_end > _RUN_GAP:
            run = []
            runs.append(run)
        run.append(unit)
        open_runs[speaker] = (run, end)
        latest = (start, end)
    return [unit for run in runs for unit in run]


def _with_times(units: Sequence[Unit]) -> Iterable[tuple[float, float, Unit]]:
    """Yield each unit after its start and end. One that lacks them stays where its speaker's last one was."""
    latest: dict[str | None, tuple[float, float]] = {}
    for unit in units:
        speaker = unit.get("speaker")
        if unit.get("start") is not None and unit.get("end") is not None:
            latest[speaker] = (unit["start"], unit["end"])
        yield *latest.get(speaker, (0.0, 0.0)), unit


def whisper_words(pieces: list[Unit], language: str | None) -> list[Unit]:
    """Return words. Where Whisper marks them with a leading space, a piece that has none continues the one before."""
    is_marked = any(piece["word"].startswith(" ") for piece in pieces)
    is_spaced = is_marked and language not in ("ja", "japanese", "zh", "chinese", "th")
    words: list[Unit] = []
    for piece in pieces:
        text = piece["word"].strip()
        continues = is_spaced and not piece["word"].startswith(" ") and not _UNSPACED.match(text)
        if continues and words and piece.get("speaker") == words[-1]["speaker"]:
            words[-1] |= {"text": words[-1]["text"] + text, "end": piece.get("end")}
        elif text:
            words.append({"text": text} | {key: piece.get(key) for key in ("start", "end", "speaker")})
    return words


def unspaced(lines: Sequence[str]) -> list[str]:
    """Return Japanese lines without the spaces that some recognisers put after every character or word.

    A space here and there is a captioner's comma, and stays.
    """
    text = "\n".join(lines)
    if 3 * len(_SPACE_IN_JAPANESE.findall(text)) < max(9, len(_UNSPACED.findall(text))):
        return list(lines)
    return [_SPACE_IN_JAPANESE.sub("", line) for line in lines]


def space_between(before: str, after: str) -> str:
    """Return what parts two pieces of one sentence: a space, but nothing in Japanese and its like."""
    return "" if _UNSPACED.match(before[-1:]) or _UNSPACED.match(after) else " "


def has_stop(line: str) -> bool:
    """Say whether a line ends with a sentence's punctuation."""
    return _STOPPED.search(line[-8:]) is not None


def goes_on(line: str) -> bool:
    """Say whether a Japanese line ends with a particle or a comma that needs more."""
    return _GOES_ON.search(line[-8:]) is not None


def turns_record(turns: list[Unit]) -> dict[str, Any]:
    """Return the record of a transcript that is cut by the clock, not by sentences, as subtitles are.

    Its text has a line for each turn, except where a Japanese sentence plainly runs on into the next.
    """
    for turn, text in zip(turns, unspaced([turn["text"] for turn in turns]), strict=True):
        turn["text"] = text
    pieces = [turn["text"] for turn in turns[:1]]
    for before, turn in pairwise(turns):
        runs_on = before.get("speaker") == turn.get("speaker") and goes_on(before["text"])
        pieces.append(turn["text"] if runs_on else "\n" + turn["text"])
    return {"text": "".join(pieces), "turns": turns}

"""Records from transcripts: Whisper and WhisperX JSON, Praat TextGrid, CTM, WebVTT and SRT."""

import html
import math
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

Unit = dict[str, Any]
_SILENCE = re.compile(r"(?i)|!?sil|sp|spn|_|#|<[^<>]*>|\[[^\[\]]*\]")
_WORD_TIER = re.compile(r"(?i)(?:^|[\W_])(?:words?|wrd|ort(?:-mau)?|単語)$|^(?:words?|wrd|単語)[@_ -]")
_TONE_TIER = re.compile(r"(?i)tones?|tobi|todi")
_OTHER_TIER = re.compile(r"(?i)(?<![a-z])(?:phone(?:me)?|segment|syllable|mau|kan|break|comment|misc)s?(?![a-z])")
_TIME = r"(?:(\d+):)?(\d\d?):(\d\d)[.,](\d{1,3})"
_CUE = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}")
_VOICE, _MARKUP = re.compile(r"<v(?:\.[^ >]*)? ([^<>]+)>"), re.compile(r"</?[A-Za-z0-9][^<>]*>|\{\\[^{}]*\}")
_EXPONENT = re.compile(r"((?:xmin|xmax|number) = )([\d.]+e[-+]?\d+)")  # which praatio cannot read
_RUBY = re.compile(r"<r[tp]>[^<]*(?:</r[tp]>)?")
_NAMED = re.compile(r"(?:\[([^\[\]]{1,60})\]|([^:：。?!]{1,60}))(?:: |：)\s*")
_RUN_GAP = 0.6  # seconds of silence after which another speaker's overlapping words may come in


def in_turns(units: Sequence[Unit]) -> list[Unit]:
    """Order several speakers' words by time, but keep together what one says while another talks over them."""
    if len({unit.get("speaker") for unit in units}) < 2:
        return list(units)
    runs, last, latest = list[list[Unit]](), dict[str | None, list[Unit]](), dict[str | None, Unit]()
    for unit in sorted(units, key=lambda unit: unit["start"]):
        run = last.get(speaker := unit.get("speaker"))
        end = run[-1]["end"] if run else -math.inf
        answered = any(
            end <= other["start"] and other["end"] <= unit["start"] for name, other in latest.items() if name != speaker
        )
        if run is None or answered or unit["start"] - end > _RUN_GAP:
            runs.append(run := [])
        run.append(unit)
        last[speaker], latest[speaker] = run, unit
    return [unit for run in runs for unit in run]


def whisper_words(pieces: list[Unit], language: str | None) -> list[Unit]:
    """Return words. Where Whisper marks them with a leading space, a piece that has none continues the one before."""
    spaced = language not in ("ja", "japanese", "zh", "chinese", "th") and any(p["word"][:1] == " " for p in pieces)
    words: list[Unit] = []
    for piece in pieces:
        if spaced and words and piece["word"][:1] != " " and piece.get("speaker") == words[-1]["speaker"]:
            words[-1] |= {"text": words[-1]["text"] + piece["word"].strip(), "end": piece.get("end")}
        elif piece["word"].strip():
            words.append({"text": piece["word"].strip()} | {key: piece.get(key) for key in ("start", "end", "speaker")})
    return words


def _are_units(value: Any, *keys: str) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) and item.keys() >= set(keys) for item in value)


def from_whisper(fields: dict[str, Any]) -> dict[str, Any]:
    """Return a JSON object as a record of words, or of turns where it has no word times, if it is Whisper's."""
    segments, listed = fields.get("segments"), fields.get("words")
    has_words = bool(listed) and _are_units(listed, "word")
    if not has_words and not (_are_units(segments, "text", "start", "end") and (segments or not fields.get("text"))):
        return fields
    rest = {key: value for key, value in fields.items() if key not in ("text", "segments", "words", "word_segments")}
    if not has_words and not any(segment.get("words") for segment in segments or ()):
        turns = [
            {key: s.get(key) for key in ("start", "end", "speaker")} | {"text": s["text"].strip()}
            for s in segments or ()
        ]
        return rest | {"turns": turns}
    if has_words:  # OpenAI's service lists bare words beside the text, which has the punctuation
        words = whisper_words(fields["words"], fields.get("language"))
        return rest | {"words": words} | ({"text": text} if _holds(text := fields.get("text"), words) else {})
    lead = " " * any(
        str(word.get("word"))[:1] == " " for segment in segments or () for word in segment.get("words") or ()
    )
    pieces = [piece for segment in segments or () for piece in _pieces(segment, lead)]
    return rest | {"words": whisper_words(pieces, fields.get("language"))}


def _holds(text: Any, words: list[Unit]) -> bool:
    at = 0 if isinstance(text, str) else -1
    for word in words:
        at = at if at < 0 or (at := text.find(word["text"], at)) < 0 else at + len(word["text"])
    return at >= 0


def _pieces(segment: Unit, lead: str) -> Iterator[Unit]:
    """WhisperX leaves a number without times or a speaker, and a segment that it could not align without words."""
    for word in segment.get("words") or [{"word": lead + piece} for piece in segment["text"].split()]:
        yield word | {
            "word": word.get("word", word.get("text")),
            "speaker": word.get("speaker", segment.get("speaker")),
        }


def parse_ctm(text: str) -> Iterator[dict[str, Any]]:
    """Yield a record for each recording. If it has several channels, they are its speakers."""
    recordings: dict[str, list[Unit]] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if (cells := line.split()) and not line.lstrip().startswith(";;"):
            try:
                start, end = float(cells[2]), round(float(cells[2]) + float(cells[3]), 4)
                word = {"text": cells[4], "start": start, "end": end, "speaker": cells[1]}
            except (ValueError, IndexError) as error:
                raise ValueError(f"line {number} is not: recording channel start duration word") from error
            recordings.setdefault(cells[0], []).extend([] if _SILENCE.fullmatch(cells[4]) else [word])
    for name, words in recordings.items():
        if len({word["speaker"] for word in words}) == 1:
            words = [word | {"speaker": None} for word in words]
        yield {"id": name, "words": in_turns(words)}


def parse_subtitles(text: str) -> Iterator[dict[str, Any]]:
    """Yield the one record of a WebVTT or SRT file: a turn per cue, with the speaker that its tag or prefix names."""
    cues, lines, shown = list[Unit](), [*text.splitlines(), ""], list[list[str]]()
    starts = [at for at, line in enumerate(lines) if "-->" in line]
    if not starts and text.strip() and not text.lstrip().startswith("WEBVTT"):
        raise ValueError("it has no cue")
    for at, following in zip(starts, [*starts[1:], len(lines)], strict=False):
        if not (times := _CUE.match(lines[at])):
            raise ValueError(f"line {at + 1} has unreadable times")
        span, speaker = {"start": _seconds(*times.groups()[:4]), "end": _seconds(*times.groups()[4:])}, None
        body = _payload(lines[at + 1 : following], following < len(lines))
        marked = [part for line in body for part in re.split("(?=<v[ .])", _RUBY.sub("", line))]
        shown.append([html.unescape(_MARKUP.sub("", line)).strip() for line in marked])
        for source, line in zip(marked, shown[-1], strict=True):
            speaker = html.unescape(voice[1]) if (voice := _VOICE.search(source)) else speaker
            cues += [span | {"speaker": speaker, "text": line}] if line else []
    # Rolling captions, and those that light up word by word, show most lines again in the next cue.
    if 2 * sum(bool(set(filter(None, one)) & set(other)) for one, other in pairwise(shown)) > max(len(shown), 3):
        kept = list[Unit]()
        for cue in cues:
            if kept and cue["text"] == kept[-1]["text"]:
                kept[-1]["end"] = cue["end"]
            else:
                kept.append(cue)
        cues = kept
    # A colon in one line of many is only a colon.
    named = [None if cue["speaker"] else _NAMED.match(cue["text"]) for cue in cues]
    if 2 * len({cue["start"] for cue, found in zip(cues, named, strict=True) if found}) > len(starts):
        for at, (cue, found) in enumerate(zip(cues, named, strict=True)):
            if found:
                cue |= {"speaker": found[1] or found[2], "text": cue["text"][found.end() :]}
            elif at and not cue["speaker"]:
                cue["speaker"] = cues[at - 1]["speaker"]
    yield {"turns": cues}


def _payload(lines: list[str], has_next: bool) -> list[str]:
    """Return a cue's text, given the lines up to the next cue's times, the last of which may be that cue's name."""
    if has_next and lines and (lines[-1].strip().isdigit() or (lines[1:] and not lines[-2].strip())):
        lines = lines[:-1]
    block = re.split("\n\n", "\n".join(lines).strip("\n"))[0]
    return [] if re.match(r"(?:NOTE|STYLE)\b", block) else block.split("\n")


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str) -> float:
    return round(3600 * int(hours or 0) + 60 * int(minutes) + float(f"{seconds}.{fraction}"), 3)


def parse_textgrid(text: str) -> Iterator[dict[str, Any]]:
    """Yield the one record of a TextGrid. Its tiers of words, or failing those of utterances, are its speakers."""
    from praatio.utilities.textgrid_io import parseTextgridStr

    if "TextGrid" not in text[:200]:
        raise ValueError("it has no TextGrid header")
    try:
        plain = _EXPONENT.sub(lambda found: f"{found[1]}{float(found[2]):.9f}", re.sub("\r\n?", "\n", text))
        tiers = parseTextgridStr(plain.rstrip() + "\n")["tiers"]
    except Exception as error:  # praatio's errors have no common base
        raise ValueError("its tiers cannot be read") from error
    intervals = [tier for tier in tiers if tier["class"] == "IntervalTier" and not _TONE_TIER.fullmatch(tier["name"])]
    chosen = [tier for tier in intervals if _WORD_TIER.search(tier["name"])]
    are_words = bool(chosen)
    if not (chosen := chosen or [tier for tier in intervals if not _OTHER_TIER.search(tier["name"])]):
        raise ValueError("no interval tier holds words; name one words")
    units = []
    for tier in chosen:
        speaker = _WORD_TIER.sub("", tier["name"]).strip(" -_") if are_words or chosen[1:] else None
        units += [
            {"text": label.strip(), "start": float(start), "end": float(end), "speaker": speaker or None}
            for start, end, label in tier["entries"]
            if not _SILENCE.fullmatch(label.strip())
        ]
    are_words = are_words or all(" " not in unit["text"] and unit["end"] - unit["start"] < 2 for unit in units)
    if are_words and len(chosen) == 1:
        _add_tones(units, [tier for tier in tiers if _TONE_TIER.fullmatch(tier["name"])])
    yield {"words": in_turns(units)} if are_words else {"turns": sorted(units, key=lambda unit: unit["start"])}


def _add_tones(words: list[Unit], tiers: list[Mapping[str, Any]]) -> None:
    """In ToBI's notation a star marks an accent, and a final % the end of an intonation phrase."""
    if not (tones := [entry for tier in tiers for entry in tier["entries"]]) or not words:
        return
    starts = [word["start"] for word in words]
    for word in words:
        word |= {"accent": False, "boundary": False}
    for *times, label in tones:
        ends = label.strip().endswith("%")
        time = sum(map(float, times)) / len(times) - 0.02 * ends  # a boundary tone stands on its word's edge
        word = words[max(0, bisect_right(starts, time) - 1)]
        word |= {"accent": word["accent"] or "*" in label, "boundary": word["boundary"] or ends}

"""The JSON of speech recognisers: Whisper and its relatives, Amazon Transcribe, Deepgram and AssemblyAI.

Each layout is a function that returns a record, or None for an object that is not in that layout.
"""

from collections.abc import Iterable
from itertools import pairwise
from statistics import median
from typing import Any

from zarengine.corpus.transcripts import (
    Unit,
    goes_on,
    has_stop,
    in_turns,
    space_between,
    turns_record,
    unspaced,
    whisper_words,
)
from zarengine.schema.speech import speaker_name, to_seconds

Object = dict[str, Any]
_SAMPLE = 100  # words
_LONGEST_WORD = 20  # seconds; words that usually last longer than this are timed in milliseconds


def from_recogniser(fields: Object) -> Object | None:
    """Return a recogniser's answer as a record, and None for any other object. Raise ValueError if it is malformed."""
    if fields.keys().isdisjoint(("results", "words", "segments", "utterances")):
        return None
    try:
        return _amazon(fields) or _deepgram(fields) or _assemblyai(fields) or _whisper(fields)
    except (TypeError, AttributeError, LookupError) as error:
        raise ValueError("a word or a segment has no text") from error


def _are_units(value: Any, key: str) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) and key in item for item in value)


def _without(fields: Object, *names: str) -> Object:
    return {name: value for name, value in fields.items() if name not in names}


def _unit(text: str, start: Any, end: Any, speaker: Any) -> Unit:
    return {"text": text.strip(), "start": to_seconds(start), "end": to_seconds(end), "speaker": speaker_name(speaker)}


def _words_record(fields: Object, words: list[Unit], text: str, language: Any) -> Object:
    """Return the record of a service's `results`. Its `text` is used only if it gave no words."""
    stated = {"language": language} if language else {}
    return stated | _without(fields, "results") | ({"words": words} if words else {"text": text})


def _amazon(fields: Object) -> Object | None:
    results = fields.get("results")
    if not isinstance(results, dict) or not _are_units(results.get("transcripts"), "transcript"):
        return None
    # Older answers name the speakers only in a list of their own.
    segments = (results.get("speaker_labels") or {}).get("segments", ())
    speakers = {item["start_time"]: item["speaker_label"] for segment in segments for item in segment["items"]}
    channels = (results.get("channel_labels") or {}).get("channels") or [results]
    words: list[Unit] = []
    for channel in channels:
        own: list[Unit] = []
        for item in channel.get("items", ()):
            text = item["alternatives"][0]["content"]
            start = item.get("start_time")
            if item.get("type") == "punctuation" and own:
                own[-1]["text"] += text
            else:
                speaker = item.get("speaker_label") or speakers.get(start) or channel.get("channel_label")
                own.append(_unit(text, start, item.get("end_time"), speaker))
        words += own
    words = in_turns(words) if len(channels) > 1 else words
    return _words_record(fields, words, results["transcripts"][0]["transcript"], results.get("language_code"))


def _deepgram(fields: Object) -> Object | None:
    results = fields.get("results")
    if not isinstance(results, dict) or not _are_units(results.get("channels"), "alternatives"):
        return None
    channels = [channel["alternatives"][0] for channel in results["channels"] if channel["alternatives"]]
    words = []
    for number, channel in enumerate(channels, 1):
        for word in channel.get("words", ()):
            speaker = word.get("speaker")
            if len(channels) > 1:
                speaker = f"channel {number}, speaker {speaker}" if speaker else f"channel {number}"
            text = word.get("punctuated_word") or word["word"]
            words.append(_unit(text, word.get("start"), word.get("end"), speaker))
    words = in_turns(words) if len(channels) > 1 else words
    text = "\n".join(channel["transcript"] for channel in channels if channel.get("transcript"))
    return _words_record(fields, words, text, results["channels"][0].get("detected_language"))


def _assemblyai(fields: Object) -> Object | None:
    """Its words have the fields of ours, and differ only in being timed in milliseconds."""
    name = "words" if fields.get("words") else "utterances"
    if not _are_units(fields.get(name), "text"):
        return None
    times = [(to_seconds(unit.get("start")), to_seconds(unit.get("end"))) for unit in fields[name][:_SAMPLE]]
    lengths = [end - start for start, end in times if start is not None and end is not None]
    if not lengths or median(lengths) < (_LONGEST_WORD if name == "words" else 10 * _LONGEST_WORD):
        return None
    units = []
    for found in fields[name]:
        unit = _unit(found["text"], found.get("start"), found.get("end"), found.get("speaker") or found.get("channel"))
        units.append(unit | {side: unit[side] / 1000 for side in ("start", "end") if unit[side]})
    stated = {"language": fields["language_code"]} if fields.get("language_code") else {}
    return stated | _without(fields, "text", "words", "utterances") | {"words" if name == "words" else "turns": units}


def _whisper(fields: Object) -> Object | None:
    segments = fields.get("segments")
    has_segments = _are_units(segments, "text") and any("start" in segment for segment in fields["segments"])
    rest = _without(fields, "text", "segments", "words", "word_segments")
    language = fields.get("language")
    if _are_units(fields.get("words"), "word"):
        # OpenAI's service lists bare words beside the text, which has the punctuation.
        words = whisper_words(fields["words"], language)
        lines = [segment["text"] for segment in fields["segments"]] if has_segments else [fields.get("text") or ""]
        return rest | {"text": _holding(_text_of(lines), words), "words": words}
    if not has_segments:
        is_silent = segments == [] and not fields.get("text") and not any(map(_is_collection, rest.values()))
        return rest | {"turns": []} if is_silent else None
    segments = [segment for segment in fields["segments"] if segment["text"].strip() or segment.get("words")]
    if not any(segment.get("words") for segment in segments):
        turns = [_unit(s["text"], s.get("start"), s.get("end"), s.get("speaker")) for s in segments]
        return rest | turns_record(turns)
    words = []
    lines = []
    for segment in segments:
        own = whisper_words(_pieces(segment), language)
        words += own
        lines.append(_holding(segment["text"], own))
    return rest | {"text": _holding(_text_of(lines), words), "words": words}


def _is_collection(value: Any) -> bool:
    return isinstance(value, list | dict) and bool(value)


def _pieces(segment: Object) -> list[Unit]:
    """WhisperX leaves a number without times or a speaker, and a segment that it could not align without words."""
    words = segment.get("words") or [{"word": f" {piece}"} for piece in segment["text"].split()]
    return [
        word | {"word": word.get("word", word.get("text")), "speaker": word.get("speaker", segment.get("speaker"))}
        for word in words
    ]


def _holding(text: str, words: list[Unit]) -> str:
    """Return a text, which alone has the spaces and the punctuation right, or else its words if it lacks any."""
    end = 0
    for word in words:
        start = text.find(word["text"], end)
        if start < 0:
            texts = [word["text"] for word in words]
            return texts[0] + "".join(space_between(before, after) + after for before, after in pairwise(texts))
        end = start + len(word["text"])
    return text


def _text_of(segments: Iterable[str]) -> str:
    """Join segments. A line end, which ends a sentence, takes the place of a full stop that Whisper left out."""
    lines = unspaced([segment.strip() for segment in segments if segment.strip()])
    # Punctuated English is cut anywhere, while a Japanese segment is a sentence unless it shows otherwise.
    is_punctuated = 4 * sum(has_stop(line) or ". " in line for line in lines) > len(lines)
    pieces = lines[:1]
    for before, line in pairwise(lines):
        space = space_between(before, line)
        runs_on = goes_on(before) or before.endswith(",") or (space and is_punctuated)
        pieces.append((space if runs_on or has_stop(before) else "\n") + line)
    return "".join(pieces)

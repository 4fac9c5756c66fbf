"""A batch of records as Python objects, each with its text, its language and what is known of its speech."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from zarengine.schema.records import ORIGIN, SPEECH, check_text, error_message
from zarengine.schema.speech import RecordError, SpeakerTurn, Speech, read_speech
from zarengine.text.language import contradicts, language_code, language_of, word_separator


@dataclass
class Item:
    """A record."""

    origin: str
    text: str | None
    language: str | None
    error: str | None
    speech: Speech | None = None
    recording: str | None = None
    """Its audio, if that is all it has."""
    diarisation: Sequence[SpeakerTurn] = ()
    """Who speaks when in that audio, if an RTTM file says."""

    def reject(self, problem: object) -> None:
        """Give it an error, unless it has one."""
        self.error = self.error or error_message(self.origin, str(problem))

    @property
    def usable(self) -> str:
        """Its text, or nothing if it has an error."""
        return "" if self.error else self.text or ""


def read_items(records: pa.RecordBatch, default: str | None, assumed: str | None = None) -> list[Item]:
    """Return the records.

    A record's own language comes first, unless its script contradicts it, and then the `default`. `assumed` is the
    language of a model that the user named; see `language_of`.
    """
    items = []
    default = language_code(default)
    columns = (records[name].to_pylist() for name in (ORIGIN, "text", "language", "error", SPEECH))
    for origin, text, stated, error, speech in zip(*columns, strict=True):
        item = Item(origin, text, language_code(stated), error)
        spoken = json.loads(speech) if speech and not error else None
        units = spoken.get("words", spoken.get("turns")) if spoken else None
        written = text if units is None else _written(units)
        if item.language and item.language != assumed and contradicts(written or "", item.language, units is not None):
            item.language = None
        item.language = item.language or default
        if item.language is None and written is not None:
            item.language = language_of(written, assumed)
        if spoken:
            item.diarisation = [SpeakerTurn(*turn) for turn in spoken.get("diarisation", ())]
            if units is None:
                item.recording = spoken.get("audio")
            else:
                _add_speech(item, units, "words" in spoken, spoken.get("audio"))
        items.append(item)
    return items


def _written(units: Any) -> str:
    """Return the text of words or turns that have not been checked yet, to tell their language by."""
    if not isinstance(units, list):
        return ""
    return " ".join(str(unit.get("text")) for unit in units if isinstance(unit, dict))


def _add_speech(item: Item, units: Any, are_words: bool, audio: str | None) -> None:
    separator = word_separator(item.language) if are_words else "\n"
    try:
        speech = read_speech(units, are_words, item.text, separator, audio, item.diarisation)
    except RecordError as error:
        item.reject(error)
        return
    problem = check_text("".join([speech.text, *set(filter(None, speech.speakers))]))
    if problem:
        item.reject(problem)
    else:
        item.text = speech.text
        item.speech = speech


def japanese_items(records: pa.RecordBatch, default: str | None) -> list[Item]:
    """Return the records, with an error for each that is not Japanese text."""
    items = read_items(records, default)
    for item in items:
        if item.recording:
            item.reject("Audio without words. Run `zarengine transcribe` first.")
        elif item.language != "ja" and item.usable.strip():
            remedy = "If it is, say so in its language field or, where it has none, with --language ja."
            item.reject(f"Not Japanese ({item.language}). {remedy}")
    return items

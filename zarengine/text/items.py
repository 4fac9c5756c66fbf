"""A batch of records as Python objects, each with its text, its language and what is known of its speech."""

import json
from dataclasses import dataclass

import pyarrow as pa

from zarengine.schema.records import ORIGIN, SPEECH, check_text, error_message
from zarengine.schema.speech import RecordError, Speech, read_speech
from zarengine.text.language import language_code, language_of, word_separator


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

    def reject(self, problem: object) -> None:
        """Give it an error, unless it has one."""
        self.error = self.error or error_message(self.origin, str(problem))

    @property
    def usable(self) -> str:
        """Its text, or nothing if it has an error."""
        return "" if self.error else self.text or ""


def read_items(records: pa.RecordBatch, default: str | None, assumed: str | None = None) -> list[Item]:
    """Return the records. Their own language comes first, then the `default`; see `language_of` for the rest."""
    items = []
    columns = (records[name].to_pylist() for name in (ORIGIN, "text", "language", "error", SPEECH))
    for origin, text, stated, error, spoken in zip(*columns, strict=True):
        items.append(item := Item(origin, text, language_code(stated) or language_code(default), error))
        if spoken and not error:
            try:
                _read_spoken(item, json.loads(spoken), assumed)
            except RecordError as problem:
                item.reject(problem)
        if item.language is None and item.text is not None:
            item.language = language_of(item.text, assumed)
    return items


def _read_spoken(item: Item, fields: dict, assumed: str | None) -> None:
    units, audio = fields.get("words", fields.get("turns")), fields.get("audio")
    if units is None:
        item.recording = audio
        return
    separator = "\n"
    if are_words := "words" in fields:
        pieces = [unit.get("text") for unit in units if isinstance(unit, dict)] if isinstance(units, list) else []
        item.language = item.language or language_of(" ".join(map(str, pieces)), assumed)
        separator = word_separator(item.language)
    speech = read_speech(units, are_words, item.text, separator, audio)
    if problem := check_text("".join([speech.text, *set(filter(None, speech.speakers))])):
        raise RecordError(problem)
    item.text, item.speech = speech.text, speech


def japanese_items(records: pa.RecordBatch, default: str | None) -> list[Item]:
    """Return the records, with an error for each that is not Japanese text."""
    for item in (items := read_items(records, default)):
        if item.recording:
            item.reject("Audio without words. Run `zarengine transcribe` first.")
        elif item.language != "ja" and item.usable.strip():
            remedy = "If it is, say so in its language field or, where it has none, with --language ja."
            item.reject(f"Not Japanese ({item.language}). {remedy}")
    return items

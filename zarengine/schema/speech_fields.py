"""Which of a record's fields are its speech, and where its audio is."""

import os
import posixpath
from collections.abc import Collection, Mapping
from pathlib import PurePath
from typing import Any, NamedTuple
from urllib.parse import unquote

SPEECH_FIELDS = ("turns", "words", "audio")
_STORES = {"s3": "s3", "s3a": "s3", "gs": "gs", "gcs": "gs", "abfs": "abfs", "az": "abfs"}
"""The protocols of object stores, each with the usual one of its synonyms."""
ANYWHERE = ("/", "s3://", "gs://", "abfs://")
"""The roots that allow any file or bucket, for records that are the user's own: a program's, or training data."""
_GIVEN = {"text", "start", "end", "speaker", "accent", "boundary"}
_DERIVED = {"offset", "nuclear", "pitch"}


def spoken_fields(values: Mapping[str, Any], text: Any) -> dict[str, Any]:
    """Return a record's speech. Beside a text, a `words` or `turns` of another form is the user's own field."""
    audio = {} if values.get("audio") is None else {"audio": values["audio"]}
    for name in ("words", "turns"):
        units = values.get(name)
        if isinstance(units, list) and units and (text is None or all(map(_has_text, units))):
            return {name: units} | audio
    if text is not None:
        return {}
    for name in ("words", "turns"):
        if values.get(name) is not None:  # empty, or malformed, which is reported when it is read
            return {name: values[name]}
    return audio


def _has_text(unit: Any) -> bool:
    return isinstance(unit, dict) and "text" in unit


def keeps_words(values: Mapping[str, Any], text_name: str | None) -> bool:
    """Say whether the output's `words` hold all that a record's did. Otherwise those pass through as well."""
    words = values.get("words")
    if not isinstance(words, list):
        return False
    if words and "words" not in spoken_fields(values, values.get(text_name or "")):
        return False
    return all(isinstance(word, dict) and are_ours(word) for word in words)


def are_ours(names: Collection[str]) -> bool:
    """Say whether a word has only fields that we keep. Those that we derive are ours only when it has them all."""
    return set(names) - _GIVEN in (set(), _DERIVED)


class AudioAccess(NamedTuple):
    """Where a record's `audio` may lead. Input is often someone else's, and must not open whatever it likes."""

    folder: str = ""
    """The location, with its slash, that a relative path starts from. Empty is the working folder."""
    roots: tuple[str, ...] = ANYWHERE
    """The locations that the audio must be or lie under."""

    def locate(self, audio: Any) -> str:
        """Return the location of a record's audio. Raise ValueError, with the record's problem, if it may not be."""
        path = str(audio)
        is_path = isinstance(audio, str | PurePath) and path and "::" not in path and "\0" not in path
        is_absolute = "://" in path or path.startswith("/")
        location = _normalised(path if is_absolute else self.folder + path)
        if not is_path:
            raise ValueError(f"Invalid audio ({audio!r:.60}). Give a path from the input file's folder.")
        if not any(_lies_under(location, _normalised(root)) for root in self.roots):
            remedy = "Move it there, or allow its folder with --audio-root."
            raise ValueError(f"Audio outside the input's folder ({location:.200}). {remedy}")
        return location


def _normalised(location: str) -> str:
    """Return an absolute location with no `..` in it."""
    protocol, is_url, rest = location.partition("://")
    if not is_url:
        return os.path.abspath(location)
    path, is_query, query = rest.partition("?") if protocol.startswith("http") else (rest, "", "")
    return f"{_STORES.get(protocol, protocol)}://{posixpath.normpath(path) if path else ''}{is_query}{query}"


def _lies_under(location: str, root: str) -> bool:
    if location.startswith("http") and ".." in unquote(location).split("/"):
        return False  # a web server would decode it, and climb
    spellings = [(location, root)]
    if "://" not in location + root:
        spellings.append((os.path.realpath(location), os.path.realpath(root)))
    return any(f"{inner}/".startswith(f"{outer.rstrip('/')}/") for inner, outer in spellings)

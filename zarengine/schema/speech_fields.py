"""Which of a record's fields are its speech, and where its audio is."""

import os
import posixpath
from collections.abc import Collection, Mapping
from pathlib import PurePath
from typing import Any

SPEECH_FIELDS = ("turns", "words", "audio")
_STORES = ("s3", "gs", "gcs", "abfs", "az")
_GIVEN, _DERIVED = {"text", "start", "end", "speaker", "accent", "boundary"}, {"offset", "nuclear", "pitch"}


def spoken_fields(values: Mapping[str, Any], text: Any) -> dict[str, Any]:
    """Return a record's speech. Beside a text, a `words` or `turns` of another form is the user's own field."""
    audio = {} if values.get("audio") is None else {"audio": values["audio"]}
    for name in ("words", "turns"):
        units = values.get(name)
        if (
            isinstance(units, list)
            and units
            and (text is None or all(isinstance(u, dict) and "text" in u for u in units))
        ):
            return {name: units} | audio
    if text is not None:
        return {}
    malformed = {name: values[name] for name in ("words", "turns") if values.get(name) is not None}
    return audio if not malformed and audio else dict(list(malformed.items())[:1])


def keeps_words(values: Mapping[str, Any], text_name: str | None) -> bool:
    """Say whether the output's `words` hold all that a record's did. Otherwise those pass through as well."""
    words = values.get("words")
    if not isinstance(words, list) or (words and "words" not in spoken_fields(values, values.get(text_name or ""))):
        return False
    return all(isinstance(word, dict) and are_ours(word) for word in words)


def are_ours(names: Collection[str]) -> bool:
    """Say whether a word has only fields that we keep. Those that we derive are ours only when it has them all."""
    return set(names) - _GIVEN in (set(), _DERIVED)


def audio_location(audio: Any, folder: str) -> str | None:
    """A record may point into an object store or its own file's store, but cannot make us call any other host."""
    if not isinstance(audio, str | PurePath) or not (path := str(audio)) or "::" in path or "\0" in path:
        return None
    if "://" in path:
        return path if path.partition("://")[0] in _STORES or (folder and path.startswith(folder)) else None
    protocol, mark, base = folder.rpartition("://")
    if mark and path.startswith("/"):
        return None
    return protocol + mark + posixpath.normpath(posixpath.join(base or os.getcwd(), path))

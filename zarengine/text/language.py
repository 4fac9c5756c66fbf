"""Which language a record is in."""

import re
from dataclasses import dataclass

import pyarrow as pa

from zarengine.schema.records import ORIGIN, error_message

_ALIASES = {"jpn": "ja", "jp": "ja", "japanese": "ja", "日本語": "ja", "eng": "en", "english": "en"}
_JAPANESE = re.compile("[ぁ-ゖァ-ヺ々〆ｦ-ｯｱ-ﾝ㐀-䶿一-鿿\u2f00-\u2fd5\uf900-\ufad9\U00020000-\U0003ffff]")
_LETTER = re.compile(r"[^\W\d_]")
_LATIN = re.compile("[A-Za-zＡ-Ｚａ-ｚ]")
_PROSE = re.compile(r"[^\W\d_][\s,.!?]{1,3}[^\W\d_]")


def language_code(name: str | None) -> str | None:
    """Return the two-letter code for a tag such as `jpn` or `ja-JP`, and None for one that says nothing."""
    code = re.split("[-_]", (name or "").strip().lower())[0]
    return None if code in ("", "und") else _ALIASES.get(code, code)


@dataclass(frozen=True)
class Screened:
    """A batch of records after the language check."""

    languages: list[str | None]
    errors: list[str | None]
    texts: list[str]
    """Empty where there is an error, or nothing to analyse."""


def screen(records: pa.RecordBatch, default: str | None, model_named: bool) -> Screened:
    """Give each record its language, and an error unless that is Japanese.

    A record's own language comes first, then the `default`, then Japanese if the user named a Japanese model, then
    what the script says. Naming the model covers "OK" or a URL, but not running text in another script.
    """
    screened = Screened([], [], [])
    columns = (records[name].to_pylist() for name in (ORIGIN, "language", "text", "error"))
    for origin, stated, text, error in zip(*columns, strict=True):
        language = language_code(stated) or language_code(default)
        if language is None and text is not None:
            japanese = _JAPANESE.search(text) or not (_PROSE if model_named else _LETTER).search(text)
            language = "ja" if japanese else "en" if _LATIN.search(text) else "und"
        if error is None and language != "ja" and text.strip():
            remedy = "If it is Japanese, say so in its language field or, where it has none, with --language ja."
            error = error_message(origin, f"No model for this language ({language}). {remedy}")
        screened.languages.append(language)
        screened.errors.append(error)
        screened.texts.append(text if error is None else "")
    return screened

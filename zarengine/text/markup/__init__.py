"""Finds the prose in Markdown, HTML and Aozora Bunko's notation, without changing any offset."""

import re
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from zarengine.text.markup.prose import Prose

READERS = {
    "markdown": "zarengine.text.markup.markdown_prose:read_markdown",
    "html": "zarengine.text.markup.html_prose:read_html",
    "aozora": "zarengine.text.markup.aozora_prose:read_aozora",
}
"""By the value of a record's `markup` field. A reader is imported when a text first needs it."""
_OTHER_NAMES = {"md": "markdown", "htm": "html", "none": "plain", "text": "plain"}

# Each sign starts with a fixed character, so that searching plain text costs next to nothing.
_FRONT_MATTER = re.compile(r"\ufeff?(?:---|\+\+\+)\s*\n[\w\"'-]+ ?[:=]")
_MARKDOWN_SIGNS = [
    re.compile(sign)
    for sign in (
        r"\n(?:#{1,6} \S|```|~~~[a-z]*\r?\n|\| ?:?-{3})",
        r"\]\((?:https?:|[./#])",
        r"\*\*[^\s*][^*\n]{0,200}+\*\*",
    )
]
_HTML_SIGN = re.compile(
    r"<(?:/(?:a|b|body|code|div|em|h[1-6]|html|i|li|p|pre|ruby|script|span|strong|td)>|br ?/?>|!doctype html|img src)",
    re.IGNORECASE,
)
_AOZORA_SIGN = re.compile(r"《(?<=[一-鿿々〆ヶ]《)[ぁ-ゖー]+》|［＃|｜[^｜《\n]{1,30}+《")


def read_prose(text: str, markup: str | None = None) -> Prose:
    """Return the prose of a text, which is in the `markup` that its record states, or else in the one that it shows."""
    stated = (markup or "").lower()
    stated = _OTHER_NAMES.get(stated, stated)
    kind = stated if stated in (*READERS, "plain") else _evident_markup(text)
    return Prose(text) if kind == "plain" else resolve_name(READERS[kind])(text)


def prose_of(row: Mapping[str, Any]) -> Prose:
    """Return the prose of a row of results, whose `markup` field passed through from its record."""
    markup = row.get("markup")
    return read_prose(row["text"], markup if isinstance(markup, str) else None)


def _evident_markup(text: str) -> str:
    has_tags = _HTML_SIGN.search(text) is not None
    if has_tags and text.lstrip("\ufeff \t\r\n").startswith("<") and "\n```" not in text:
        return "html"
    lines = "\n" + text.removeprefix("\ufeff")
    if _FRONT_MATTER.match(text) or any(sign.search(lines) for sign in _MARKDOWN_SIGNS):
        return "markdown"
    if has_tags:
        return "html"
    return "aozora" if _AOZORA_SIGN.search(text) else "plain"

"""Results as one self-contained HTML page, on which to look at them and to correct them.

The page's own sources are in browser/. Users' text travels as JSON, and the script only ever makes text of it.
"""

import hashlib
import html
import json
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from zarengine.corpus.batching import batched
from zarengine.japanese.base_phrases import analyse_rows, find_base_phrases
from zarengine.schema.checking import checked_labels
from zarengine.schema.errors import ZarError
from zarengine.schema.relations import PARTICLES
from zarengine.schema.results import RESULTS
from zarengine.text.language import language_code, language_of

Row = dict[str, Any]
_SOURCES = Path(__file__).with_name("browser")
_SCRIPTS = ("documents", "edits", "saving", "review", "wording", "drawing", "prosody", "panel", "commands", "main")
"""The files that make the one script, in order. They share one scope."""
_PRELUDE = '"use strict";\nconst DATA = JSON.parse(document.getElementById("data").textContent);\n'
_GOLD_MARKS = ("right", "finds", "goldEntity")
"""What zarengine.view.marking adds to answers."""


def make_page(rows: Iterable[Row], gold: Mapping[int, list[Row]] | None = None) -> str:
    """Return the page for rows that have all LINKS. `gold` has what marking returned, by the number of the row."""
    documents = [document for batch in batched(rows, lambda row: len(row["text"] or "")) for document in _shown(batch)]
    seen = Counter[str]()
    for document in documents:
        digest = _digest(document["row"])
        seen[digest] += 1
        document["key"] = f"{digest}-{seen[digest]}"
    for number, expected in (gold or {}).items():
        documents[number]["gold"] = expected
    shape = _shape(pa.struct(RESULTS))
    data = {"particles": PARTICLES, "shape": shape, "hasGold": bool(gold), "documents": documents}
    script = _PRELUDE + "".join((_SOURCES / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    template = (_SOURCES / "page.html").read_text("utf-8")
    return template.format(
        style=(_SOURCES / "page.css").read_text("utf-8"),
        script=script,
        digest=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
    )


def make_frame(rows: Iterable[Row]) -> str:
    """Return the page for a notebook, in a frame that can reach nothing of the notebook."""
    style = "width:100%;height:28em;border:1px solid #8884;resize:vertical"
    page = html.escape(make_page(rows))
    return (
        f'<iframe title="zarengine" sandbox="allow-scripts allow-downloads" style="{style}" srcdoc="{page}"></iframe>'
    )


def _language(row: Row) -> str | None:
    """Return a row's language. One that was written by hand may state none."""
    return language_code(row.get("language")) or (language_of(row["text"], None) if row["text"] else None)


def _is_japanese(row: Row) -> bool:
    """Say whether a row has, or could have, the links that only Japanese has."""
    return bool(row["text"]) and (_language(row) == "ja" or bool(row["predicates"] or row["bridges"]))


def _shown(rows: Sequence[Row]) -> Iterator[Row]:
    """Yield what the page holds of each row. Of the user's own fields that is only the title, which models read."""
    japanese = [row for row in rows if _is_japanese(row)]
    phrases = iter(find_base_phrases(japanese, analyse_rows(japanese)) if japanese else [])
    for row in rows:
        fields = {name: row.get(name) for name in RESULTS.names}
        try:
            fields["checked"] = checked_labels(row)
        except ValueError as error:
            raise ZarError(f"{row['id']} is not a corrected result ({error}). Correct it.") from error
        fields["language"] = _language(row)
        fields["words"] = fields["words"] or []
        if isinstance(row.get("title"), str):
            fields["title"] = row["title"]
        if row.get("complete") is True and fields["checked"] is None:
            fields["complete"] = True
        document = {"row": _pruned(fields)}
        if _is_japanese(row):
            document["phrases"] = next(phrases)
        yield document


def _pruned(value: Any, names: Sequence[str] = ()) -> Any:
    """Return a copy without null fields, and without those that are named."""
    if isinstance(value, dict):
        return {name: _pruned(inner, names) for name, inner in value.items() if inner is not None and name not in names}
    if isinstance(value, list):
        return [_pruned(item, names) for item in value]
    return value


def _digest(row: Row) -> str:
    """Return what the browser keeps a document's edits under.

    It stays the same on a page with other documents or with gold. Another model's answers get another, so that old
    corrections are never shown as theirs.
    """
    return hashlib.sha256(json.dumps(_pruned(row, _GOLD_MARKS)).encode()).hexdigest()[:20]


def _shape(kind: pa.DataType) -> Any:
    """Describe a type for `conform` in saving.js, so that saved rows have the fields that results have."""
    if pa.types.is_list(kind):
        return [_shape(kind.value_type)]
    if pa.types.is_struct(kind):
        return {field.name: _shape(field.type) for field in kind}
    return None

"""Results as one self-contained HTML page. Users' text travels as JSON, and the script only ever makes text of it."""

import hashlib
import html
import json
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from zarengine.corpus.batching import batched
from zarengine.japanese.restoration.grammar import read_grammar
from zarengine.japanese.restoration.writing import Choice, choose, find_places
from zarengine.schema.relations import PARTICLES
from zarengine.schema.restore_options import RestoreOptions

Row = dict[str, Any]
_SHOWN = ("id", "language", "text", "error", "sentences", "predicates", "bridges", "clusters", "words", "missed")


def _place_omitted(rows: Sequence[Row]) -> None:
    """Give each omitted argument the `offset` at which `restore` would write it."""
    for row, grammar in zip(rows, read_grammar(rows), strict=True):
        written = list(choose(row, grammar, RestoreOptions())) if grammar.flags else []
        seen = {id(choice.argument) for choice in written}
        found = ((predicate, argument) for predicate in row["predicates"] for argument in predicate["arguments"])
        rest = [Choice(p, a, a["case"], "") for p, a in found if a["kind"] != "overt" and id(a) not in seen]
        choices = written + rest if grammar.flags else []  # those that are written choose their places first
        for choice, place in zip(choices, find_places(row, grammar, choices), strict=True):
            choice.argument["offset"] = grammar.start[place]  # type: ignore[index]


def _without_nulls(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _without_nulls(inner) for key, inner in value.items() if inner is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def make_page(rows: Iterable[Row]) -> str:
    """Return the page for rows that have all LINKS. It adds to them."""
    documents = []
    for batch in batched(rows, lambda row: len(row["text"] or "")):
        _place_omitted(batch)
        documents += [_without_nulls({name: row.get(name) for name in _SHOWN}) for row in batch]
    data = json.dumps({"particles": PARTICLES, "documents": documents}, ensure_ascii=False, separators=(",", ":"))
    page, style, script = (
        Path(__file__).with_name(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    digest = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return page.format(style=style, script=script, digest=digest, data=data.replace("<", "\\u003c"))


def make_frame(rows: Iterable[Row]) -> str:
    """Return the page for a notebook, in a frame that can reach nothing of the notebook."""
    style = "width:100%;height:22em;border:1px solid #8884;resize:vertical"
    page = html.escape(make_page(rows))
    return f'<iframe title="zarengine" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'

"""The viewer's page, from any form of results, and marked against a gold corpus."""

import os
from collections.abc import Sequence
from itertools import islice
from typing import Any

from zarengine.api.flat_tables import Results, checked_rows
from zarengine.corpus.chain_files import is_conll, read_chains
from zarengine.japanese.corpora import read_labelled
from zarengine.schema.errors import ZarError
from zarengine.view.marking import mark_arguments, mark_mentions
from zarengine.view.page import make_page

_MOST_CHARACTERS = 5_000_000  # on one page, which then has about 100 MB


def to_html(results: Results, gold: Sequence[str] | str = (), limit: int | None = None) -> str:
    """Return the viewer's page for the first `limit` documents. A `gold` corpus marks misses and false alarms."""
    rows, size = list[dict[str, Any]](), 0
    for row in islice(checked_rows(results), limit):
        if (size := size + len(row["text"] or "")) > _MOST_CHARACTERS:
            raise ZarError(f"A page holds {_MOST_CHARACTERS:,} characters, here {len(rows):,} documents. Give --limit.")
        rows.append(row)
    if gold := [os.fspath(gold)] if isinstance(gold, str | os.PathLike) else gold:
        _mark(rows, gold)
    return make_page(rows)


def _mark(rows: list[dict[str, Any]], gold: Sequence[str]) -> None:
    """Rows are matched by their text, so ids need not agree."""
    known: dict[str, Any]
    if chains := is_conll(gold[0]):
        known = {(speech := document.speech()).text.rstrip(): document.chains(speech) for document in read_chains(gold)}
    else:
        known = {document.text.rstrip(): document for document in read_labelled(gold)}
    if not (matched := [row for row in rows if (row["text"] or "").rstrip() in known]):
        raise ZarError(f"No result has the text of a document in {gold[0]}. Resolve that corpus first.")
    for row in matched:
        (mark_mentions if chains else mark_arguments)(row, known[row["text"].rstrip()])

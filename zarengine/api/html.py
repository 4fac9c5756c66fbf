"""The viewer's page, from any form of results, and marked against a gold corpus."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import Any

from zarengine.api.flat_tables import Results, checked_rows
from zarengine.corpus.chain_files import is_conll, read_chains
from zarengine.japanese.corpora import read_labelled
from zarengine.schema.errors import ZarError
from zarengine.view.marking import mark_arguments, mark_mentions
from zarengine.view.page import make_page

Row = dict[str, Any]
_MOST_CHARACTERS = 5_000_000  # on one page, which then has about 100 MB


def to_html(results: Results, gold: Sequence[str] | str = (), limit: int | None = None) -> str:
    """Return the viewer's page for the first `limit` documents. A `gold` corpus marks misses and false alarms."""
    rows: list[Row] = []
    size = 0
    for row in islice(checked_rows(results), limit):
        size += len(row["text"] or "")
        if size > _MOST_CHARACTERS:
            raise ZarError(f"A page holds {_MOST_CHARACTERS:,} characters, here {len(rows):,} documents. Give --limit.")
        rows.append(row)
    locations = [os.fspath(gold)] if isinstance(gold, str | os.PathLike) else gold
    return make_page(rows, _mark(rows, locations) if locations else None)


def _mark(rows: Sequence[Row], gold: Sequence[str]) -> dict[int, list[Row]]:
    """Mark the rows that have a gold document's text, whatever their ids. Return their gold answers by row number."""
    markers = _markers(gold)
    texts = [(row["text"] or "").rstrip() for row in rows]
    expected = {number: markers[text](rows[number]) for number, text in enumerate(texts) if text in markers}
    if not expected:
        raise ZarError(f"No result has the text of a document in {gold[0]}. Resolve that corpus first.")
    return expected


def _markers(gold: Sequence[str]) -> dict[str, Callable[[Row], list[Row]]]:
    """Return, by the text of each gold document, a function that marks a row against it."""
    if not is_conll(gold[0]):
        return {document.text.rstrip(): partial(mark_arguments, document=document) for document in read_labelled(gold)}
    markers: dict[str, Callable[[Row], list[Row]]] = {}
    for document in read_chains(gold):
        speech = document.speech()
        markers[speech.text.rstrip()] = partial(mark_mentions, key=document.chains(speech))
    return markers

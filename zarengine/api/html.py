"""The viewer's page, from any form of results, and marked against a gold corpus."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from zarengine.api.flat_tables import Results, checked_rows
from zarengine.coreference.chain_corpora import labelled, read_corpora
from zarengine.corpus.chain_files import holds_chains
from zarengine.corpus.formats.conll import ProsodyColumns
from zarengine.japanese.corpora import read_labelled
from zarengine.schema.errors import ZarError
from zarengine.view.marking import mark_arguments, mark_checked_mentions, mark_mentions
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
    markers = {text.rstrip(): mark for location in gold for text, mark in _markers(location)}
    texts = [(row["text"] or "").rstrip() for row in rows]
    expected = {number: markers[text](rows[number]) for number, text in enumerate(texts) if text in markers}
    if not expected:
        raise ZarError(f"No result has the text of a document in {gold[0]}. Resolve that corpus first.")
    return expected


def _markers(location: str) -> Iterator[tuple[str, Callable[[Row], list[Row]]]]:
    """Yield the text of each gold document, and a function that marks a row against it."""
    if not holds_chains(location):
        for document in read_labelled([location]):
            yield document.text, partial(mark_arguments, document=document)
        return
    for gold in map(labelled, read_corpora([location], ProsodyColumns())):
        if gold.asked is None:
            yield gold.text, partial(mark_mentions, key=gold.chains)
        else:
            yield gold.text, partial(mark_checked_mentions, key=gold.chains, checked=gold.asked)

"""What the writers share: rows with their Japanese words, and names for documents."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from zarengine.japanese.base_phrases import BasePhrase, Morpheme, analyse_rows, find_base_phrases, find_morphemes
from zarengine.schema.errors import ZarError

Row = Mapping[str, Any]
Tag = TypeVar("Tag")


class Analysed(NamedTuple):
    """A row of results, and the Japanese words of its text. The lists are empty where those were not asked for."""

    row: Row
    sentences: list[list[Morpheme]]
    phrases: list[BasePhrase]


def analysed_rows(batches: Iterable[pa.RecordBatch], format: str, wanted: Callable[[Row], bool]) -> Iterator[Analysed]:
    """Yield every row, with the words of those that are `wanted` and have no error."""
    for batch in batches:
        if "clusters" not in batch.schema.names or "insertions" in batch.schema.names:
            raise ZarError(f"Only results of `zarengine resolve` can be written as {format}. Give another ending.")
        rows = batch.to_pylist()
        chosen = [number for number, row in enumerate(rows) if row["text"] and not row["error"] and wanted(row)]
        found = {}
        if chosen:
            own = [rows[number] for number in chosen]
            analysis = analyse_rows(own)
            words = zip(find_morphemes(analysis), find_base_phrases(own, analysis), strict=True)
            found = dict(zip(chosen, words, strict=True))
        for number, row in enumerate(rows):
            yield Analysed(row, *found.get(number, ([], [])))


class UniqueNames:
    """Gives each document of a file a name of its own, even where ids repeat."""

    def __init__(self) -> None:
        self._uses = Counter[str]()

    def take(self, name: str) -> str:
        """Return the name, with _2, _3 and so on after it if it has been taken."""
        self._uses[name] += 1
        return name if self._uses[name] == 1 else self.take(f"{name}_{self._uses[name]}")


def one_line(text: str) -> str:
    """Return a user's text fit for a comment."""
    return " ".join(text.split())


def convert_pos(pos: str, table: Mapping[str, Tag]) -> Tag:
    """Look up a UniDic part of speech by as many of its levels as the table has. The key "" is for all the rest."""
    while pos not in table:
        pos = pos.rpartition("-")[0]
    return table[pos]

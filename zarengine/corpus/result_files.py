"""Reads back what `zarengine resolve` wrote, and what users made of it."""

import io
import json
from collections.abc import Iterator, Sequence
from typing import IO, Any

from zarengine.corpus.damage import is_damage
from zarengine.corpus.files import InputFile, find_files, require_unchanged
from zarengine.schema.errors import ZarError

RESULT_ENDINGS = (".jsonl", ".parquet")
_LINKS = ("predicates", "bridges", "clusters")


def read_results(location: str, wanted: Sequence[str] = _LINKS) -> Iterator[dict[str, Any]]:
    """Yield the rows of a file or a folder, each of which must have one of the `wanted` fields."""
    for file in find_files([location], RESULT_ENDINGS, any_named=True)[0]:
        yield from read_result_file(file, wanted)


def read_result_file(file: InputFile, wanted: Sequence[str] = _LINKS) -> Iterator[dict[str, Any]]:
    """Yield the rows of one file."""
    number = 1
    with file.raw() as raw:
        try:
            for row in _rows(file.decompress(raw), file.suffix):
                if not isinstance(row, dict) or row.keys().isdisjoint(wanted):
                    raise ValueError(f"it has no {' or '.join(wanted)}")
                yield row
                number += 1
        except Exception as error:
            if not isinstance(error, ValueError | RecursionError) and not is_damage(error):
                raise
            advice = "Give what `zarengine resolve` writes, in UTF-8."
            raise ZarError(f"Cannot read row {number} of {file.name} ({error}). {advice}") from error
    require_unchanged([file])


def _rows(stream: IO[bytes], suffix: str) -> Iterator[Any]:
    """Yield the values in Parquet, in JSON Lines, or in a JSON array."""
    if suffix == ".parquet":
        from pyarrow.parquet import ParquetFile

        for batch in ParquetFile(stream).iter_batches(256):
            yield from batch.to_pylist()
        return
    text = io.TextIOWrapper(stream, "utf-8-sig")  # type: ignore[type-var]
    for line in filter(str.strip, text):
        if line.lstrip().startswith("["):
            yield from json.loads(line + text.read())
        else:
            yield json.loads(line)

"""Reads back what `zarengine resolve` wrote, and what users made of it."""

import io
import json
from collections.abc import Iterator, Sequence
from typing import Any

from zarengine.corpus.damage import is_damage
from zarengine.corpus.files import InputFile, find_files
from zarengine.schema.errors import ZarError

RESULT_ENDINGS = (".jsonl", ".parquet")
_LINKS = ("predicates", "bridges", "clusters")


def read_results(location: str, wanted: Sequence[str] = _LINKS) -> Iterator[dict[str, Any]]:
    """Yield the rows of a file or a folder, each of which must have one of the `wanted` fields."""
    for file in find_files([location], RESULT_ENDINGS, any_named=True)[0]:
        yield from read_result_file(file, wanted)


def read_result_file(file: InputFile, wanted: Sequence[str] = _LINKS) -> Iterator[dict[str, Any]]:
    """Yield the rows of one file."""
    from pyarrow.parquet import ParquetFile

    number = 1
    with file.raw() as raw:
        try:
            stream = file.decompress(raw)
            if file.suffix == ".parquet":
                rows = (row for batch in ParquetFile(stream).iter_batches(256) for row in batch.to_pylist())
            else:
                rows = (json.loads(line) for line in io.TextIOWrapper(stream, "utf-8-sig") if line.strip())  # type: ignore[type-var]
            for row in rows:
                if not isinstance(row, dict) or row.keys().isdisjoint(wanted):
                    raise ValueError(f"it has no {' or '.join(wanted)}")
                yield row
                number += 1
        except Exception as error:
            if not isinstance(error, ValueError) and not is_damage(error):
                raise
            advice = "Give what `zarengine resolve` writes, in UTF-8."
            raise ZarError(f"Cannot read row {number} of {file.name} ({error}). {advice}") from error

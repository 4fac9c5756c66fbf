"""Reads back what `zarengine resolve` wrote: a file or a folder."""

import json
from collections.abc import Iterator
from typing import Any

from zarengine.corpus.files import find_files
from zarengine.corpus.reader import is_damage
from zarengine.schema.errors import ZarError


def read_results(location: str) -> Iterator[dict[str, Any]]:
    """Yield the rows."""
    from pyarrow.parquet import ParquetFile

    for file in find_files([location], (".jsonl", ".parquet"), any_named=True)[0]:
        with file.raw() as raw:
            try:
                stream = file.decompress(raw)
                if file.suffix == ".parquet":
                    rows = (row for batch in ParquetFile(stream).iter_batches(256) for row in batch.to_pylist())
                else:
                    rows = (json.loads(line) for line in stream if line.strip())
                for row in rows:
                    if not isinstance(row, dict) or not {"id", "predicates"} <= row.keys():
                        raise ValueError("a row has no id or no predicates")
                    yield row
            except Exception as error:
                if not isinstance(error, ValueError) and not is_damage(error):
                    raise
                raise ZarError(f"Cannot read {file.name} ({error}). Give what `zarengine resolve` wrote.") from error

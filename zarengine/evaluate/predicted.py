"""Pairs saved results with gold documents."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from zarengine.corpus.manifests import MANIFEST
from zarengine.corpus.result_files import RESULT_ENDINGS, read_results
from zarengine.schema.errors import ZarError


def is_results(name: str) -> bool:
    """Say whether a name is that of saved results, and not that of a model."""
    return any(ending in Path(name).suffixes for ending in RESULT_ENDINGS) or Path(name, MANIFEST).is_file()


def rows_for(documents: Sequence[tuple[str, str]], location: str) -> list[dict[str, Any]]:
    """Return the row of each id and text. A document that has none gets an empty one, so it counts as all misses."""
    texts = dict(documents)
    rows = {row["id"]: row for row in read_results(location) if row.get("id") in texts}
    if not rows:
        raise ZarError(f"No id in {location} is a gold document's, such as {documents[0][0]}. Resolve the gold texts.")
    for name, row in rows.items():
        if (row.get("text") or texts[name]).rstrip() != texts[name].rstrip():
            raise ZarError(
                f"The text of {name} in {location} is not the gold text. Resolve it with one sentence a line."
            )
    if missing := len(texts) - len(rows):
        print(f"{missing:,} gold documents have no row in {location}, and count as all misses.", file=sys.stderr)
    return [rows.get(name, {}) for name, _ in documents]

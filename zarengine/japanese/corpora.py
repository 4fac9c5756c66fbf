"""Labelled documents in any format: KNP, NAIST, or corrected results."""

from collections.abc import Iterable

from zarengine.corpus.files import cache_folder
from zarengine.corpus.gold_files import find_gold, read_gold_file
from zarengine.corpus.result_files import RESULT_ENDINGS, read_result_file
from zarengine.japanese.corrected import document_from_row
from zarengine.schema.errors import ZarError
from zarengine.schema.gold import GoldDocument


def read_labelled(locations: Iterable[str], cached: bool = False) -> list[GoldDocument]:
    """Return all documents. Parsing KNP is slow, so the result can be `cached` in the user's cache folder."""
    cache = cache_folder() if cached else None
    documents = []
    for file in find_gold(locations, RESULT_ENDINGS):
        if file.suffix not in RESULT_ENDINGS:
            documents += read_gold_file(file, cache)
            continue
        for number, row in enumerate(read_result_file(file), 1):
            try:
                documents += [] if row.get("error") else [document_from_row({"id": f"{file.name}:{number}"} | row)]
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                cause = f"it lacks {error}" if isinstance(error, KeyError) else error
                raise ZarError(f"{file.name}, row {number}: {cause}. Correct the row.") from error
    return documents

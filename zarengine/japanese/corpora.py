"""Labelled documents in any format: KNP, NAIST, corrected results, or labels of what is left unsaid."""

from collections.abc import Iterable

from zarengine.corpus.files import cache_folder
from zarengine.corpus.gold_files import find_gold, read_gold_file
from zarengine.corpus.result_files import RESULT_ENDINGS, read_result_file
from zarengine.japanese.corrected import document_from_row
from zarengine.japanese.unsaid import unsaid_from_row
from zarengine.schema.errors import ZarError
from zarengine.schema.gold import GoldDocument

_MOST_SHOWN = 20  # wrong rows


def read_labelled(locations: Iterable[str], cached: bool = False) -> list[GoldDocument]:
    """Return all documents, or name all the rows that are wrong.

    Parsing KNP is slow, so its documents can be `cached` in the user's cache folder.
    """
    cache = cache_folder() if cached else None
    documents, problems = [], []
    for file in find_gold(locations, RESULT_ENDINGS):
        if file.suffix not in RESULT_ENDINGS:
            documents += read_gold_file(file, cache)
            continue
        for number, row in enumerate(read_result_file(file, ("predicates", "bridges", "clusters", "omitted")), 1):
            if row.get("error"):
                continue
            convert = unsaid_from_row if "omitted" in row and "entities" in row else document_from_row
            try:
                documents.append(convert({"id": f"{file.name}:{number}"} | row))
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                cause = f"it lacks {error}" if isinstance(error, KeyError) else error
                problems.append(f"{file.name}, row {number}: {cause}.")
    if problems:
        more = f" {len(problems) - _MOST_SHOWN:,} more rows are wrong." * (len(problems) > _MOST_SHOWN)
        raise ZarError(f"{' '.join(problems[:_MOST_SHOWN])}{more} Correct the row{'s' * (len(problems) > 1)}.")
    return documents

"""Reads gold corpora from files, folders and globs."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from zarengine.corpus.files import InputFile, find_files
from zarengine.corpus.knp import parse_knp
from zarengine.schema.errors import ZarError
from zarengine.schema.gold import Answers, GoldDocument, Phrase

_CACHE_FORMAT = b"1"  # raise this when a file would be read differently


def read_gold(locations: Iterable[str], cache: Path | None = None) -> list[GoldDocument]:
    """Return all documents. Parsing KNP is slow, so the result can be kept in a `cache` folder."""
    files, _ = find_files(locations, (".knp",), any_named=True)
    return [document for file in files for document in _read(file, cache)]


def _read(file: InputFile, cache: Path | None) -> list[GoldDocument]:
    try:
        with file.raw() as raw:
            text = file.decompress(raw).read().decode("utf-8-sig").replace("\r\n", "\n")
    except (OSError, EOFError, UnicodeDecodeError) as error:
        raise ZarError(f"Cannot read {file.name}: {error}. Give a whole KNP file in UTF-8.") from error
    if cache is None:
        return list(parse_knp(text, file.name))
    entry = cache / f"{hashlib.sha256(_CACHE_FORMAT + text.encode()).hexdigest()}.json"
    if not entry.exists():
        cache.mkdir(parents=True, exist_ok=True)
        partial = entry.with_suffix(f".{os.getpid()}")
        partial.write_text(json.dumps([vars(document) for document in parse_knp(text, file.name)]))
        partial.replace(entry)
    return [_revive(**fields) for fields in json.loads(entry.read_bytes())]


def _revive(id: str, text: str, phrases: list[list]) -> GoldDocument:
    revived = [
        Phrase(start, head_end, sentence, {name: Answers(*found) for name, found in answers.items()})
        for start, head_end, sentence, answers in phrases
    ]
    return GoldDocument(id, text, revived)

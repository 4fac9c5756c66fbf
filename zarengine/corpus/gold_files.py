"""Reads gold corpora from files, folders and globs."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from zarengine.corpus.atomic import replacing
from zarengine.corpus.files import InputFile, find_files
from zarengine.corpus.naist import split_of
from zarengine.corpus.reader import Part, ReadOptions, read_batches
from zarengine.schema.errors import ZarError
from zarengine.schema.gold import LABELS, GoldDocument

GOLD = ReadOptions(format="gold", labels=True)
_CACHE_FORMAT = b"2"  # raise this when a file would be read differently


def find_gold(locations: Iterable[str], other_endings: Sequence[str] = ()) -> list[InputFile]:
    """Return the files of gold corpora. `FOLDER#train`, `#dev` and `#test` name the standard split of NAIST."""
    files = []
    for location in locations:
        folder, _, split = location.rpartition("#")
        if split not in ("train", "dev", "test") or not folder:
            files += find_files([location], (".knp", ".ntc", *other_endings), any_named=True)[0]
        elif found := [file for file in find_files([folder], None)[0] if split_of(file.stem) == split]:
            files += found
        else:
            raise ZarError(f"{folder} has no {split} file of NAIST. Names must start like 950112 or 9509ED.")
    return list({file.url: file for file in files}.values())


def read_gold_file(file: InputFile, cache: Path | None = None) -> list[GoldDocument]:
    """Return a file's documents. Those of KNP, which is slow to parse, can be kept in a `cache` folder."""
    return list(map(GoldDocument.from_json, _cached(file, cache if file.suffix == ".knp" else None)))


def _cached(file: InputFile, cache: Path | None) -> list[str]:
    if cache is None or file.store is None:
        return _read(file)
    entry = cache / f"{hashlib.sha256(_CACHE_FORMAT + file.store.cat_file(file.path)).hexdigest()}.jsonl"
    if not entry.exists():
        text = "\n".join(_read(file))
        cache.mkdir(parents=True, exist_ok=True)
        with replacing(entry) as draft:
            draft.write_text(text, "utf-8")
    return entry.read_text("utf-8").split("\n")


def _read(file: InputFile) -> list[str]:
    lines = []
    for records in read_batches([Part(file, 0)], GOLD):
        if error := next(filter(None, records["error"].to_pylist()), None):
            raise ZarError(error)
        lines += records[LABELS].to_pylist()
    if not lines:
        raise ZarError(f"{file.name} is empty. Give a KNP or NAIST file.")
    return lines

"""Reads gold corpora from files, folders and globs."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from zarengine.corpus.atomic import replacing
from zarengine.corpus.damage import damage_problem, is_damage
from zarengine.corpus.files import InputFile, find_files
from zarengine.corpus.formats import FORMATS
from zarengine.corpus.formats.naist import split_of
from zarengine.corpus.lines import Line, detect_encoding, read_lines
from zarengine.corpus.reader import ReadOptions
from zarengine.schema.errors import ZarError
from zarengine.schema.gold import GoldDocument

GOLD = ReadOptions(format="gold", labels=True)
_CACHE_FORMAT = b"3"  # raise this when a file would be read differently


def find_gold(locations: Iterable[str], other_endings: Sequence[str] = ()) -> list[InputFile]:
    """Return the files of gold corpora. `FOLDER#train`, `#dev` and `#test` name the standard split of NAIST."""
    files = []
    for location in locations:
        folder, _, split = location.rpartition("#")
        if split not in ("train", "dev", "test") or not folder:
            files += find_files([location], (*FORMATS["gold"].endings, *other_endings), any_named=True)[0]
        elif found := [file for file in find_files([folder], None)[0] if split_of(file.stem) == split]:
            files += found
        else:
            raise ZarError(f"{folder} has no {split} file of NAIST. Names must start like 950112 or 9509ED.")
    return list({file.url: file for file in files}.values())


def read_gold_file(file: InputFile, cache: Path | None = None) -> list[GoldDocument]:
    """Return a file's documents. Those of KNP, which is slow to parse, can be kept in a `cache` folder."""
    if cache is None or file.store is None or file.suffix != ".knp":
        return _parse(file)
    digest = hashlib.sha256(_CACHE_FORMAT + file.store.cat_file(file.path)).hexdigest()
    entry = cache / f"{digest}.jsonl"
    if entry.exists():
        return [GoldDocument.from_json(line) for line in entry.read_text("utf-8").split("\n")]
    documents = _parse(file)
    cache.mkdir(parents=True, exist_ok=True)
    with replacing(entry) as partial:
        partial.write_text("\n".join(document.to_json() for document in documents), "utf-8")
    return documents


def _parse(file: InputFile) -> list[GoldDocument]:
    from zarengine.corpus.formats.gold_corpus import parse_gold  # which loads rhoknp

    documents = []
    with labelled_lines(file) as (lines, encoding):
        for number, document in parse_gold(lines, file.stem, encoding):
            if isinstance(document, str):
                raise ZarError(f"{file.name}:{number}: {document}")
            documents.append(document)
    if not documents:
        raise ZarError(f"{file.name} is empty. Give a KNP or NAIST file.")
    return documents


@contextmanager
def labelled_lines(file: InputFile) -> Iterator[tuple[Iterator[Line], str]]:
    """Open a labelled corpus, and give its lines and their encoding. It is of use only whole: damage is an error."""
    with file.raw() as raw:
        try:
            stream = file.decompress(raw)
            encoding = detect_encoding(stream)
            yield read_lines(stream, encoding), encoding
        except Exception as error:
            if not is_damage(error):
                raise
            raise ZarError(f"{file.name}: {damage_problem(error, 'of this file')}") from error

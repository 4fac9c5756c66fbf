"""Reads coreference corpora from files, folders and globs, with their prosodic labels."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from zarengine.corpus.files import InputFile, find_files
from zarengine.corpus.formats import CONLL_ENDINGS
from zarengine.corpus.formats.conll import ProsodyColumns, parse_conll
from zarengine.corpus.gold_files import labelled_lines
from zarengine.corpus.lines import problem_in
from zarengine.corpus.result_files import RESULT_ENDINGS, read_result_file, read_results
from zarengine.schema.chains import ChainDocument
from zarengine.schema.errors import ZarError
from zarengine.schema.speech import RecordError, read_speech


def find_conll(locations: Iterable[str]) -> list[InputFile]:
    """Return the files of coreference corpora."""
    return find_files(locations, CONLL_ENDINGS, any_named=True)[0]


def is_conll(location: str) -> bool:
    """Say whether a file is, or a folder holds, a coreference corpus."""
    return "#" not in location and any(file.suffix in CONLL_ENDINGS for file in find_files([location], None)[0])


def holds_chains(location: str) -> bool:
    """Say whether a gold corpus is one of coreference: in CoNLL, GAP's table, or results that are not Japanese."""
    if "#" in location:
        return False
    files = find_files([location], None)[0]
    if any(file.suffix in (*CONLL_ENDINGS, ".tsv") for file in files):
        return True
    results = [file for file in files if file.suffix in RESULT_ENDINGS]
    rows = (row for file in results for row in read_result_file(file, ["text", "turns"]))
    first = next((row for row in rows if not row.get("error")), {})
    return "clusters" in first and first.get("language") not in (None, "ja")


def read_chains(
    locations: Iterable[str], columns: ProsodyColumns | None = None, prosody: Sequence[str] = ()
) -> list[ChainDocument]:
    """Return all documents. Results of `zarengine prosody` replace the labels that are in the `columns`."""
    documents = [document for file in find_conll(locations) for document in read_conll_file(file, columns)]
    return relabelled(documents, prosody) if prosody else documents


def read_conll_file(
    file: InputFile, columns: ProsodyColumns | None, skips_faulty: bool = False
) -> Iterator[ChainDocument]:
    """Yield a file's documents. A faulty one is an error, or with `skips_faulty` is reported and left out."""
    with labelled_lines(file) as (decoded, encoding):
        lines = list(decoded)
    if any(problem_in(line.text, encoding) for line in lines):
        raise ZarError(f"{file.name} has bytes that are not {encoding}. Save it as UTF-8.")
    for number, document in parse_conll(lines, file.stem, columns or ProsodyColumns()):
        if not isinstance(document, str):
            yield document
        elif skips_faulty:
            print(f"Skipping {file.name}:{number}: {document}", file=sys.stderr)
        else:
            raise ZarError(f"{file.name}:{number}: {document}")


def relabelled(documents: Sequence[ChainDocument], locations: Sequence[str]) -> list[ChainDocument]:
    """Return the documents with the accents and boundaries that `zarengine prosody` gave their words."""
    words = {row["id"]: row["words"] for location in locations for row in read_results(location, ["words"])}
    changed = []
    for document in documents:
        try:
            labels = read_speech(words.get(document.id, []), True, None, " ").labels.tolist()
        except RecordError as error:
            raise ZarError(f"{document.id} in {locations[0]}: {error}") from error
        if len(labels) != len(document.tokens):
            counts = f"{len(document.tokens)} tokens, but {len(labels)} words in {locations[0]}"
            raise ZarError(f"{document.id} has {counts}. Run `zarengine prosody` on the same corpus.")
        tokens = [t._replace(accent=a, boundary=b) for t, (a, b) in zip(document.tokens, labels, strict=True)]
        changed.append(replace(document, tokens=tokens))
    return changed

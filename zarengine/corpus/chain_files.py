"""Reads coreference corpora from files, folders and globs, with their prosodic labels."""

from collections.abc import Iterable, Sequence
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
    rows = (row for file in files if file.suffix in RESULT_ENDINGS for row in read_result_file(file, ["text"]))
    first = next((row for row in rows if not row.get("error")), {})
    return "clusters" in first and first.get("language") not in (None, "ja")


def read_chains(
    locations: Iterable[str], columns: ProsodyColumns | None = None, prosody: Sequence[str] = ()
) -> list[ChainDocument]:
    """Return all documents. Results of `zarengine prosody` replace the labels that are in the `columns`."""
    documents = []
    for file in find_conll(locations):
        with labelled_lines(file) as (decoded, encoding):
            lines = list(decoded)
        if any(problem_in(line.text, encoding) for line in lines):
            raise ZarError(f"{file.name} has bytes that are not {encoding}. Save it as UTF-8.")
        for number, document in parse_conll(lines, file.stem, columns or ProsodyColumns()):
            if isinstance(document, str):
                raise ZarError(f"{file.name}:{number}: {document}")
            documents.append(document)
    return _relabelled(documents, prosody) if prosody else documents


def _relabelled(documents: Sequence[ChainDocument], locations: Sequence[str]) -> list[ChainDocument]:
    words = {row["id"]: row["words"] for location in locations for row in read_results(location, ["words"])}
    relabelled = []
    for document in documents:
        try:
            labels = read_speech(words.get(document.id, []), True, None, " ").labels.tolist()
        except RecordError as error:
            raise ZarError(f"{document.id} in {locations[0]}: {error}") from error
        if len(labels) != len(document.tokens):
            counts = f"{len(document.tokens)} tokens, but {len(labels)} words in {locations[0]}"
            raise ZarError(f"{document.id} has {counts}. Run `zarengine prosody` on the same corpus.")
        tokens = [t._replace(accent=a, boundary=b) for t, (a, b) in zip(document.tokens, labels, strict=True)]
        relabelled.append(replace(document, tokens=tokens))
    return relabelled

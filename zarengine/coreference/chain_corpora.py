"""Reads all that labels coreference: CoNLL corpora, GAP's tables, and results that a user or a teacher has labelled."""

import csv
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from zarengine.coreference.spaced_words import analyse_spaced
from zarengine.corpus.chain_files import read_conll_file, relabelled
from zarengine.corpus.files import InputFile, find_files
from zarengine.corpus.formats import CONLL_ENDINGS
from zarengine.corpus.formats.conll import ProsodyColumns
from zarengine.corpus.gold_files import labelled_lines
from zarengine.corpus.result_files import RESULT_ENDINGS, read_result_file
from zarengine.schema.chains import ChainDocument, Chains, Coverage, Mention, Token
from zarengine.schema.checking import located, offsets_of
from zarengine.schema.errors import ZarError
from zarengine.schema.speech import Speech, read_speech
from zarengine.text.timeline import Timeline

ENDINGS = (*CONLL_ENDINGS, ".tsv", *RESULT_ENDINGS)
Span = tuple[int, int]


class Labelled(NamedTuple):
    """A text as a model is given it, with its right chains."""

    text: str
    speech: Speech | None
    chains: Chains
    asked: Collection[Span] | None = None
    """The only mentions whose antecedents are labelled. None means all."""


def labelled(document: ChainDocument, lines: bool = True) -> Labelled:
    """Return a document for scoring. With `lines`, each sentence of a CoNLL document is a turn."""
    if isinstance(document.source, Labelled):
        return document.source
    speech = document.speech(lines)
    starts, ends = speech.offsets.T.tolist()
    asked = None if document.asked is None else {(starts[first], ends[last]) for first, last in document.asked}
    return Labelled(speech.text, speech, document.chains(speech), asked)


def read_corpora(
    locations: Iterable[str], columns: ProsodyColumns, prosody: Sequence[str] = (), is_partial: bool = False
) -> list[ChainDocument]:
    """Return all documents. If `is_partial`, CoNLL corpora mark only some kinds of entity, as LitBank does.

    A faulty document of such a corpus is skipped, with a message: its labels were never whole.
    """
    documents: list[ChainDocument] = []
    for file in find_files(locations, ENDINGS, any_named=True)[0]:
        if file.suffix in RESULT_ENDINGS:
            documents += _read_results(file)
        elif file.suffix == ".tsv":
            documents += _read_gap(file)
        elif is_partial:
            found = read_conll_file(file, columns, skips_faulty=True)
            documents += [replace(document, coverage=Coverage.SOME_KINDS, has_heads=False) for document in found]
        else:
            documents += read_conll_file(file, columns)
    return relabelled(documents, prosody) if prosody else documents


def as_document(name: str, source: Labelled, coverage: Coverage) -> ChainDocument:
    """Return a labelled text as a document whose tokens are its words. A span of no word is dropped."""
    timeline = Timeline([source.text], [source.speech])
    analysis = analyse_spaced([source.text], timeline.cuts)
    numbers = np.arange(len(analysis.words.start))
    starts, ends = analysis.source_span(numbers, numbers)
    is_spaced = np.append(starts[1:] > ends[:-1], True)
    names = [*timeline.names, None]
    columns = (starts, ends, is_spaced[: len(starts)], analysis.word_sentence, timeline.speaker[timeline.unit(starts)])
    tokens = [
        Token(source.text[start:end], spaced, sentence, names[speaker])
        for start, end, spaced, sentence, speaker in zip(*(column.tolist() for column in columns), strict=True)
    ]

    def in_words(span: Span) -> Span:
        return int(ends.searchsorted(span[0], "right")), int(starts.searchsorted(span[1])) - 1

    entity_of = {in_words(span): str(number) for number, chain in enumerate(source.chains) for span in chain}
    mentions = [Mention(first, last, entity) for (first, last), entity in sorted(entity_of.items()) if first <= last]
    asked = None if source.asked is None else frozenset(map(in_words, source.asked))
    return ChainDocument(name, tokens, mentions, coverage, has_heads=False, asked=asked, source=source)


def _read_results(file: InputFile) -> Iterator[ChainDocument]:
    for number, row in enumerate(read_result_file(file), 1):
        if row.get("error") or row.get("clusters") is None or not (row.get("text") or "").strip():
            continue
        try:
            source = read_row(row)
        except (ValueError, KeyError, TypeError) as error:
            raise ZarError(f"Cannot read row {number} of {file.name} ({error}). Correct it or remove it.") from error
        if source.asked is None or source.asked:
            coverage = Coverage.ALL_LINKS if source.asked is None else Coverage.CHECKED
            yield as_document(str(row.get("id", number)), source, coverage)


def read_row(row: Mapping[str, Any]) -> Labelled:
    """Return the labels of a row of results. If it says what was `checked`, only that is asked."""
    text = row["text"]
    links = located({"text": text, "clusters": row["clusters"]})
    chains = [{(found["start"], found["end"]) for found in cluster["mentions"]} for cluster in links["clusters"]]
    asked = None
    if row.get("checked") is not None:
        asked = {offsets_of(text, span) for span in row["checked"] if span["relation"] == "coreference"}
        chains += [{span} for span in sorted(asked.difference(*chains))]
    speech = None
    if any(sentence.get("speaker") for sentence in row.get("sentences") or []):
        turns = [
            {"speaker": found.get("speaker"), "text": text[found["start"] : found["end"]]} for found in row["sentences"]
        ]
        speech = read_speech(turns, False, text, "\n")
    return Labelled(text, speech, chains, asked)


def _read_gap(file: InputFile) -> Iterator[ChainDocument]:
    """Read GAP (Webster et al. 2018): passages with one pronoun and two names, of which it may be one."""
    with labelled_lines(file) as (lines, _):
        rows = list(csv.DictReader((line.text for line in lines), delimiter="\t", quoting=csv.QUOTE_NONE))
    for number, row in enumerate(rows, 2):
        try:
            source = _gap_labels(row)
        except (KeyError, ValueError, TypeError, AttributeError) as error:
            raise ZarError(f"{file.name}:{number}: Not a row of GAP ({error}). Give its .tsv files.") from error
        yield as_document(row["ID"], source, Coverage.SOME_MENTIONS)


def _gap_labels(row: Mapping[str, str]) -> Labelled:
    def span_of(column: str) -> Span:
        start = int(row[f"{column}-offset"])
        return offsets_of(row["Text"], {"start": start, "end": start + len(row[column]), "text": row[column]})

    same = {span_of("Pronoun"), *(span_of(name) for name in "AB" if row[f"{name}-coref"].upper() == "TRUE")}
    others = [{span_of(name)} for name in "AB" if span_of(name) not in same]
    return Labelled(row["Text"], None, [same, *others], asked={max(same)})  # the name is asked if it comes later

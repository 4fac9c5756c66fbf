"""The morphemes of results' texts, and their base phrases: a content word each, with its affixes and particles.

Results name only the words that have links. The viewer and the writers of corpus formats need all of them.
"""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from fugashi import GenericTagger
from unidic_lite import DICDIR

from zarengine.japanese.phrases import NOMINAL, auxiliaries, compound_starts, predicate_spans
from zarengine.text.analysis import Analysis, analyse
from zarengine.text.folding import decode
from zarengine.text.tags import CONTENT
from zarengine.text.words import shown_to_mecab

Row = Mapping[str, Any]
_POS_FIELDS = slice(4)
_BASE_FORM_FIELD = 10
_READING_FIELD = 17


class Morpheme(NamedTuple):
    """A word as MeCab finds it, with offsets in its text."""

    start: int
    end: int
    pos: str
    """UniDic's part of speech, such as 名詞-普通名詞-一般."""
    base_form: str | None
    """None if the word is in its base form, or the dictionary lacks it."""
    reading: str | None
    """In katakana, if the dictionary has it."""


class BasePhrase(NamedTuple):
    """Offsets in a text. A span of a result belongs to the last phrase whose `head` is before the span's end."""

    start: int
    """Where the compound that ends with the content word starts, which may be inside earlier phrases."""
    head: int
    """Where the content word starts."""
    end: int
    """Where a noun ends, or a verb or an adjective with its auxiliaries."""


def analyse_rows(rows: Sequence[Row]) -> Analysis:
    """Find the words of results' texts, keeping the sentences that the results have."""
    cuts = [base + sentence["start"] for base, row in _with_bases(rows) for sentence in row["sentences"]]
    return analyse([row["text"] for row in rows], lemmas=False, cuts=cuts)


def phrase_heads(analysis: Analysis, predicate_end: np.ndarray, predicate_offsets: Sequence[int]) -> np.ndarray:
    """Return the content word of each base phrase, given `predicate_spans`' last words.

    An auxiliary belongs to the phrase of its verb, unless a result has a predicate that starts at its offset.
    """
    words = np.flatnonzero(CONTENT[analysis.words.context])
    start, _ = analysis.source_span(words, words)
    return words[~auxiliaries(predicate_end)[words] | np.isin(start, predicate_offsets)]


def find_base_phrases(rows: Sequence[Row], analysis: Analysis) -> list[list[BasePhrase]]:
    """Return each row's base phrases, given what `analyse_rows` found."""
    compound_start = compound_starts(analysis)
    predicate_start, predicate_end = predicate_spans(analysis, compound_start)
    context = analysis.words.context
    predicates = [base + predicate["start"] for base, row in _with_bases(rows) for predicate in row["predicates"]]
    heads = phrase_heads(analysis, predicate_end, predicates)
    head_start, _ = analysis.source_span(heads, heads)

    last = np.minimum(predicate_end[heads], np.append(heads[1:], len(context)) - 1)
    takes_light_verb = (last > heads) & CONTENT[context[np.minimum(heads + 1, last)]]
    is_noun = NOMINAL[context[heads]] & ~takes_light_verb
    first = np.where(is_noun, compound_start[heads], predicate_start[heads])
    start, end = analysis.source_span(first, np.where(is_noun, heads, last))

    document = analysis.word_document[heads]
    offsets = np.stack([start, head_start, end], axis=1) - analysis.folded.source_bounds[document, None]
    phrases = [BasePhrase(*values) for values in offsets.tolist()]
    bounds = np.searchsorted(document, np.arange(len(rows) + 1)).tolist()
    return [phrases[low:high] for low, high in pairwise(bounds)]


def find_morphemes(analysis: Analysis) -> Iterator[list[list[Morpheme]]]:
    """Yield each text's sentences of morphemes. It is slower than the analysis, which keeps no strings."""
    folded = analysis.folded
    shown = decode(shown_to_mecab(folded.codes))
    for base, (low, high) in zip(folded.source_bounds.tolist(), pairwise(analysis.document_sentences), strict=False):
        sentences = []
        done = 0
        for start, end in zip(analysis.sentence_start[low:high], analysis.sentence_end[low:high], strict=True):
            source_start = (folded.source_start[start:end] - base).tolist()
            source_end = (folded.source_end[start:end] - base).tolist()
            morphemes = []
            for found in _parse(shown[start:end]):
                # One character may fold to several words, as ㍿ does. It goes to the first of them.
                if source_end[found.end - 1] > done:
                    morphemes.append(
                        found._replace(start=max(source_start[found.start], done), end=source_end[found.end - 1])
                    )
                    done = morphemes[-1].end
            sentences.append(morphemes)
        yield [morphemes for morphemes in sentences if morphemes]


def _parse(sentence: str) -> Iterator[Morpheme]:
    end = 0
    for node in _tagger()(sentence):
        start = end + len(node.white_space)
        end = start + len(node.surface)
        fields = node.feature
        pos = "-".join(level for level in fields[_POS_FIELDS] if level != "*")
        if len(fields) <= _READING_FIELD:
            yield Morpheme(start, end, pos, None, None)
        else:
            base_form = fields[_BASE_FORM_FIELD] if fields[_BASE_FORM_FIELD] != node.surface else None
            yield Morpheme(start, end, pos, base_form, fields[_READING_FIELD].strip("*") or None)


@cache
def _tagger() -> GenericTagger:
    return GenericTagger(shlex.join(["-r", f"{DICDIR}/mecabrc", "-d", DICDIR]))


def _with_bases(rows: Sequence[Row]) -> Iterator[tuple[int, Row]]:
    """Pair each row with where its text starts among all texts joined by line ends."""
    return zip(accumulate((len(row["text"]) + 1 for row in rows), initial=0), rows, strict=False)

"""The mine stage: a batch of records in, their tokens and instances out."""

import json
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from zarengine.kernels.ragged import bounds_of, owners
from zarengine.kernels.span_matching import match_spans
from zarengine.mine.instances import KEPT, REASONS, judge_phrases
from zarengine.mine.noun_phrases import noun_phrases
from zarengine.mine.shard_format import (
    ENTITY,
    FORMAT_VERSION,
    MENTION_COLUMNS,
    MENTION_TOKENS,
    START,
    WINDOW_MENTIONS,
    WINDOW_TOKENS,
    MineOptions,
)
from zarengine.models.tokenizer import load_splitter
from zarengine.runtime.stage import COUNTS, SETTINGS
from zarengine.schema.arrays import lists, numbers, rows, strings
from zarengine.schema.errors import ZarError
from zarengine.schema.records import Fields, Record, batch_from_records, passed_through
from zarengine.text.analysis import Analysis, analyse
from zarengine.text.folding import decode, encode, fold
from zarengine.text.items import japanese_items
from zarengine.text.subwords import Subwords


class Phrases(NamedTuple):
    """Noun phrases, ready to be matched."""

    start: np.ndarray
    """Each phrase's offset in the folded text."""
    end: np.ndarray
    spans: np.ndarray
    """Rows (start, end) in the tokens with their separators."""
    sentence: np.ndarray
    aligned: np.ndarray
    """Whether masking its subwords would hide nothing else."""


class _Mined(NamedTuple):
    """Rows of the `shard_format`, whose positions and indexes still count through the whole batch."""

    mentions: np.ndarray
    instances: np.ndarray
    sentence: np.ndarray
    """The last sentence of each instance."""


class MineStage:
    """Loads a tokenizer once. Threads may call it at the same time."""

    needs_gpu = False

    def __init__(self, options: MineOptions) -> None:
        if options.task not in ("pzero", "cloze"):
            raise ZarError(f"There is no task {options.task}. Give pzero or cloze.")
        if options.window < 1 or options.max_length < 4 or (options.cap is not None and options.cap < 1):
            raise ZarError("The window and the cap must be at least 1, and the length limit at least 4.")
        self.options = options
        self.splitter = load_splitter(options.encoder)
        self.dtype = np.uint16 if self.splitter.size <= 2**16 else np.int32
        self._excluded = [encode(decode(fold([word]).codes).strip()) for word in options.excluded]

    def start(self, cores: int) -> None:
        """Load the kernels and build the tokenizer's tables, by mining a few lines."""
        self(batch_from_records([Record("", {"text": "寺に行った。" * 200})], Fields()))

    def settings(self) -> dict[str, Any]:
        """Return all that decides the shards, as JSON values."""
        tokenizer = {"tokenizer": self.splitter.fingerprint, "vocabulary": asdict(self.splitter.vocabulary)}
        return {"stage": "mine", "format_version": FORMAT_VERSION, **asdict(self.options), **tokenizer}

    def __call__(self, records: pa.RecordBatch) -> pa.RecordBatch:
        """Return one row per record."""
        items = japanese_items(records, self.options.language)
        is_pzero = self.options.task == "pzero"
        needs_words = is_pzero or self.splitter.vocabulary.by_word
        analysis = analyse([item.usable for item in items], words=needs_words, lemmas=False)
        subwords = self.splitter(analysis)
        tokens = np.insert(subwords.ids, subwords.bounds[1:], self.splitter.vocabulary.separator).astype(self.dtype)
        windows = self.windows(analysis, subwords)

        counts = {"sentences": len(windows), "tokens": len(tokens)}
        mined = self._pzero(analysis, subwords, windows, counts) if is_pzero else _cloze(windows)
        counts["instances"] = len(mined.instances)

        document_bounds = _with_separators(subwords.bounds)[analysis.document_sentences]
        columns = {
            "id": records["id"],
            "tokens": lists(numbers(tokens), document_bounds),
            **_by_document(mined, document_bounds, owners(analysis.document_sentences)),
            "error": strings([item.error for item in items]),
        }
        columns |= passed_through(records, taken=columns)
        metadata = {SETTINGS: json.dumps(self.settings()), COUNTS: json.dumps(counts)}
        return pa.RecordBatch.from_arrays(list(columns.values()), list(columns), metadata=metadata)

    def windows(self, analysis: Analysis, subwords: Subwords) -> np.ndarray:
        """Return a row (start, end) of token positions for the window that ends with each sentence."""
        bounds = _with_separators(subwords.bounds)
        first_of_document = analysis.document_sentences[owners(analysis.document_sentences)]
        first = np.maximum(first_of_document, np.arange(len(first_of_document)) - self.options.window + 1)
        end = bounds[1:]
        start = np.maximum(bounds[first], end - self.options.max_length + 1)
        return np.stack([start, end], 1)

    def phrases(self, analysis: Analysis, subwords: Subwords, counts: dict[str, int]) -> Phrases:
        """Return the noun phrases that are not left out, and add those that are to the `counts`."""
        first, last = noun_phrases(analysis)
        start = analysis.words.start[first]
        end = analysis.words.end[last]
        is_japanese = _has_kana_or_kanji(analysis.folded.codes, start, end)
        is_excluded = self._is_excluded(analysis.folded.codes, start, end)
        counts["phrases"] = len(first)
        counts["dropped: only digits, Latin letters or punctuation"] = int((~is_japanese).sum())
        counts["dropped: an excluded word"] = int((is_excluded & is_japanese).sum())
        kept = is_japanese & ~is_excluded
        first, last = first[kept], last[kept]

        sentence = analysis.word_sentence[first]
        separators_before = sentence[:, None]
        spans = np.stack([subwords.first[first], subwords.last[last] + 1], 1) + separators_before
        opens_subword = np.concatenate([[True], subwords.last[:-1] < subwords.first[1:], [True]])
        return Phrases(start[kept], end[kept], spans, sentence, opens_subword[first] & opens_subword[last + 1])

    def _is_excluded(self, codes: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Say which spans of a text are one of the excluded words."""
        excluded = np.zeros(len(start), bool)
        for word in self._excluded:
            as_long = np.flatnonzero(end - start == len(word))
            characters = codes[start[as_long, None] + np.arange(len(word))]
            excluded[as_long] |= (characters == word).all(1)
        return excluded

    def _pzero(self, analysis: Analysis, subwords: Subwords, windows: np.ndarray, counts: dict[str, int]) -> _Mined:
        """Return an instance for each phrase that recurs in its window, and add the others to the `counts`."""
        start, end, spans, sentence, aligned = self.phrases(analysis, subwords, counts)
        first_alike, previous = match_spans(analysis.folded.codes, start, end)
        fate, paired = judge_phrases(spans, sentence, previous, aligned, windows, self.options.cap or len(spans))
        counts |= {f"dropped: {reason}": int((fate == code).sum()) for code, reason in REASONS.items()}

        # An entity is named by its first mention in the document, so that it does not depend on the batch.
        mention_sentence = sentence[paired]
        document = owners(analysis.document_sentences)[mention_sentence]
        surface_and_document = first_alike[paired].astype(np.int64) << 32 | document
        _, first_mention, entity = np.unique(surface_and_document, return_index=True, return_inverse=True)
        mentions = np.column_stack([spans[paired], first_mention[entity], aligned[paired]])

        masked = np.flatnonzero(fate[paired] == KEPT)
        window = windows[mention_sentence[masked]]
        mention_range = np.searchsorted(mentions[:, START], window)
        return _Mined(mentions, np.column_stack([window, mention_range, masked]), mention_sentence[masked])


def _cloze(windows: np.ndarray) -> _Mined:
    """Return an instance for each window, with no mentions and nothing masked."""
    instances = np.hstack([windows, np.tile([0, 0, -1], (len(windows), 1))])
    return _Mined(np.empty((0, MENTION_COLUMNS), np.int64), instances, np.arange(len(windows)))


def _with_separators(sentence_bounds: np.ndarray) -> np.ndarray:
    """Return where sentences start once a separator token follows each."""
    return sentence_bounds + np.arange(len(sentence_bounds))


def _has_kana_or_kanji(codes: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Say which spans of a text hold more than digits, Latin letters and punctuation."""
    is_japanese = ((codes >= ord("ぁ")) & (codes != ord("・"))) | (codes == ord("々"))
    count_before = bounds_of(is_japanese)
    return count_before[start] < count_before[end]


def _by_document(mined: _Mined, token_bounds: np.ndarray, sentence_document: np.ndarray) -> dict[str, pa.Array]:
    """Return the columns `mentions` and `instances`, which count from the start of each document."""
    mentions, instances, sentence = mined
    mention_bounds = np.searchsorted(mentions[:, START], token_bounds)
    document = owners(mention_bounds)
    mentions[:, MENTION_TOKENS] -= token_bounds[document, None]
    mentions[:, ENTITY] -= mention_bounds[document]

    document = sentence_document[sentence]
    instances[:, WINDOW_TOKENS] -= token_bounds[document, None]
    instances[:, WINDOW_MENTIONS] -= mention_bounds[document, None]
    instance_bounds = np.searchsorted(document, np.arange(len(token_bounds)))
    return {"mentions": lists(rows(mentions), mention_bounds), "instances": lists(rows(instances), instance_bounds)}

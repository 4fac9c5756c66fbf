"""The mine stage: a batch of records in, their tokens and instances out."""

import json
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from zarengine.kernels.ragged import bounds_of, owners
from zarengine.kernels.span_matching import match_spans
from zarengine.mine import instances as fates
from zarengine.mine.noun_phrases import noun_phrases
from zarengine.mine.shard_format import FORMAT_VERSION, MineOptions
from zarengine.models.tokenizer import load_splitter
from zarengine.runtime.stage import COUNTS, SETTINGS
from zarengine.schema.arrays import lists, numbers, rows, strings
from zarengine.schema.errors import ZarError
from zarengine.schema.records import Fields, Record, batch_from_records, passed_through
from zarengine.text.analysis import Analysis, analyse
from zarengine.text.folding import decode, encode, fold
from zarengine.text.items import japanese_items
from zarengine.text.subwords import Subwords

_DROPS = {
    fates.ALONE: "dropped: no other occurrence in the window",
    fates.UNALIGNED: "dropped: shares a subword with its neighbour",
    fates.OUTSIDE: "dropped: cut off by the length limit",
    fates.OVER_CAP: "dropped: over the cap",
}


class Phrases(NamedTuple):
    """Noun phrases, ready to be matched."""

    start: np.ndarray
    """In the folded text."""
    end: np.ndarray
    spans: np.ndarray
    """Rows (start, end) in the tokens with their separators."""
    sentence: np.ndarray
    aligned: np.ndarray
    """Whether masking its subwords would hide nothing else."""


class MineStage:
    """Loads a tokenizer once. Threads may call it at the same time."""

    needs_gpu = False

    def __init__(self, options: MineOptions) -> None:
        if options.task not in ("pzero", "cloze"):
            raise ZarError(f"There is no task {options.task}. Give pzero or cloze.")
        if options.window < 1 or options.max_length < 4 or (options.cap is not None and options.cap < 1):
            raise ZarError("The window and the cap must be at least 1, and the length limit at least 4.")
        self.options, self.splitter = options, load_splitter(options.encoder)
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
        items, is_pzero = japanese_items(records, self.options.language), self.options.task == "pzero"
        analysis = analyse(
            [item.usable for item in items], words=is_pzero or self.splitter.vocabulary.by_word, lemmas=False
        )
        subwords = self.splitter(analysis)
        tokens = np.insert(subwords.ids, subwords.bounds[1:], self.splitter.vocabulary.separator).astype(self.dtype)
        bounds = subwords.bounds + np.arange(len(subwords.bounds))
        document, starts = owners(analysis.document_sentences), bounds[analysis.document_sentences]
        windows = self.windows(analysis, bounds)
        counts = {"sentences": len(windows), "tokens": len(tokens)}
        if is_pzero:
            mentions, instances, sentence = self._pzero(analysis, subwords, windows, counts)
        else:
            mentions, sentence = np.empty((0, 4), np.int64), np.arange(len(windows))
            instances = np.hstack([windows, np.tile([0, 0, -1], (len(windows), 1))])
        counts["instances"] = len(instances)

        mention_bounds, owner = np.searchsorted(mentions[:, 0], starts), document[sentence]
        mentions[:, :2] -= starts[owners(mention_bounds), None]
        mentions[:, 2] -= mention_bounds[owners(mention_bounds)]
        instances[:, :2] -= starts[owner, None]
        instances[:, 2:] -= mention_bounds[owner, None]
        columns = {
            "id": records["id"],
            "tokens": lists(numbers(tokens), starts),
            "mentions": lists(rows(mentions), mention_bounds),
            "instances": lists(rows(instances), np.searchsorted(owner, np.arange(len(starts)))),
            "error": strings([item.error for item in items]),
        }
        columns |= passed_through(records, taken=columns)
        metadata = {SETTINGS: json.dumps(self.settings()), COUNTS: json.dumps(counts)}
        return pa.RecordBatch.from_arrays(list(columns.values()), list(columns), metadata=metadata)

    def windows(self, analysis: Analysis, bounds: np.ndarray) -> np.ndarray:
        """Return a row (start, end) for the window that ends with each sentence."""
        opening = analysis.document_sentences[owners(analysis.document_sentences)]
        first = np.maximum(opening, np.arange(len(opening)) - self.options.window + 1)
        return np.stack([np.maximum(bounds[first], bounds[1:] - self.options.max_length + 1), bounds[1:]], 1)

    def phrases(self, analysis: Analysis, subwords: Subwords, counts: dict[str, int]) -> Phrases:
        """Return the noun phrases that are not left out, and count those that are."""
        first, last = noun_phrases(analysis)
        codes, start, end = analysis.folded.codes, analysis.words.start[first], analysis.words.end[last]
        japanese = bounds_of((codes > 0x3040) & (codes != ord("・")) | (codes == ord("々")))
        foreign, excluded = japanese[start] == japanese[end], np.zeros(len(first), bool)
        for word in self._excluded:
            fits = np.flatnonzero(end - start == len(word))
            excluded[fits] |= (codes[start[fits, None] + np.arange(len(word))] == word).all(1)
        counts["phrases"] = len(first)
        counts["dropped: only digits, Latin letters or punctuation"] = int(foreign.sum())
        counts["dropped: an excluded word"] = int((excluded & ~foreign).sum())
        first, last, start, end = (column[~foreign & ~excluded] for column in (first, last, start, end))

        apart = np.concatenate([[True], subwords.last[:-1] < subwords.first[1:], [True]])
        sentence = analysis.word_sentence[first]
        spans = np.stack([subwords.first[first], subwords.last[last] + 1], 1) + sentence[:, None]
        return Phrases(start, end, spans, sentence, apart[first] & apart[last + 1])

    def _pzero(
        self, analysis: Analysis, subwords: Subwords, windows: np.ndarray, counts: dict[str, int]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the mentions, the instances and their sentences, all counted through the whole batch."""
        start, end, spans, sentence, aligned = self.phrases(analysis, subwords, counts)
        first, previous = match_spans(analysis.folded.codes, start, end)
        fate, paired = fates.judge_phrases(spans, sentence, previous, aligned, windows, self.options.cap or len(spans))
        counts |= {reason: int((fate == code).sum()) for code, reason in _DROPS.items()}

        # An entity is named by its first mention in the document, so that it does not depend on the batch.
        key = first[paired].astype(np.int64) << 32 | owners(analysis.document_sentences)[sentence[paired]]
        _, opening, entity = np.unique(key, return_index=True, return_inverse=True)
        mentions = np.column_stack([spans[paired], opening[entity], aligned[paired]])
        masked = np.flatnonzero(fate[paired] == fates.KEPT)
        sentence = sentence[paired][masked]
        within = np.searchsorted(mentions[:, 0], windows[sentence])
        return mentions, np.column_stack([windows[sentence], within, masked]), sentence

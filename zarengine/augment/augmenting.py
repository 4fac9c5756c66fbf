"""The augment stage: gold documents in, each with augmented copies of its tokens out.

A copy exchanges tokens one for one and leaves the text alone, so words, labels and their alignment stay as they were.
"""

import json
import zlib
from dataclasses import asdict, dataclass
from itertools import pairwise
from threading import Lock
from typing import Any

import numpy as np
import pyarrow as pa

from zarengine.japanese.augmented import FORMAT_VERSION
from zarengine.japanese.features import Features, Featuriser
from zarengine.japanese.labels import featurise_gold, gold_predicates, predicate_words
from zarengine.japanese.masking import select_pos
from zarengine.japanese.masking_kernel import choose_tokens
from zarengine.models.tokenizer import load_splitter
from zarengine.runtime.stage import COUNTS, SETTINGS, is_gpu
from zarengine.schema.arrays import lists, numbers, strings
from zarengine.schema.errors import ZarError, require_extra
from zarengine.schema.gold import LABELS, GoldDocument
from zarengine.text.windows import plan_windows

_WINDOW, _CONTEXT = 256, 64  # tokens that the masked LM reads at a time


@dataclass(frozen=True)
class AugmentOptions:
    """How to augment."""

    method: str = "masking"
    encoder: str = "ja"
    """Whose tokens to write. Contextual augmentation runs it as a masked LM."""
    pos: str = "all-but-verb"
    rate: float = 0.15
    copies: int = 1
    temperature: float = 0.0
    seed: int = 0
    device: str | None = None


class AugmentStage:
    """Loads a tokenizer, and for contextual augmentation a masked LM, once."""

    def __init__(self, options: AugmentOptions) -> None:
        if options.method not in ("masking", "contextual"):
            raise ZarError(f"There is no method {options.method}. Give masking or contextual.")
        if not 0 <= options.rate <= 1 or options.copies < 1 or options.temperature < 0 or options.seed < 0:
            raise ZarError("Give a rate from 0 to 1, at least one copy, and no negative temperature or seed.")
        self.options, self.allowed, self.splitter = options, select_pos(options.pos), load_splitter(options.encoder)
        self.featuriser = Featuriser(self.splitter, np.empty(0, np.uint64), _WINDOW, _CONTEXT)
        self.needs_gpu = options.method == "contextual" and is_gpu(options.device)

    def start(self, cores: int) -> None:
        """Load the masked LM, if there is to be one."""
        self.filler, self._lock, options = None, Lock(), self.options
        if options.method == "contextual":
            require_extra("train", "Contextual augmentation")
            from zarengine.augment.contextual import Filler

            self.filler = Filler(options.encoder, self.splitter, options.temperature, _WINDOW, options.device, cores)

    def settings(self) -> dict[str, Any]:
        """Return all that decides the output, as JSON values."""
        options = {name: value for name, value in asdict(self.options).items() if name != "device"}
        return {"stage": "augment", "format_version": FORMAT_VERSION, **options, "tokenizer": self.splitter.fingerprint}

    def __call__(self, records: pa.RecordBatch) -> pa.RecordBatch:
        """Return one row per record."""
        rows = records.to_pylist()
        documents = [
            GoldDocument.from_json(row[LABELS]) if not row["error"] else GoldDocument("", "", []) for row in rows
        ]
        features = featurise_gold(self.featuriser, documents)
        bounds = features.subwords.bounds[features.analysis.document_sentences]
        copies = [self._copy(features, documents, bounds, number) for number in range(self.options.copies)]
        # A document's copies follow each other.
        joined = [copy[start:end] for start, end in pairwise(bounds) for copy in copies]
        sizes = np.cumsum([0, *map(len, joined)])
        tokens = numbers(np.concatenate([features.subwords.ids[:0], *joined]))
        columns = {
            "id": records["id"],
            LABELS: strings([row.get(LABELS) for row in rows]),
            "tokens": lists(numbers(features.subwords.ids), bounds),
            "copies": lists(lists(tokens, sizes), np.arange(len(rows) + 1) * len(copies)),
            "error": records["error"],
        }
        changed = sum(int((copy != features.subwords.ids).sum()) for copy in copies)
        counts = {"copies": len(copies) * records["error"].null_count, "tokens": len(tokens), "tokens changed": changed}
        metadata = {SETTINGS: json.dumps(self.settings()), COUNTS: json.dumps(counts)}
        return pa.RecordBatch.from_arrays(list(columns.values()), list(columns), metadata=metadata)

    def _copy(self, features: Features, documents: list[GoldDocument], bounds: np.ndarray, number: int) -> np.ndarray:
        """Return the batch's tokens, augmented. A document's chance comes from its own text, whatever its batch."""
        ids, vocabulary = features.subwords.ids.copy(), self.splitter.vocabulary
        protected, draws = predicate_words(features, gold_predicates(features, documents)), np.empty(len(ids))
        word_bounds = features.analysis.words.bounds[features.analysis.document_sentences]
        for document, (start, end), (first, last) in zip(
            documents, pairwise(bounds), pairwise(word_bounds), strict=True
        ):
            random = np.random.default_rng([self.options.seed, number, zlib.crc32(document.text.encode())])
            words = features.word_rows[None, first:last, :3] - [start - 1, start - 1, 0]
            seed, draws[start:end] = int(random.integers(2**32)), random.random(end - start)
            hidden = choose_tokens(
                words, self.allowed, protected[None, first:last], end - start + 1, self.options.rate, seed
            )
            ids[start:end][hidden[0, 1:]] = vocabulary.mask
        if self.filler:
            plan = plan_windows(features.subwords.bounds, features.analysis.document_sentences, _WINDOW - 2, _CONTEXT)
            windows = [
                np.r_[vocabulary.start, ids[start:end], vocabulary.separator].astype(np.int64)
                for start, _, _, end in plan
            ]
            with self._lock:
                self.filler.fill(windows, [np.r_[0, draws[start:end], 0] for start, _, _, end in plan])
            for tokens, (start, own_start, own_end, _) in zip(windows, plan, strict=True):
                ids[own_start:own_end] = tokens[1 + own_start - start : 1 + own_end - start]
        return ids

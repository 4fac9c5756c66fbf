"""The augment stage: gold documents in, each with augmented copies of its tokens out.

A copy exchanges tokens one for one and leaves the text alone, so words, labels and their alignment stay as they were.
"""

import json
import zlib
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from zarengine.japanese.augmented import FORMAT_VERSION
from zarengine.japanese.features import Features, Featuriser
from zarengine.japanese.labels import featurise_gold, gold_predicates, predicate_words
from zarengine.japanese.masking import mask_batch, select_pos
from zarengine.kernels.ragged import bounds_of
from zarengine.models.tokenizer import load_splitter
from zarengine.runtime.stage import COUNTS, SETTINGS, is_gpu
from zarengine.schema.arrays import lists, numbers, strings
from zarengine.schema.errors import ZarError, require_extra
from zarengine.schema.gold import LABELS, GoldDocument

_WINDOW = 256  # tokens that the masked LM reads at a time
_CONTEXT = 64  # tokens by which those windows overlap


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
    """Loads a tokenizer, and for contextual augmentation a masked language model (LM), once."""

    def __init__(self, options: AugmentOptions) -> None:
        if options.method not in ("masking", "contextual"):
            raise ZarError(f"There is no method {options.method}. Give masking or contextual.")
        if not 0 <= options.rate <= 1 or options.copies < 1 or options.temperature < 0 or options.seed < 0:
            raise ZarError("Give a rate from 0 to 1, at least one copy, and no negative temperature or seed.")
        self.options = options
        self.allowed = select_pos(options.pos)
        self.splitter = load_splitter(options.encoder)
        self.featuriser = Featuriser(self.splitter, np.empty(0, np.uint64), _WINDOW, _CONTEXT)
        self.needs_gpu = options.method == "contextual" and is_gpu(options.device)

    def start(self, cores: int) -> None:
        """Load the masked LM, if there is to be one."""
        options = self.options
        self.filler = None
        if options.method == "contextual":
            require_extra("train", "Contextual augmentation")
            from zarengine.augment.contextual import Filler

            self.filler = Filler(
                options.encoder, self.splitter, options.temperature, _WINDOW, _CONTEXT, options.device, cores
            )

    def settings(self) -> dict[str, Any]:
        """Return all that decides the output, as JSON values."""
        options = {name: value for name, value in asdict(self.options).items() if name != "device"}
        return {"stage": "augment", "format_version": FORMAT_VERSION, **options, "tokenizer": self.splitter.fingerprint}

    def __call__(self, records: pa.RecordBatch) -> pa.RecordBatch:
        """Return one row per record."""
        rows = records.to_pylist()
        empty = GoldDocument("", "", [])
        documents = [empty if row["error"] else GoldDocument.from_json(row[LABELS]) for row in rows]
        features = featurise_gold(self.featuriser, documents)
        ids = features.subwords.ids
        bounds = features.subwords.bounds[features.analysis.document_sentences]
        protected = predicate_words(features, gold_predicates(features, documents))
        copies = [self._copy(features, documents, protected, number) for number in range(self.options.copies)]

        by_document = [copy[start:end] for start, end in pairwise(bounds) for copy in copies]
        copied_ids = numbers(np.concatenate([ids[:0], *by_document]))
        copy_lists = lists(copied_ids, bounds_of(list(map(len, by_document))))
        columns = {
            "id": records["id"],
            LABELS: strings([row.get(LABELS) for row in rows]),
            "tokens": lists(numbers(ids), bounds),
            "copies": lists(copy_lists, np.arange(len(rows) + 1) * len(copies)),
            "error": records["error"],
        }
        counts = {
            "copies": len(copies) * records["error"].null_count,
            "tokens": len(copied_ids),
            "tokens changed": sum(int((copy != ids).sum()) for copy in copies),
        }
        metadata = {SETTINGS: json.dumps(self.settings()), COUNTS: json.dumps(counts)}
        return pa.RecordBatch.from_arrays(list(columns.values()), list(columns), metadata=metadata)

    def _copy(
        self, features: Features, documents: list[GoldDocument], protected: np.ndarray, number: int
    ) -> np.ndarray:
        """Return the batch's tokens, augmented. A document's chance comes from its own text, whatever its batch."""
        options = self.options
        document_sentences = features.analysis.document_sentences
        token_ranges = pairwise(features.subwords.bounds[document_sentences])
        word_ranges = pairwise(features.analysis.words.bounds[document_sentences])
        ids = features.subwords.ids.copy()
        draws = np.empty(len(ids))
        for document, (start, end), (first, last) in zip(documents, token_ranges, word_ranges, strict=True):
            random = np.random.default_rng([options.seed, number, zlib.crc32(document.text.encode())])
            draws[start:end] = random.random(end - start)
            # The document is masked as a batch of one window, in which a start token comes first.
            tokens = np.append(0, ids[start:end])[None]
            words = features.word_rows[None, first:last, :3] - [start - 1, start - 1, 0]
            mask = self.splitter.vocabulary.mask
            mask_batch(tokens, words, self.allowed, protected[None, first:last], options.rate, mask, random)
            ids[start:end] = tokens[0, 1:]
        if self.filler:
            return self.filler.fill(ids, draws, features.subwords.bounds, document_sentences)
        return ids

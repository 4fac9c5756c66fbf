"""Mined shards as training reads them: mapped into memory, with each batch assembled by a kernel."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from zarengine.kernels.ragged import Chunks, bounds_of, owners
from zarengine.mine.assembly import assemble, choose_masks
from zarengine.mine.shard_format import (
    END_MENTION,
    FIRST_MENTION,
    FORMAT_VERSION,
    MASKED,
    MENTION_COLUMNS,
    MENTION_TOKENS,
    WINDOW_END,
    WINDOW_START,
)
from zarengine.runtime.mapped import MappedFolder
from zarengine.schema.arrays import view
from zarengine.schema.relations import IGNORED
from zarengine.text.subwords import Vocabulary

_MASKED_SHARE = 0.8  # of the tokens that Cloze asks for
_REPLACED_SHARE = 0.1


class PzeroBatch(NamedTuple):
    """Windows in which phrases are masked."""

    tokens: np.ndarray
    lengths: np.ndarray
    masks: np.ndarray
    """Rows (window, position)."""
    targets: np.ndarray
    """Rows (mask, position): the last subwords of the phrase's other occurrences."""


class ClozeBatch(NamedTuple):
    """Windows for a masked language model."""

    tokens: np.ndarray
    lengths: np.ndarray
    labels: np.ndarray
    """The original of each token that is asked for, and `IGNORED` elsewhere."""


class _Windows(NamedTuple):
    """Some instances, and their tokens before masking."""

    instances: np.ndarray
    document: np.ndarray
    tokens: np.ndarray
    token_bounds: np.ndarray


class _Column:
    """A column that has a list for each document, over all shards."""

    def __init__(self, batches: list[pa.RecordBatch], name: str) -> None:
        self.arrays = [_as_array(batch[name].flatten()) for batch in batches]
        self.values = Chunks(self.arrays)
        self.bounds = bounds_of(np.concatenate([np.diff(view(batch[name].offsets)) for batch in batches]))


def _as_array(values: pa.Array) -> np.ndarray:
    """Return a view of numbers, or of rows of numbers."""
    if pa.types.is_fixed_size_list(values.type):
        return view(values.flatten()).reshape(-1, values.type.list_size)
    return view(values)


class MinedCorpus(MappedFolder):
    """A folder that `zarengine mine` has finished. Memory holds three numbers a document; the rest stays on disk."""

    def __init__(self, folder: str | Path) -> None:
        super().__init__(folder, "mine", FORMAT_VERSION)
        self.vocabulary = Vocabulary(**self.settings["vocabulary"])
        self._special_ids = (self.vocabulary.start, self.vocabulary.mask, self.vocabulary.padding)
        self._tokens = _Column(self.batches, "tokens")
        self._mentions = _Column(self.batches, "mentions")
        self._instances = _Column(self.batches, "instances")

    def __len__(self) -> int:
        return int(self._instances.bounds[-1])

    @cached_property
    def lengths(self) -> np.ndarray:
        """The tokens of each instance before masking."""
        return np.concatenate([rows[:, WINDOW_END] - rows[:, WINDOW_START] + 1 for rows in self._instances.arrays])

    @cached_property
    def windows(self) -> np.ndarray:
        """One instance for each distinct window: the indexes to use with several masks."""
        window_ends = np.concatenate([rows[:, WINDOW_END] for rows in self._instances.arrays])
        is_new = np.diff(window_ends, prepend=-1) != 0
        document_starts = self._instances.bounds[:-1]
        is_new[document_starts[document_starts < len(self)]] = True
        return np.flatnonzero(is_new)

    def used_tokens(self) -> np.ndarray:
        """Return the subword ids that occur in the corpus."""
        return np.unique(np.concatenate([np.unique(tokens) for tokens in self._tokens.arrays]))

    def pzero(self, indexes: np.ndarray, rate: float = 0.0, random: np.random.Generator | None = None) -> PzeroBatch:
        """Assemble instances. With a `rate`, that share of each window's other repeated phrases is masked too."""
        instances, document, tokens, token_bounds = self._fetch(indexes)
        first, end = instances[:, FIRST_MENTION], instances[:, END_MENTION]
        base = self._mentions.bounds[document]
        mentions = self._mentions.values.gather(base + first, base + end)
        bounds = bounds_of(end - first)
        window = owners(bounds)
        mentions[:, MENTION_TOKENS] -= instances[window, WINDOW_START, None]

        own = bounds[:-1] + instances[:, MASKED] - first
        masked = np.zeros(len(mentions), bool)
        if rate:
            wanted = np.random.default_rng(random).random(len(mentions)) < rate
            wanted[own] = True
            masked = choose_masks(mentions, bounds, wanted)
            has_no_mask = np.bincount(window, masked, len(own)) == 0
            own = own[has_no_mask]
        masked[own] = True
        return PzeroBatch(*assemble(tokens, token_bounds, mentions, bounds, masked, self._special_ids))

    def cloze(self, indexes: np.ndarray, random: np.random.Generator, rate: float = 0.15) -> ClozeBatch:
        """Assemble windows as BERT has them: of the chosen tokens, 80% are masked, 10% replaced and 10% kept."""
        windows = self._fetch(indexes)
        no_mentions = np.empty((0, MENTION_COLUMNS), np.int32)
        mention_bounds = np.zeros(len(windows.token_bounds), np.int64)
        tokens, lengths, _, _ = assemble(
            windows.tokens, windows.token_bounds, no_mentions, mention_bounds, np.empty(0, bool), self._special_ids
        )
        draws = random.random(tokens.shape, np.float32)
        rows, places = np.nonzero(draws < rate)
        is_text = (places > 0) & (places < lengths[rows]) & (tokens[rows, places] != self.vocabulary.separator)
        chosen = (rows[is_text], places[is_text])
        labels = np.full(tokens.shape, IGNORED)
        labels[chosen] = tokens[chosen]

        chance = draws[chosen] / rate
        # A replacement is drawn from the batch, so that it is a token that occurs in such text.
        replacements = random.choice(windows.tokens, len(chance))
        tokens[chosen] = np.select(
            [chance < _MASKED_SHARE, chance < _MASKED_SHARE + _REPLACED_SHARE],
            [np.int64(self.vocabulary.mask), replacements],
            labels[chosen],
        )
        return ClozeBatch(tokens, lengths, labels)

    def _fetch(self, indexes: np.ndarray) -> _Windows:
        indexes = np.asarray(indexes, np.int64)
        instances = self._instances.values.gather(indexes, indexes + 1)
        document = np.searchsorted(self._instances.bounds, indexes, "right") - 1
        base = self._tokens.bounds[document]
        start = base + instances[:, WINDOW_START]
        end = base + instances[:, WINDOW_END]
        return _Windows(instances, document, self._tokens.values.gather(start, end), bounds_of(end - start))

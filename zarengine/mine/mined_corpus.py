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
    WINDOW_END,
    WINDOW_START,
)
from zarengine.runtime.mapped import MappedFolder
from zarengine.schema.arrays import view
from zarengine.schema.relations import IGNORED
from zarengine.text.subwords import Vocabulary

_COLUMNS = ("tokens", "mentions", "instances")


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


class _Column:
    """A column of lists, over all shards."""

    def __init__(self, batches: list[pa.RecordBatch], name: str) -> None:
        arrays = []
        for values in (batch[name].flatten() for batch in batches):
            is_rows = pa.types.is_fixed_size_list(values.type)
            arrays.append(view(values.flatten()).reshape(-1, values.type.list_size) if is_rows else view(values))
        self.arrays, self.values = arrays, Chunks(arrays)
        self.bounds = bounds_of(np.concatenate([np.diff(view(batch[name].offsets)) for batch in batches]))


class MinedCorpus(MappedFolder):
    """A folder that `zarengine mine` has finished. Memory holds three numbers a document; the rest stays on disk."""

    def __init__(self, folder: str | Path) -> None:
        super().__init__(folder, "mine", FORMAT_VERSION)
        self.vocabulary = Vocabulary(**self.settings["vocabulary"])
        self._tokens, self._mentions, self._instances = (_Column(self.batches, name) for name in _COLUMNS)

    def __len__(self) -> int:
        return int(self._instances.bounds[-1])

    @cached_property
    def lengths(self) -> np.ndarray:
        """The tokens of each instance before masking."""
        return np.concatenate([rows[:, WINDOW_END] - rows[:, WINDOW_START] + 1 for rows in self._instances.arrays])

    @cached_property
    def windows(self) -> np.ndarray:
        """One instance for each distinct window: the indexes to use with several masks."""
        opens = np.diff(np.concatenate([rows[:, WINDOW_END] for rows in self._instances.arrays]), prepend=-1) != 0
        starts = self._instances.bounds[:-1]
        opens[starts[starts < len(self)]] = True
        return np.flatnonzero(opens)

    def used_tokens(self) -> np.ndarray:
        """Return the ids that occur."""
        return np.unique(np.concatenate([np.unique(tokens) for tokens in self._tokens.arrays]))

    def pzero(self, indexes: np.ndarray, rate: float = 0.0, random: np.random.Generator | None = None) -> PzeroBatch:
        """Assemble instances. With a `rate`, that share of each window's other repeated phrases is masked too."""
        instances, document, tokens, token_bounds = self._fetch(indexes)
        base = self._mentions.bounds[document]
        mentions = self._mentions.values.gather(base + instances[:, FIRST_MENTION], base + instances[:, END_MENTION])
        bounds = bounds_of(instances[:, END_MENTION] - instances[:, FIRST_MENTION])
        window, own = owners(bounds), bounds[:-1] + instances[:, MASKED] - instances[:, FIRST_MENTION]
        mentions[:, :2] -= instances[window, WINDOW_START, None]
        masked = np.zeros(len(mentions), bool)
        if rate:
            wanted = np.random.default_rng(random).random(len(mentions)) < rate
            wanted[own] = True
            masked = choose_masks(mentions, bounds, wanted)
            own = own[np.bincount(window, masked, len(own)) == 0]
        masked[own] = True
        specials = (self.vocabulary.start, self.vocabulary.mask, self.vocabulary.padding)
        return PzeroBatch(*assemble(tokens, token_bounds, mentions, bounds, masked, specials))

    def cloze(self, indexes: np.ndarray, random: np.random.Generator, rate: float = 0.15) -> ClozeBatch:
        """Assemble windows as BERT has them: of the chosen tokens, 80% are masked, 10% replaced and 10% kept."""
        _, _, flat, bounds = self._fetch(indexes)
        vocabulary = self.vocabulary
        nothing = np.empty((0, 4), np.int32), np.zeros(len(bounds), np.int64), np.empty(0, bool)
        tokens, lengths, _, _ = assemble(
            flat, bounds, *nothing, (vocabulary.start, vocabulary.mask, vocabulary.padding)
        )
        draws = random.random(tokens.shape, np.float32)
        rows, places = np.nonzero(draws < rate)
        keep = (places > 0) & (places < lengths[rows]) & (tokens[rows, places] != vocabulary.separator)
        chosen, labels = (rows[keep], places[keep]), np.full(tokens.shape, IGNORED)
        labels[chosen], share = tokens[chosen], draws[chosen] / rate
        # A replacement is drawn from the batch, so that it is a token that occurs in such text.
        others = random.choice(flat, len(share))
        tokens[chosen] = np.select([share < 0.8, share < 0.9], [np.int64(vocabulary.mask), others], labels[chosen])
        return ClozeBatch(tokens, lengths, labels)

    def _fetch(self, indexes: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the instances, their documents, and their windows' tokens with bounds."""
        indexes = np.asarray(indexes, np.int64)
        instances = self._instances.values.gather(indexes, indexes + 1)
        document = np.searchsorted(self._instances.bounds, indexes, "right") - 1
        start, end = (self._tokens.bounds[document] + instances[:, edge] for edge in (WINDOW_START, WINDOW_END))
        return instances, document, self._tokens.values.gather(start, end), bounds_of(end - start)

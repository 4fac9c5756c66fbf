"""Cuts spans out of a batch's original texts, as Arrow columns with their speakers and times."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from zarengine.kernels.ragged import bounds_of, gather, owners
from zarengine.schema import results
from zarengine.schema.arrays import lists, numbers, packed_strings, structs
from zarengine.text.analysis import Analysis
from zarengine.text.folding import encode
from zarengine.text.timeline import Timeline


def named(names: Sequence[str], index: np.ndarray, valid: np.ndarray | None = None) -> pa.Array:
    """Return `names[index]`."""
    encoded = [name.encode() for name in names] or [b""]
    bounds = bounds_of([len(name) for name in encoded])
    starts, ends = bounds[:-1].take(index, mode="wrap"), bounds[1:].take(index, mode="wrap")
    return _slices(np.frombuffer(b"".join(encoded), np.uint8), starts, ends, valid)


def _slices(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, valid: np.ndarray | None) -> pa.Array:
    ends = ends if valid is None else np.where(valid, ends, starts)
    return packed_strings(gather(data, starts, ends), ends - starts, valid)


class Spans:
    """A batch's texts, their words and their speech."""

    def __init__(self, texts: Sequence[str], analysis: Analysis, timeline: Timeline) -> None:
        self.analysis, self.timeline, self._count = analysis, timeline, len(texts)
        joined = "\n".join([*texts, ""])
        codes = encode(joined)
        self._data, self._bytes = np.frombuffer(joined.encode(), np.uint8), np.zeros(len(codes) + 1, np.int32)
        np.cumsum(np.uint8(1) + (codes >= 0x80) + (codes >= 0x800) + (codes >= 0x10000), out=self._bytes[1:])
        self._base = analysis.folded.source_bounds.astype(np.int32)

    def fields(
        self, first: np.ndarray, last: np.ndarray, valid: np.ndarray | None = None, meant: np.ndarray | int = -1
    ) -> list[pa.Array]:
        """Return the fields of spans of the words `first` to `last`. One not `valid` has the speaker `meant`."""
        start, end = self.analysis.source_span(first, last)
        base = self._base[self.analysis.word_document[first]]
        text = _slices(self._data, self._bytes[start], self._bytes[end], valid)
        return [numbers(start - base, valid), numbers(end - base, valid), text, *self._spoken(start, end, valid, meant)]

    def speakers(self, speaker: np.ndarray) -> pa.Array:
        """Return the names of speakers, null for -1."""
        return named(self.timeline.names, speaker, speaker >= 0)

    def _spoken(
        self, start: np.ndarray, end: np.ndarray, valid: np.ndarray | None = None, meant: np.ndarray | int = -1
    ) -> list[pa.Array]:
        timeline, valid = self.timeline, np.ones(len(start), bool) if valid is None else valid
        if timeline.is_plain:
            return [pa.nulls(len(start), kind) for kind in (pa.string(), pa.float64(), pa.float64())]
        first, last = timeline.unit(start), timeline.unit(end - 1)
        times = [numbers(side, valid & ~np.isnan(side)) for side in (timeline.times[first, 0], timeline.times[last, 1])]
        return [self.speakers(np.where(valid, timeline.speaker[first], meant)), *times]

    def by_document(self, values: pa.Array, words: np.ndarray) -> pa.Array:
        """Group values by the documents of their words."""
        return lists(values, np.searchsorted(self.analysis.word_document[words], np.arange(self._count + 1)))

    def sentences(self) -> pa.Array:
        """Return each document's sentences."""
        analysis, folded = self.analysis, self.analysis.folded
        base = self._base[owners(analysis.document_sentences)]
        start, end = folded.source_start[analysis.sentence_start], folded.source_end[analysis.sentence_end - 1]
        found = structs(results.SENTENCE, numbers(start - base), numbers(end - base), *self._spoken(start, end))
        return lists(found, analysis.document_sentences)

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
    """Return `names[index]` as a string array that is null where it is not `valid`."""
    encoded = [name.encode() for name in names] or [b""]
    bounds = bounds_of([len(name) for name in encoded])
    starts = bounds[:-1].take(index, mode="wrap")
    ends = bounds[1:].take(index, mode="wrap")
    return _slices(np.frombuffer(b"".join(encoded), np.uint8), starts, ends, valid)


def _slices(utf8: np.ndarray, starts: np.ndarray, ends: np.ndarray, valid: np.ndarray | None) -> pa.Array:
    """Return the strings `utf8[start:end]`."""
    if valid is not None:
        ends = np.where(valid, ends, starts)
    return packed_strings(gather(utf8, starts, ends), ends - starts, valid)


def _byte_offsets(text: str) -> np.ndarray:
    """Return where each character of a text starts in its UTF-8, and then the length of that."""
    codes = encode(text)
    widths = np.uint8(1) + (codes >= 0x80) + (codes >= 0x800) + (codes >= 0x10000)
    offsets = np.zeros(len(codes) + 1, np.int32)
    np.cumsum(widths, out=offsets[1:])
    return offsets


class Spans:
    """Makes the span fields of results from the numbers of a batch's words."""

    def __init__(self, analysis: Analysis, timeline: Timeline) -> None:
        self.analysis = analysis
        self.timeline = timeline
        self._document_count = len(timeline.sources)
        self._document_start = analysis.folded.source_bounds.astype(np.int32)
        joined = "\n".join([*timeline.sources, ""])
        self._utf8 = np.frombuffer(joined.encode(), np.uint8)
        self._byte_offset = _byte_offsets(joined)

    def fields(
        self, first: np.ndarray, last: np.ndarray, valid: np.ndarray | None = None, meant: np.ndarray | int = -1
    ) -> list[pa.Array]:
        """Return the start, end, text, speaker, start time and end time of the spans of words `first` to `last`.

        A span that is not `valid` stands for something outside the text. It has only a speaker, the one `meant`.
        """
        start, end = self.analysis.source_span(first, last)
        base = self._document_start[self.analysis.word_document[first]]
        text = _slices(self._utf8, self._byte_offset[start], self._byte_offset[end], valid)
        return [numbers(start - base, valid), numbers(end - base, valid), text, *self._spoken(start, end, valid, meant)]

    def speakers(self, speaker: np.ndarray) -> pa.Array:
        """Return the names of speakers, null for -1."""
        return named(self.timeline.names, speaker, speaker >= 0)

    def _spoken(
        self, start: np.ndarray, end: np.ndarray, valid: np.ndarray | None = None, meant: np.ndarray | int = -1
    ) -> list[pa.Array]:
        """Return the speaker, start time and end time of spans."""
        timeline = self.timeline
        if timeline.is_plain:
            return [pa.nulls(len(start), kind) for kind in (pa.string(), pa.float64(), pa.float64())]
        if valid is None:
            valid = np.ones(len(start), bool)
        first_unit = timeline.unit(start)
        start_time = timeline.start_time[first_unit]
        end_time = timeline.end_time[timeline.unit(end - 1)]
        return [
            self.speakers(np.where(valid, timeline.speaker[first_unit], meant)),
            numbers(start_time, valid & ~np.isnan(start_time)),
            numbers(end_time, valid & ~np.isnan(end_time)),
        ]

    def by_document(self, values: pa.Array, words: np.ndarray) -> pa.Array:
        """Group values into a list per document, given a word of each value."""
        documents = self.analysis.word_document[words]
        return lists(values, np.searchsorted(documents, np.arange(self._document_count + 1)))

    def sentences(self) -> pa.Array:
        """Return each document's sentences."""
        analysis = self.analysis
        base = self._document_start[owners(analysis.document_sentences)]
        start = analysis.folded.source_start[analysis.sentence_start]
        end = analysis.folded.source_end[analysis.sentence_end - 1]
        found = structs(results.SENTENCE, numbers(start - base), numbers(end - base), *self._spoken(start, end))
        return lists(found, analysis.document_sentences)

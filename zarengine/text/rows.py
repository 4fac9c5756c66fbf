"""From records as Python objects back to a batch of output rows."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from zarengine.kernels.ragged import bounds_of
from zarengine.schema.arrays import booleans, empty_lists, lists, numbers, strings, structs
from zarengine.schema.records import passed_through
from zarengine.schema.results import WORD
from zarengine.schema.speech import UNKNOWN, YES, Speech
from zarengine.text.items import Item


def make_rows(records: pa.RecordBatch, items: Sequence[Item], found: dict[str, pa.Array]) -> pa.RecordBatch:
    """Return a row per record, with what a stage `found` after its text, and the user's own fields at the end."""
    has_speech = any(item.speech for item in items)
    columns = {
        "id": records["id"],
        "language": strings([item.language for item in items]),
        "text": strings([item.text for item in items]) if has_speech else records["text"],
        **found,
        "words": _word_lists([item.speech for item in items]),
        "error": strings([item.error for item in items]),
    }
    columns |= passed_through(records, columns)
    return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))


def _word_lists(spoken: Sequence[Speech | None]) -> pa.Array:
    """Return each record's `words`. Plain text and turns have none."""
    counts = [len(speech.speakers) if speech and speech.are_words else 0 for speech in spoken]
    filled = [speech for speech, count in zip(spoken, counts, strict=True) if speech and count]
    if not filled:
        return empty_lists(WORD, len(spoken))
    offset, _ = np.concatenate([speech.offsets for speech in filled]).T
    start, end = np.concatenate([speech.times for speech in filled]).T
    accent, boundary = np.concatenate([speech.labels for speech in filled]).T
    words = structs(
        WORD,
        text=strings([speech.text[first:last] for speech in filled for first, last in speech.offsets.tolist()]),
        offset=numbers(offset.astype(np.int32)),
        start=numbers(start, ~np.isnan(start)),
        end=numbers(end, ~np.isnan(end)),
        speaker=strings([name for speech in filled for name in speech.speakers]),
        accent=_labels(accent),
        boundary=_labels(boundary),
        nuclear=_labels(np.concatenate([speech.nuclear for speech in filled])),
        pitch=_pitch_lists(filled),
    )
    return lists(words, bounds_of(counts))


def _labels(values: np.ndarray) -> pa.Array:
    return booleans(values == YES, values != UNKNOWN)


def _pitch_lists(spoken: Sequence[Speech]) -> pa.Array:
    """Return each word's pitch samples, of which it has none where no audio was analysed."""
    contours = [
        np.zeros((len(speech.speakers), 0), np.int16) if speech.pitch is None else speech.pitch for speech in spoken
    ]
    lengths = np.concatenate([np.full(len(contour), contour.shape[1]) for contour in contours])
    return lists(numbers(np.concatenate([contour.ravel() for contour in contours])), bounds_of(lengths))

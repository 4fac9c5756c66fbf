"""From records as Python objects back to a batch of output rows."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from zarengine.kernels.ragged import bounds_of
from zarengine.schema.arrays import booleans, lists, numbers, strings, structs
from zarengine.schema.records import passed_through
from zarengine.schema.results import WORD
from zarengine.schema.speech import UNKNOWN, YES, Speech, read_speech
from zarengine.text.items import Item


def _words(spoken: Sequence[Speech | None]) -> pa.Array:
    found = [speech if speech and speech.are_words else read_speech([], True, "", "") for speech in spoken]
    if not (filled := [speech for speech in found if speech.speakers]):
        return lists(pa.nulls(0, WORD), np.zeros(len(found) + 1))
    texts = [speech.text[start:end] for speech in filled for start, end in speech.offsets.tolist()]
    times = np.concatenate([speech.times for speech in filled])
    labels = np.concatenate([np.column_stack([speech.labels, speech.nuclear]) for speech in filled])
    pitch = [np.zeros((len(s.speakers), 0), np.int16) if s.pitch is None else s.pitch for s in filled]
    samples = bounds_of(np.concatenate([np.full(len(rows), rows.shape[1]) for rows in pitch]))
    fields = [
        strings(texts),
        numbers(np.concatenate([speech.offsets[:, 0] for speech in filled]).astype(np.int32)),
        *(numbers(side, ~np.isnan(side)) for side in times.T),
        strings([name for speech in filled for name in speech.speakers]),
        *(booleans(column == YES, column != UNKNOWN) for column in labels.T),
        lists(numbers(np.concatenate([rows.ravel() for rows in pitch])), samples),
    ]
    return lists(structs(WORD, *fields), bounds_of([len(speech.speakers) for speech in found]))


def make_rows(records: pa.RecordBatch, items: Sequence[Item], found: dict[str, pa.Array]) -> pa.RecordBatch:
    """Return a row per record, with what a stage `found` after its text, and the user's own fields at the end."""
    spoken = [item.speech for item in items]
    columns = {"id": records["id"], "language": strings([item.language for item in items])}
    columns["text"] = strings([item.text for item in items]) if any(spoken) else records["text"]
    columns |= found | {"words": _words(spoken) if any(spoken) else lists(pa.nulls(0, WORD), np.zeros(len(items) + 1))}
    columns["error"] = strings([item.error for item in items])
    columns |= passed_through(records, columns)
    return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))

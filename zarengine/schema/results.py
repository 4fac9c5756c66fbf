"""Output rows as Arrow types: one schema for JSON Lines, Parquet and Python, whatever the kind of record.

A new field goes at the end of its struct, so that shards written without it can be widened to the new type.
"""

import pyarrow as pa

_OFFSETS = {"start": pa.int32(), "end": pa.int32()}
_SPOKEN = {"speaker": pa.string(), "start_time": pa.float64(), "end_time": pa.float64()}
_SPAN = {**_OFFSETS, "text": pa.string(), **_SPOKEN}

PERSONS = ("I", "we", "you")
"""The values of an argument's `person`."""

SENTENCE = pa.struct({**_OFFSETS, **_SPOKEN})
SPAN = pa.struct(_SPAN)
ARGUMENT = pa.struct(
    {
        "case": pa.string(),
        "kind": pa.string(),
        **_SPAN,
        "referent": pa.string(),
        "score": pa.float64(),
        "entity": pa.string(),
        "person": pa.string(),
        "needed": pa.float64(),
    }
)
PREDICATE = pa.struct({**_SPAN, "arguments": pa.list_(ARGUMENT), "clause_start": pa.int32(), "head": pa.int32()})
ANTECEDENT = pa.struct({**_SPAN, "referent": pa.string()})
BRIDGE = pa.struct({"anaphor": SPAN, "antecedent": ANTECEDENT, "score": pa.float64()})
MENTION = pa.struct({**_SPAN, "score": pa.float64()})
CLUSTER = pa.struct(
    {
        "mentions": pa.list_(MENTION),
        "referent": pa.string(),
        "speaker": pa.string(),
        "name": pa.string(),
        "parts": pa.list_(SPAN),
    }
)
WORD = pa.struct(
    {
        "text": pa.string(),
        "offset": pa.int32(),
        "start": pa.float64(),
        "end": pa.float64(),
        "speaker": pa.string(),
        "accent": pa.bool_(),
        "boundary": pa.bool_(),
        "nuclear": pa.bool_(),
        "pitch": pa.list_(pa.int16()),
    }
)
INSERTION = pa.struct(
    {
        "offset": pa.int32(),
        **_OFFSETS,
        "text": pa.string(),
        "case": pa.string(),
        "score": pa.float64(),
        "predicate": pa.int32(),
        "replaced": pa.string(),
    }
)

LINKS = {
    "sentences": pa.list_(SENTENCE),
    "predicates": pa.list_(PREDICATE),
    "bridges": pa.list_(BRIDGE),
    "clusters": pa.list_(CLUSTER),
}
"""What a model finds in a text."""
RESULTS = pa.schema(
    {
        "id": pa.string(),
        "language": pa.string(),
        "text": pa.string(),
        **LINKS,
        "words": pa.list_(WORD),
        "error": pa.string(),
    }
)
"""The columns that every row of results starts with. The user's own fields follow."""
OWN_LISTS = [*LINKS.values(), pa.list_(WORD), pa.list_(INSERTION)]
"""The types of our list columns, which hold no null list or struct and so can be written quickly."""

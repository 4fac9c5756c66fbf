"""Output rows as Arrow types: one schema for JSON Lines, Parquet and Python."""

import pyarrow as pa

_OFFSETS = [("start", pa.int32()), ("end", pa.int32())]
_SPAN = [*_OFFSETS, ("text", pa.string())]
_REFERENT, _SCORE = ("referent", pa.string()), ("score", pa.float64())

SENTENCE = pa.struct(_OFFSETS)
SPAN = pa.struct(_SPAN)
ARGUMENT = pa.struct([("case", pa.string()), ("kind", pa.string()), *_SPAN, _REFERENT, _SCORE])
PREDICATE = pa.struct([*_SPAN, ("arguments", pa.list_(ARGUMENT))])
ANTECEDENT = pa.struct([*_SPAN, _REFERENT])
BRIDGE = pa.struct([("anaphor", SPAN), ("antecedent", ANTECEDENT), _SCORE])
CLUSTER = pa.struct([("mentions", pa.list_(SPAN)), _REFERENT])

RESULTS = pa.schema(
    [
        ("id", pa.string()),
        ("language", pa.string()),
        ("text", pa.string()),
        ("sentences", pa.list_(SENTENCE)),
        ("predicates", pa.list_(PREDICATE)),
        ("bridges", pa.list_(BRIDGE)),
        ("clusters", pa.list_(CLUSTER)),
        ("error", pa.string()),
    ]
)

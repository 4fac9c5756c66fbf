"""Output rows as Arrow types: one schema for JSON Lines, Parquet and Python, whatever the kind of record."""

import pyarrow as pa

_OFFSETS = [("start", pa.int32()), ("end", pa.int32())]
_TEXT, _REFERENT, _SPEAKER = ((name, pa.string()) for name in ("text", "referent", "speaker"))
_SCORE = ("score", pa.float64())
_SPOKEN = [_SPEAKER, ("start_time", pa.float64()), ("end_time", pa.float64())]
_SPAN = [*_OFFSETS, _TEXT, *_SPOKEN]

SENTENCE = pa.struct([*_OFFSETS, *_SPOKEN])
SPAN = pa.struct(_SPAN)
ARGUMENT = pa.struct([("case", pa.string()), ("kind", pa.string()), *_SPAN, _REFERENT, _SCORE])
PREDICATE = pa.struct([*_SPAN, ("arguments", pa.list_(ARGUMENT))])
ANTECEDENT = pa.struct([*_SPAN, _REFERENT])
BRIDGE = pa.struct([("anaphor", SPAN), ("antecedent", ANTECEDENT), _SCORE])
MENTION = pa.struct([*_SPAN, _SCORE])
CLUSTER = pa.struct([("mentions", pa.list_(MENTION)), _REFERENT, _SPEAKER])
WORD = pa.struct(
    [
        _TEXT,
        ("offset", pa.int32()),
        *((name, pa.float64()) for name in ("start", "end")),
        _SPEAKER,
        *((name, pa.bool_()) for name in ("accent", "boundary", "nuclear")),
        ("pitch", pa.list_(pa.int16())),
    ]
)
INSERTION = pa.struct([("offset", pa.int32()), *_OFFSETS, _TEXT, ("case", pa.string()), _SCORE])

LINKS = {
    "sentences": pa.list_(SENTENCE),
    "predicates": pa.list_(PREDICATE),
    "bridges": pa.list_(BRIDGE),
    "clusters": pa.list_(CLUSTER),
}
"""What a model finds in a text."""
RESULTS = pa.schema(
    {"id": pa.string(), "language": pa.string(), "text": pa.string()}
    | LINKS
    | {"words": pa.list_(WORD), "error": pa.string()}
)
OWN_LISTS = [*LINKS.values(), pa.list_(WORD), pa.list_(INSERTION)]

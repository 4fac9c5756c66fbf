"""Checks results that users may have corrected, and fills in what they left out."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from zarengine.schema.relations import CASES
from zarengine.schema.results import LINKS

Row = Mapping[str, Any]
_CASTS = {pa.string(): str, pa.int32(): int, pa.float64(): float}


def offsets_of(text: str, span: Row) -> tuple[int, int]:
    """Return where a span is. Its text decides, so one that is unique needs no offsets."""
    start, end, written = span.get("start"), span.get("end"), span.get("text")
    if start is not None and end is not None and 0 <= start < end <= len(text) and written in (None, text[start:end]):
        return start, end
    if written and text.count(written) == 1:
        return text.index(written), text.index(written) + len(written)
    raise ValueError(f"{written!r} is not at {start}:{end}, and the text has it {text.count(written or chr(0))} times")


def located(row: Row) -> dict[str, Any]:
    """Return a row's LINKS with every field present and of its type, and every span where its text is.

    Raise ValueError for a row that is no result.
    """

    def complete(value: Any, kind: pa.DataType) -> Any:
        if pa.types.is_list(kind):
            return [complete(item, kind.value_type) for item in value or []]
        if not pa.types.is_struct(kind):
            return None if value is None else _CASTS[kind](value)
        found = {field.name: complete(value.get(field.name), field.type) for field in kind}
        if "start" in found and not found.get("referent"):
            found["start"], found["end"] = start, end = offsets_of(row["text"], found)
            found |= {"text": row["text"][start:end]} if "text" in found else {}
        if found.get("case", CASES[0]) not in CASES:
            raise ValueError(f"the case {found['case']!r} is none of {', '.join(CASES)}")
        return found

    try:
        links = {name: complete(row.get(name), kind) for name, kind in LINKS.items()}
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"it lacks {error}" if isinstance(error, KeyError) else "a field has another form") from error
    links["predicates"].sort(key=lambda predicate: predicate["start"])
    for predicate in links["predicates"]:
        for argument in predicate["arguments"]:
            argument["kind"] = _kind(row["text"], predicate, argument)
    return links


def _kind(text: str, predicate: Row, argument: Row) -> str:
    """An argument of no stated kind is taken for overt if it is in the predicate's sentence."""
    if argument["referent"]:
        return "exophora"
    low, high = sorted((predicate["start"], argument["start"]))
    return argument["kind"] or ("inter" if any(mark in text[low:high] for mark in "。．！？\n") else "overt")

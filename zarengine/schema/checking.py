"""Checks results that users may have corrected, and fills in what they left out."""

from collections.abc import Callable, Mapping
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


def _completer(kind: pa.DataType) -> Callable[[Any, Any], Any]:
    """Return a function of a value and the row's text. Arrow's types are slow to ask, so that is done once."""
    if pa.types.is_list(kind):
        item = _completer(kind.value_type)
        return lambda values, text: [item(value, text) for value in values or ()]
    casts = [(field.name, _CASTS[field.type]) for field in kind if field.type in _CASTS]
    inner = [(field.name, _completer(field.type)) for field in kind if field.type not in _CASTS]

    def complete(value: Any, text: Any) -> dict[str, Any]:
        found = {name: None if (given := value.get(name)) is None else cast(given) for name, cast in casts}
        for name, function in inner:
            found[name] = function(value.get(name), text)
        if "start" in found and not found.get("referent"):
            found["start"], found["end"] = start, end = offsets_of(text, found)
            if "text" in found:
                found["text"] = text[start:end]
        if found.get("case", CASES[0]) not in CASES:
            raise ValueError(f"the case {found['case']!r} is none of {', '.join(CASES)}")
        return found

    return complete


_COMPLETERS = {name: _completer(kind) for name, kind in LINKS.items()}


def located(row: Row) -> dict[str, Any]:
    """Return a row's LINKS with every field present and of its type, and every span where its text is.

    Raise ValueError for a row that is no result.
    """
    try:
        links = {name: complete(row.get(name), row.get("text")) for name, complete in _COMPLETERS.items()}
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

"""Checks results that users may have corrected, and fills in what they left out."""

from collections.abc import Callable, Mapping
from typing import Any

import pyarrow as pa

from zarengine.schema.relations import CASES
from zarengine.schema.results import LINKS, PERSONS

Row = Mapping[str, Any]
CHECKABLE = (*CASES, "bridging", "coreference")
"""The relations that a corrected row's `checked` can name."""
_Completer = Callable[[Any, Any], Any]
"""Takes a value and its row's text, and returns a checked copy of the value with all its fields."""
_CASTS = {pa.string(): str, pa.int32(): int, pa.float64(): float}
_SENTENCE_ENDS = "。．！？\n"


def located(row: Row) -> dict[str, Any]:
    """Return a row's LINKS with every field present and of its type, and every span where its text is.

    Raise ValueError for a row that is no result.
    """
    try:
        links = {name: complete(row.get(name), row.get("text")) for name, complete in _COMPLETERS.items()}
    except KeyError as error:
        raise ValueError(f"it lacks {error}") from error
    except (TypeError, AttributeError) as error:
        raise ValueError("a field has another form") from error
    links["predicates"].sort(key=lambda predicate: predicate["start"])
    for predicate in links["predicates"]:
        for argument in predicate["arguments"]:
            argument["kind"] = kind_of(row["text"], predicate, argument)
            if argument["person"] not in (None, *PERSONS):
                raise ValueError(f"the person {argument['person']!r} is none of {', '.join(PERSONS)}")
    return links


def checked_labels(row: Row) -> list[dict[str, Any]] | None:
    """Return a row's `checked` as a list of {start, end, relation}, or None if its labels are not partial.

    Raise ValueError for a wrong span or relation.
    """
    if row.get("checked") is None:
        return None
    if not isinstance(row["checked"], list) or not all(isinstance(span, Mapping) for span in row["checked"]):
        raise ValueError("checked is no list of spans")
    labels = []
    for span in row["checked"]:
        if span.get("relation") not in CHECKABLE:
            raise ValueError(f"the checked relation {span.get('relation')!r} is none of {', '.join(CHECKABLE)}")
        start, end = offsets_of(row["text"], span)
        labels.append({"start": start, "end": end, "relation": span["relation"]})
    return labels


def offsets_of(text: str, span: Row) -> tuple[int, int]:
    """Return where a span is. Its text decides, so one that is unique needs no offsets."""
    start = span.get("start")
    end = span.get("end")
    written = span.get("text")
    is_inside = start is not None and end is not None and 0 <= start < end <= len(text)
    if is_inside and written in (None, text[start:end]):
        return span["start"], span["end"]
    count = text.count(written) if written else 0
    if not written or count != 1:
        raise ValueError(f"{written!r} is not at {start}:{end}, and the text has it {count} times")
    start = text.index(written)
    return start, start + len(written)


def kind_of(text: str, predicate: Row, argument: Row) -> str:
    """Return an argument's kind. One that states none is taken for overt if it is in the predicate's sentence."""
    if argument.get("referent"):
        return "exophora"
    if argument.get("kind"):
        return argument["kind"]
    low, high = sorted(offsets_of(text, span)[0] for span in (predicate, argument))
    return "inter" if any(mark in text[low:high] for mark in _SENTENCE_ENDS) else "overt"


def _completer(kind: pa.DataType) -> _Completer:
    """Return the completer for a list or struct type. Arrow's types are slow to ask, so that is done once."""
    if pa.types.is_list(kind):
        complete_item = _completer(kind.value_type)
        return lambda values, text: [complete_item(value, text) for value in values or ()]
    casts = {field.name: _CASTS[field.type] for field in kind if field.type in _CASTS}
    nested = {field.name: _completer(field.type) for field in kind if field.type not in _CASTS}

    def complete(value: Any, text: Any) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, cast in casts.items():
            given = value.get(name)
            found[name] = None if given is None else cast(given)
        for name, complete_inner in nested.items():
            found[name] = complete_inner(value.get(name), text)
        if "start" in found and not found.get("referent"):
            found["start"], found["end"] = offsets_of(text, found)
            if "text" in found:
                found["text"] = text[found["start"] : found["end"]]
        if "case" in found and found["case"] not in CASES:
            raise ValueError(f"the case {found['case']!r} is none of {', '.join(CASES)}")
        return found

    return complete


_COMPLETERS = {name: _completer(kind) for name, kind in LINKS.items()}

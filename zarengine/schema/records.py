"""Input records as a stage receives them: checked, with the user's other fields alongside."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from zarengine.schema.arrays import strings
from zarengine.schema.errors import ZarError

MAX_CHARACTERS = 2_000_000
ORIGIN = "_origin"
"""The column that says where a record came from, for messages."""
COLUMNS = (ORIGIN, "id", "language", "text", "error")
"""A batch of records starts with these string columns."""
JSON = pa.json_()
"""The type of fields that came from JSON or CSV, where a field's type may change from one record to the next."""
_SURROGATE = re.compile("[\ud800-\udfff]")


class Record(NamedTuple):
    """A record as it was read. A `problem` has the form "Cause (details). Remedy."."""

    origin: str
    fields: Mapping[str, Any]
    problem: str | None = None
    size: int = 0
    """Roughly its characters, for batching."""


@dataclass(frozen=True)
class Fields:
    """Which fields hold the text and the id."""

    text: str = "text"
    id: str | None = None
    """None means `id`, which may then be absent."""

    def find(self, names: Iterable[str]) -> list[str | None]:
        """Return the names of the id, language and text fields. Case and spaces count only where they must."""
        exact = list(names)
        loose = {name.strip().casefold(): name for name in reversed(exact)}
        return [
            name if name in exact else loose.get(name.casefold()) for name in (self.id or "id", "language", self.text)
        ]

    def require(self, names: Iterable[str], source: str) -> None:
        """Refuse a source in which the fields that the user named do not exist."""
        names = list(names)
        id_name, _, text_name = self.find(names)
        for found, wanted, option in ((text_name, self.text, "--text-field"), (id_name, self.id, "--id-field")):
            if wanted and found is None:
                present = ", ".join(map(repr, names))[:200] or "none"
                raise ZarError(f"{source} has no field {wanted!r}; its fields are {present}. Name one with {option}.")


def error_message(origin: str, problem: str) -> str:
    """Return what the `error` column holds."""
    return f"{origin}: {problem}"


def error_reason(message: str) -> str:
    """Return the cause in an error message, without the place and the details, for counting."""
    return found[1] if (found := re.search(r": ([A-Z][^.(:]*?)(?: \(|\. )", message)) else message


def batch_from_records(records: Sequence[Record], fields: Fields) -> pa.RecordBatch:
    """Check records and return them as a batch."""
    rows = []
    extra: dict[str, list[str | None]] = {}
    known: dict[tuple[str, ...], list[str | None]] = {}
    for number, (origin, values, problem, _) in enumerate(records):
        if (names := known.get(keys := tuple(values))) is None:
            names = known[keys] = fields.find(keys)
        rows.append(_check(origin, *(values.get(name) for name in names), problem, fields))  # type: ignore[arg-type, call-arg]
        for key in keys:
            if key not in names:
                if key not in extra:
                    extra[key] = [None] * len(records)
                extra[key][number] = json.dumps(values[key], ensure_ascii=False)
    return _assemble(rows, [(key, JSON.wrap_array(strings(column))) for key, column in extra.items()])


def batch_from_arrow(batch: pa.RecordBatch, origins: Sequence[str], fields: Fields) -> pa.RecordBatch:
    """Check the rows of a user's own Arrow batch and return them as a batch of records."""
    names = fields.find(batch.schema.names)
    columns = [_values(batch[name]) if name else [None] * len(batch) for name in names]
    rows = [_check(*row, None, fields) for row in zip(origins, *columns, strict=True)]  # type: ignore[call-arg]
    return _assemble(
        rows, [pair for pair in zip(batch.schema.names, batch.columns, strict=True) if pair[0] not in names]
    )


def rejecting(batch: pa.RecordBatch, problems: Mapping[str, str]) -> pa.RecordBatch:
    """Give an error to the records whose origins have a problem."""
    if not problems:
        return batch
    pairs = zip(batch[ORIGIN].to_pylist(), batch["error"].to_pylist(), strict=True)
    errors = [error_message(origin, problems[origin]) if origin in problems else error for origin, error in pairs]
    return batch.set_column(COLUMNS.index("error"), "error", strings(errors))


def passed_through(batch: pa.RecordBatch, taken: Collection[str]) -> dict[str, pa.Array]:
    """Return the user's own columns of a batch of records, to go beside a stage's columns with the `taken` names."""
    names = output_names(batch.schema.names[len(COLUMNS) :], taken)
    return dict(zip(names, batch.columns[len(COLUMNS) :], strict=True))


def _values(column: pa.Array) -> list[Any]:
    # Parquet does not promise that its strings are UTF-8, so each is decoded by itself.
    if column.type not in (pa.string(), pa.large_string()):
        return column.to_pylist()
    raw = column.view(pa.binary() if column.type == pa.string() else pa.large_binary()).to_pylist()
    return [None if value is None else value.decode(errors="surrogateescape") for value in raw]


def _check(origin: str, id: Any, language: Any, text: Any, problem: str | None, fields: Fields) -> list[str | None]:
    if not isinstance(text, str):
        if text is None:
            problem = problem or f"Missing text (no value for {fields.text!r}). Add it, or name it with --text-field."
        problem, text = problem or f"Text is not a string ({type(text).__name__}). Make it one.", None
    elif _SURROGATE.search(text):
        problem, text = problem or "Invalid Unicode (a lone surrogate or a stray byte). Repair the text.", None
    elif len(text) > MAX_CHARACTERS:
        problem = problem or f"Document too long ({len(text):,} characters). Split it at {MAX_CHARACTERS:,}."
    name = origin if id is None or id == "" else str(id)
    return [origin, name, None if language is None else str(language), text, problem and error_message(origin, problem)]


def _assemble(rows: list[list[str | None]], extra: list[tuple[str, pa.Array]]) -> pa.RecordBatch:
    columns = {name: strings([row[index] for row in rows]) for index, name in enumerate(COLUMNS)}
    columns |= zip(output_names([name for name, _ in extra], COLUMNS), (column for _, column in extra), strict=True)
    return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))


def output_names(names: Sequence[str], taken: Collection[str]) -> list[str]:
    """Return the names under which a user's own fields pass through, where ours are `taken`."""
    renamed: dict[str, None] = {}
    theirs = set(names)
    for own_name in names:
        name = own_name.encode(errors="backslashreplace").decode()
        while name in taken or name in renamed or (name != own_name and name in theirs):
            name = f"input_{name}"
        renamed[name] = None
    return list(renamed)

"""Input records as a stage receives them: checked, with the user's other fields alongside."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa

from zarengine.schema.arrays import strings
from zarengine.schema.errors import ZarError
from zarengine.schema.speech_fields import SPEECH_FIELDS, are_ours, audio_location, keeps_words, spoken_fields

MAX_CHARACTERS = 2_000_000
ORIGIN = "_origin"
"""The column that says where a record came from, for messages."""
SPEECH = "_speech"
"""The column that holds a spoken record's `turns` or `words`, and the location of its `audio`, as JSON."""
COLUMNS = (ORIGIN, "id", "language", "text", "error", SPEECH)
"""A batch of records starts with these string columns."""
JSON = pa.json_()
"""The type of fields that came from JSON or CSV, where a field's type may change from one record to the next."""
_SAMPLE_RECORDS = 1000
_SAMPLE_CHARACTERS = 16 * MAX_CHARACTERS
_SURROGATE = re.compile("[\ud800-\udfff]")
_JAPANESE_NAMES = {"id": ("番号", "識別子"), "language": ("言語",), "text": ("本文", "テキスト", "文章", "文", "原文")}


class Record(NamedTuple):
    """A record as it was read. A `problem` has the form "Cause (details). Remedy."."""

    origin: str
    fields: Mapping[str, Any]
    problem: str | None = None
    size: int = 0
    """Roughly its characters, for batching."""
    folder: str = ""
    """What a relative path to its audio starts from."""


class FieldNames(NamedTuple):
    """What a record calls the fields that we read, or None for each that it lacks."""

    id: str | None
    language: str | None
    text: str | None


@dataclass(frozen=True)
class Fields:
    """Which fields hold the text and the id."""

    text: str = "text"
    id: str | None = None
    """None means `id`, which may then be absent."""

    def find(self, names: Iterable[str]) -> FieldNames:
        """Return the names of the id, language and text fields.

        Case, width and spaces count only where they must, and a usual Japanese name does if it is the only one.
        """
        exact = list(names)
        loose = {_loosely(name): name for name in reversed(exact)}

        def match(wanted: str) -> str | None:
            others = [loose[name] for name in _JAPANESE_NAMES.get(wanted, ()) if name in loose]
            return wanted if wanted in exact else loose.get(_loosely(wanted), others[0] if len(others) == 1 else None)

        return FieldNames(match(self.id or "id"), match("language"), match(self.text))

    def has_text(self, names: Collection[str]) -> bool:
        """Say whether records with these fields can have a text, or speech that stands for one."""
        return bool(self.find(names).text or (self.text == "text" and set(SPEECH_FIELDS).intersection(names)))

    def require(self, names: Iterable[str], source: str) -> None:
        """Refuse a source in which the fields that the user named do not exist."""
        names = list(names)
        id_name, text_name = self.find(names).id, self.has_text(names) or None
        for found, wanted, option in ((text_name, self.text, "--text-field"), (id_name, self.id, "--id-field")):
            if wanted and found is None:
                present = ", ".join(map(repr, names))[:200] or "none"
                raise ZarError(f"{source} has no field {wanted!r}; its fields are {present}. Name one with {option}.")

    def checked(self, records: Iterator[Record], source: str) -> Iterator[Record]:
        """Yield a source's records, but `require` the fields of the first of them before any goes on."""
        held = []
        names: dict[str, None] = {}
        size = 0
        try:
            for record in islice(records, _SAMPLE_RECORDS):
                held.append(record)
                size += record.size
                if not record.problem:
                    names |= dict.fromkeys(record.fields)
                is_complete = self.has_text(names) and (not self.id or self.find(names).id)
                if is_complete or size > _SAMPLE_CHARACTERS:
                    break
        except Exception:
            yield from held
            raise
        if names:
            self.require(names, source)
        yield from held
        yield from records


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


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
    known: dict[tuple[str, ...], FieldNames] = {}
    for number, (origin, values, problem, _, folder) in enumerate(records):
        if (names := known.get(keys := tuple(values))) is None:
            names = known[keys] = fields.find(keys)
        id, language, text = (values.get(name) if name else None for name in names)
        rows.append(_check(origin, id, language, text, spoken_fields(values, text), problem, fields, folder))
        for key in keys:
            if key not in names and not (key == "words" and keeps_words(values, names[2])):
                if key not in extra:
                    extra[key] = [None] * len(records)
                extra[key][number] = json.dumps(values[key], ensure_ascii=False, default=str)
    return _assemble(rows, [(key, JSON.wrap_array(strings(column))) for key, column in extra.items()])


def batch_from_arrow(batch: pa.RecordBatch, origins: Sequence[str], fields: Fields, folder: str = "") -> pa.RecordBatch:
    """Check the rows of a user's own Arrow batch and return them as a batch of records."""
    names, present = list(fields.find(batch.schema.names)), batch.schema.names
    columns = [_values(batch[name]) if name else [None] * len(batch) for name in names]
    speech = batch.select([name for name in SPEECH_FIELDS if name in present]).to_pylist()
    rows = [
        _check(origin, id, language, text, spoken_fields(values, text), None, fields, folder)
        for origin, id, language, text, values in zip(origins, *columns, speech or [{}] * len(batch), strict=True)
    ]
    word = getattr(batch["words"].type, "value_type", None) if "words" in present else None
    if isinstance(word, pa.StructType) and "text" in word.names and are_ours(word.names):
        names.append("words")
    return _assemble(rows, [pair for pair in zip(present, batch.columns, strict=True) if pair[0] not in names])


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


def check_text(text: str) -> str | None:
    """Return what keeps a text from being processed."""
    if _SURROGATE.search(text):
        return "Invalid Unicode (a lone surrogate or a stray byte). Repair the text."
    too_long = len(text) > MAX_CHARACTERS
    return f"Document too long ({len(text):,} characters). Split it at {MAX_CHARACTERS:,}." if too_long else None


def _check(
    origin: str,
    id: Any,
    language: Any,
    text: Any,
    spoken: dict[str, Any],
    problem: str | None,
    fields: Fields,
    folder: str,
) -> list[str | None]:
    if isinstance(text, str):
        found = check_text(text)
        problem, text = problem or found, None if found and _SURROGATE.search(text) else text
    elif text is not None:
        problem, text = problem or f"Text is not a string ({type(text).__name__}). Make it one.", None
    elif not spoken:
        problem = problem or f"Missing text (no value for {fields.text!r}). Add it, or name it with --text-field."
    if "audio" in spoken:
        if (location := audio_location(spoken["audio"], folder)) is None:
            problem = problem or f"Invalid audio ({spoken['audio']!r:.60}). Give a path from the input file's folder."
        spoken = spoken | {"audio": location}
    name = origin if id is None or id == "" else str(int(id) if isinstance(id, float) and id.is_integer() else id)
    error, speech = problem and error_message(origin, problem), json.dumps(spoken, default=_plain) if spoken else None
    return [origin, name, None if language is None else str(language), text, error, speech]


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

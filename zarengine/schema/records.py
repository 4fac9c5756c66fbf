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
from zarengine.schema.speech import SpeakerTurn
from zarengine.schema.speech_fields import SPEECH_FIELDS, AudioAccess, are_ours, keeps_words, spoken_fields

MAX_CHARACTERS = 2_000_000
ORIGIN = "_origin"
"""The column that says where a record came from, for messages."""
SPEECH = "_speech"
"""The column that holds a spoken record's `turns` or `words`, its `audio` and its `diarisation`, as JSON."""
COLUMNS = (ORIGIN, "id", "language", "text", "error", SPEECH)
"""A batch of records starts with these string columns."""
JSON = pa.json_()
"""The type of fields that came from JSON or CSV, where a field's type may change from one record to the next."""
_SAMPLE_RECORDS = 1000
_SAMPLE_CHARACTERS = 16 * MAX_CHARACTERS
_OTHER_NAMES: dict[str, list[tuple[str, ...]]] = {
    "id": [("番号", "識別子")],
    "language": [("言語",)],
    "text": [
        ("本文", "テキスト", "文章", "文", "原文"),
        ("utterance", "発言", "発話", "発言内容", "発話内容", "セリフ"),
    ],
}
"""Per field, groups of other names for it. The first group that is present decides, if just one of its names is."""
_REASON = re.compile(r": ([A-Z][^.(:]*?)(?: \(|\. )")
_FIELD_ENCODER = json.JSONEncoder(ensure_ascii=False, default=str)


class Record(NamedTuple):
    """A record as it was read. A `problem` has the form "Cause (details). Remedy."."""

    origin: str
    fields: Mapping[str, Any]
    problem: str | None = None
    size: int = 0
    """Roughly its characters, for batching."""
    access: AudioAccess = AudioAccess()
    diarisation: Sequence[SpeakerTurn] = ()
    """Who speaks when, from an RTTM file beside it."""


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

        Case, width and spaces count only where they must, and another usual name does if it is the only one.
        """
        exact = list(names)
        loose = {loosely(name): name for name in reversed(exact)}

        def match(wanted: str) -> str | None:
            if wanted in exact:
                return wanted
            for group in [(loosely(wanted),), *_OTHER_NAMES.get(wanted, ())]:
                present = [loose[name] for name in group if name in loose]
                if present:
                    return present[0] if len(present) == 1 else None
            return None

        return FieldNames(match(self.id or "id"), match("language"), match(self.text))

    def has_text(self, names: Collection[str]) -> bool:
        """Say whether records with these fields can have a text, or speech that stands for one."""
        return bool(self.find(names).text or (self.text == "text" and set(SPEECH_FIELDS).intersection(names)))

    def require(self, names: Iterable[str], source: str) -> None:
        """Refuse a source in which the fields that the user named do not exist."""
        names = list(names)
        if not self.has_text(names):
            wanted, option = self.text, "--text-field"
        elif self.id and self.find(names).id is None:
            wanted, option = self.id, "--id-field"
        else:
            return
        raise ZarError(f"{source} has no field {wanted!r}; its fields are {listed(names)}. Name one with {option}.")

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


def listed(names: Iterable[str]) -> str:
    """Return the names of fields, for a message."""
    return ", ".join(map(repr, names))[:200] or "none"


def loosely(name: str) -> str:
    """Return a field's name without regard to case, width and outer spaces."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def error_message(origin: str, problem: str) -> str:
    """Return what the `error` column holds."""
    return f"{origin}: {problem}"


def error_reason(message: str) -> str:
    """Return the cause in an error message, without the place and the details, for counting."""
    found = _REASON.search(message)
    return found[1] if found else message


def batch_from_records(records: Sequence[Record], fields: Fields) -> pa.RecordBatch:
    """Check records and return them as a batch."""
    rows = []
    passed: dict[str, list[str | None]] = {}  # the JSON of each record's value, by field
    known: dict[tuple[str, ...], FieldNames] = {}
    for number, record in enumerate(records):
        values = record.fields
        keys = tuple(values)
        if keys not in known:
            known[keys] = fields.find(keys)
        names = known[keys]
        rows.append(_own_columns(record, names, fields))
        for key in keys:
            if key in names or (key == "words" and keeps_words(values, names.text)):
                continue
            if key not in passed:
                passed[key] = [None] * len(records)
            passed[key][number] = _FIELD_ENCODER.encode(values[key])
    return _assemble(rows, [(key, JSON.wrap_array(strings(column))) for key, column in passed.items()])


def batch_from_arrow(
    batch: pa.RecordBatch, origins: Sequence[str], fields: Fields, access: AudioAccess
) -> pa.RecordBatch:
    """Check the rows of a user's own Arrow batch and return them as a batch of records."""
    present = batch.schema.names
    names = fields.find(present)
    read = {name: _values(batch[name]) for name in (*names, *SPEECH_FIELDS) if name and name in present}
    if "predicates" in present:
        read["predicates"] = [()] * len(batch)  # only its presence counts
    rows = []
    for at, origin in enumerate(origins):
        record = Record(origin, {name: column[at] for name, column in read.items()}, None, 0, access)
        rows.append(_own_columns(record, names, fields))
    taken = [*names, "words"] if "words" in present and _holds_our_words(batch["words"].type) else names
    passed = [(name, column) for name, column in zip(present, batch.columns, strict=True) if name not in taken]
    return _assemble(rows, passed)


def _holds_our_words(kind: pa.DataType) -> bool:
    word = getattr(kind, "value_type", None)
    return isinstance(word, pa.StructType) and "text" in word.names and are_ours(word.names)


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


def has_surrogate(text: str) -> bool:
    """Say whether a text holds a lone surrogate, which is also how a byte that could not be decoded comes."""
    try:
        text.isascii() or text.encode("utf-32-le")  # several times as fast as searching
    except UnicodeEncodeError:
        return True
    return False


def check_text(text: str) -> str | None:
    """Return what keeps a text from being processed."""
    if has_surrogate(text):
        return "Invalid Unicode (a lone surrogate or a stray byte). Repair the text."
    if len(text) > MAX_CHARACTERS:
        return f"Document too long ({len(text):,} characters). Split it at {MAX_CHARACTERS:,}."
    return None


def _own_columns(record: Record, names: FieldNames, fields: Fields) -> tuple[str | None, ...]:
    """Check a record, and return its value for each of the COLUMNS."""
    values = record.fields
    text = values.get(names.text) if names.text else None
    spoken = None if values.keys().isdisjoint(SPEECH_FIELDS) else spoken_fields(values, text)
    problem = None
    if isinstance(text, str):
        problem = check_text(text)
        if problem and has_surrogate(text):
            text = None
    elif text is not None:
        problem = f"Text is not a string ({type(text).__name__}). Make it one."
        text = None
    elif not spoken:
        problem = f"Missing text (no value for {fields.text!r}). Add it, or name it with --text-field."
    speech = None
    if spoken:
        try:
            speech = _speech_json(record, spoken)
        except ValueError as error:
            problem = problem or str(error)
    problem = record.problem or problem
    language = values.get(names.language) if names.language else None
    return (
        record.origin,
        _id_text(values.get(names.id) if names.id else None) or record.origin,
        None if language is None else str(language),
        text,
        problem and error_message(record.origin, problem),
        speech,
    )


def _id_text(value: Any) -> str:
    """Return an id as a string. To a spreadsheet or to pandas, the id 7 may be 7.0."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _speech_json(record: Record, spoken: dict[str, Any]) -> str:
    """Return what the SPEECH column holds. Raise ValueError, with the problem, if the record may not use its audio."""
    if "audio" in spoken:
        try:
            spoken["audio"] = record.access.locate(spoken["audio"])
        except ValueError:
            if "predicates" not in record.fields:
                raise
            spoken["audio"] = None  # it is a result, whose words have all that the audio had to give
    if record.diarisation:
        spoken["diarisation"] = record.diarisation
    return json.dumps(spoken, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))


def _assemble(rows: list[tuple[str | None, ...]], passed: list[tuple[str, pa.Array]]) -> pa.RecordBatch:
    names = [*COLUMNS, *output_names([name for name, _ in passed], COLUMNS)]
    own = [strings(column) for column in list(zip(*rows, strict=True)) or [()] * len(COLUMNS)]
    return pa.RecordBatch.from_arrays([*own, *(column for _, column in passed)], names)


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

"""What CSV, TSV and workbooks share: finding the header, naming the cells under it, and making conversations."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from zarengine.corpus.formats.interface import Entry, Reader
from zarengine.corpus.reader import ReadOptions
from zarengine.schema.records import MAX_CHARACTERS, Fields, loosely

HEADER_WITHIN = 20  # rows
_SPEAKER = re.compile(r"speaker(?:[ _-]?(?:name|id|label))?|(?:話者|発言者|発話者|話し手)(?:名|id)?")
_CONVERSATION = re.compile(
    r"(?:conversation|conv|dialogue|dialog|meeting|session|call|chat|thread|recording|episode|interview|file"
    r"|会話|対話|会議|通話|ファイル)[ _-]?(?:id|name|no|番号|名)?"
)
_TIMES = {
    "start": re.compile(r"(?:start|begin)(?:[ _-]?time)?|開始(?:時間|時刻)?"),
    "end": re.compile(r"end(?:[ _-]?time)?|終了(?:時間|時刻)?"),
}
_LONG_CONVERSATION = (
    f"Conversation too long (over {MAX_CHARACTERS:,} characters). "
    "Add a conversation column, or make each row a document with --split lines."
)


class Row(NamedTuple):
    """A row of a table."""

    number: int
    cells: list[str] | None
    """None if they cannot be told apart."""
    problem: str | None = None
    size: int = 0
    is_kept: bool = False
    """Whether it is a record even if it is blank."""


def find_header(rows: Iterable[list[str]], fields: Fields) -> int | None:
    """Return the index of the first row that names the text field and lies under titles only, which are narrower."""
    widest = 0
    for at, cells in enumerate(rows):
        filled = sum(map(bool, cells))
        if fields.find(cells).text and widest < max(2, filled):
            return at
        widest = max(widest, filled)
    return None


def table_entries(rows: Iterable[Row], reader: Reader, delimiter: str = ",") -> Iterator[Entry]:
    """Yield an entry for each row under the first, which is the header, or for each conversation in them."""
    filled = (row for row in rows if row.cells is None or row.is_kept or any(map(str.strip, row.cells)))
    for number, cells, problem, _, _ in filled:
        if cells is not None and not problem:
            header = _column_names(cells)
            entries = (_entry(row, header, delimiter) for row in filled)
            speaker = speaker_column(header, reader.options)
            # A table that a folder's plan has cut into parts was planned as rows.
            is_whole = reader.part.first == 1 and reader.part.end is None
            yield from _conversations(entries, header, speaker, reader.options) if speaker and is_whole else entries
            return
        yield Entry(number, {}, problem)
        if cells is not None:
            return


def _entry(row: Row, header: list[str], delimiter: str) -> Entry:
    number, cells, problem, size, _ = row
    if cells is None:
        return Entry(number, {}, problem)
    if any(cells[len(header) :]):
        counts = f"{len(cells)} under {len(header)} headings"
        problem = problem or f"Too many cells ({counts}). Put cells that hold {delimiter!r} in quotes."
        cells[len(header) - 1 :] = [delimiter.join(cells[len(header) - 1 :])]
    return Entry(number, _named(header, cells), problem, size)


def _column_names(cells: list[str]) -> list[str]:
    """Return the headings. One that repeats an earlier one gets its column's number."""
    names = []
    seen = set()
    for column, cell in enumerate(cells, 1):
        name = cell.strip()
        if name and name in seen:
            name = f"{name}_{column}"
        names.append(name)
        seen.add(name)
    return names


def _named(header: list[str], cells: list[str]) -> dict[str, str]:
    """Return cells by heading. Spreadsheets add empty columns that have none, and those are left out."""
    columns = enumerate(zip(header, cells, strict=False), 1)
    return {name or f"column_{column}": cell for column, (name, cell) in columns if name or cell}


def _column(header: list[str], pattern: re.Pattern[str]) -> str | None:
    return next((name for name in header if pattern.fullmatch(loosely(name))), None)


def speaker_column(header: list[str], options: ReadOptions) -> str | None:
    """Return the column that makes a table's rows the turns of conversations, if it has one and is not to be split."""
    text = options.fields.find(header).text
    return _column([name for name in header if name != text], _SPEAKER) if text and not options.split else None


def _conversations(entries: Iterator[Entry], header: list[str], speaker: str, options: ReadOptions) -> Iterator[Entry]:
    """Yield a conversation for each value of the conversation column, or one in all, and each bad row by itself."""
    names = options.fields.find(header)
    assert names.text
    head = list(islice(entries, HEADER_WITHIN))
    key = names.id if options.fields.id else _column([name for name in header if name != names.text], _CONVERSATION)
    if key is None and names.id and len({entry.fields.get(names.id) for entry in head}) < len(head):
        key = names.id  # ids that repeat are those of conversations, and not of turns
    roles = {"text": names.text, "speaker": speaker} | {side: _column(header, name) for side, name in _TIMES.items()}
    groups: dict[str, list[Entry]] = {}
    sizes: dict[str, int] = {}
    found = []
    value = ""
    for entry in chain(head, entries):
        if entry.problem:
            found.append(entry)
            continue
        value = entry.fields.get(key or "", "").strip() or value  # a merged cell has its value only in its first row
        sizes[value] = sizes.get(value, 0) + len(entry.fields.get(names.text, "")) + 1
        group = groups.setdefault(value, [])
        if not group or sizes[value] <= MAX_CHARACTERS:
            group.append(entry)
        elif key is None:
            break
    # A row of totals or units is no conversation, but a table with no text at all must not pass unseen.
    spoken = {value: group for value, group in groups.items() if sizes[value] > len(group)}
    for value, group in (spoken or groups).items():
        fields = {names.id or "id": value} if value else {}
        if sizes[value] > MAX_CHARACTERS:
            found.append(Entry(group[0].number, fields, _LONG_CONVERSATION))
        else:
            fields = _conversation([entry.fields for entry in group], roles, names.id) | fields
            found.append(Entry(group[0].number, fields, size=sizes[value]))
    yield from sorted(found, key=lambda entry: entry.number)


def _conversation(rows: list[dict[str, Any]], roles: dict[str, str | None], id_name: str | None) -> dict[str, Any]:
    """Return the rows that have text as a record's turns. Other cells that never change are its fields as well."""
    turns = []
    for row in rows:
        own = {role: row.get(name, "").strip() for role, name in roles.items() if name}
        if own["text"]:
            turns.append({name: cell for name, cell in row.items() if name not in roles.values()} | own)
    others = {name: cell for name, cell in rows[0].items() if name != id_name and name not in roles.values()}
    shared = {name: cell for name, cell in others.items() if all(row.get(name) == cell for row in rows)}
    return shared | {str(roles["text"]): "\n".join(turn["text"] for turn in turns), "turns": turns}

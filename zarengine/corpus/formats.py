"""Records from the lines of JSON Lines, CSV, TSV, gold corpora and plain text."""

import csv
import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from typing import Any

from zarengine.corpus.lines import LONGEST, TOO_LONG, Line, problem_in
from zarengine.corpus.naist import parse_naist
from zarengine.schema.gold import LABELS
from zarengine.schema.records import Fields

Parsed = tuple[int, dict[str, Any], str | None, int]
"""A record's first line number, fields, problem and size."""
_HEADER_WITHIN = 20  # lines; spreadsheets often have a title above the header


def parse_json_lines(lines: Iterable[Line], encoding: str) -> Iterator[Parsed]:
    """Yield an object per line that is not blank."""
    for number, line in lines:
        if not line.isspace() and line:
            yield _from_json(number, *_load(line, encoding), len(line))


def parse_json(lines: Iterable[Line], encoding: str) -> Iterator[Parsed]:
    """Yield the records of a .json file: an array, one object, or JSON Lines under another name."""
    lines, head, size = iter(lines), [], 0
    for line in lines:
        head.append(line)
        if (size := size + len(line.text)) > LONGEST:
            break
    text = "".join(line.text for line in head)
    value, problem = _load(text, encoding)
    if problem and not text.lstrip().startswith("["):
        yield from parse_json_lines(chain(head, lines), encoding)
        return
    items = value if isinstance(value, list) and not problem else [value]
    problem = (
        f"JSON array too long (over {LONGEST:,} characters). Save it as JSON Lines." if size > LONGEST else problem
    )
    for number, item in enumerate(items, 1):
        yield _from_json(number, item, problem, size // len(items))


def _load(text: str, encoding: str) -> tuple[Any, str | None]:
    if (problem := problem_in(text, encoding)) == TOO_LONG:
        return None, problem
    try:
        return json.loads(text, strict=False), problem
    except (ValueError, RecursionError) as error:
        return None, problem or f"Malformed JSON ({error}). Write one object a line, or name the file .json."


def _from_json(number: int, value: Any, problem: str | None, size: int) -> Parsed:
    if isinstance(value, dict):
        return number, value, problem, size
    return number, {}, problem or 'Not a JSON object. Write each record as {"text": "…"}; name an array .json.', 0


def parse_text(lines: Iterable[Line], encoding: str, field: str, split: str | None) -> Iterator[Parsed]:
    """Yield the whole file as one document, or its `lines` or `paragraphs` that are not blank."""
    groups: Iterable[Iterable[Line]] = [lines]
    if split == "lines":
        groups = ([line] for line in lines if line.text.strip())
    elif split == "paragraphs":
        groups = (group for filled, group in groupby(lines, lambda line: bool(line.text.strip())) if filled)
    for group in groups:
        first, kept, size = 0, [], 0
        for line in group:
            first, size = first or line.number, size + len(line.text)
            kept.append(line.text)
            if size > LONGEST:
                break
        text = "".join(kept)
        problem = problem_in(text, encoding)
        yield first or 1, {} if problem else {field: text.rstrip("\r\n") if split else text}, problem, size


def parse_gold(lines: Iterable[Line], encoding: str, name: str, labels: bool) -> Iterator[Parsed]:
    """Yield the id and text of gold documents, and if asked their `labels`.

    In KNP, empty lines separate documents. A NAIST file, which alone has tabs, is one document with its file's `name`.
    """
    from zarengine.corpus.knp import parse_knp

    lines = iter(lines)
    head = list(islice(lines, _HEADER_WITHIN))
    is_naist = any("\t" in line.text and not line.text.startswith("#") for line in head)
    split = None if is_naist else "paragraphs"
    for number, fields, problem, size in parse_text(chain(head, lines), encoding, "text", split):
        try:
            if not problem:
                block = [line.rstrip(" ") for line in re.split("\r\n?|\n", fields["text"])]
                document = parse_naist(block, name) if is_naist else parse_knp("\n".join(block))
                fields = {"id": document.id, "text": document.text} | ({LABELS: vars(document)} if labels else {})
                size = len(document.text)
        except ValueError as error:
            fields, problem = {}, f"Not a gold document ({str(error).strip()[:80]!r}). Give a KNP or NAIST file."
        yield number, fields, problem, size


def parse_table(lines: Iterable[Line], encoding: str, fields: Fields, delimiter: str) -> Iterator[Parsed]:
    """Yield the rows under the header: the first line that, cut at some usual delimiter, names the text field."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST))
    lines = iter(lines)
    head = list(islice(lines, _HEADER_WITHIN))
    candidates = ((at, mark) for at in range(len(head)) for mark in (delimiter, ",", "\t", ";"))
    start, delimiter = next(
        (
            (at, mark)
            for at, mark in candidates
            if fields.find(next(csv.reader([head[at].text[:LONGEST]], delimiter=mark, skipinitialspace=True), []))[2]
        ),
        (0, delimiter),
    )
    header: list[str] | None = None
    # Where the header is typed as `id, text`, a space after the delimiter is no part of a cell.
    spaced = bool(head) and f"{delimiter} " in head[start].text
    for number, cells, source in _rows(chain(head[start:], lines), delimiter, spaced):
        problem = problem_in(source, encoding)
        if cells is None:
            yield number, {}, problem or "Malformed quotes. Close the cell's quote, and double those inside it.", 0
        elif not any(cell.strip() for cell in cells):
            continue
        elif header is None and not problem:
            header = _column_names(cells)
        elif header is None or problem == TOO_LONG:
            yield number, {}, problem, 0
            if header is None:
                return
        else:
            if any(cells[len(header) :]):
                counts = f"{len(cells)} under {len(header)} headings"
                problem = problem or f"Too many cells ({counts}). Put cells that hold {delimiter!r} in quotes."
                cells[len(header) - 1 :] = [delimiter.join(cells[len(header) - 1 :])]
            # Spreadsheets add empty columns with no heading.
            row = {
                name or f"column_{at}": cell
                for at, (name, cell) in enumerate(zip(header, cells, strict=False), 1)
                if name or cell
            }
            yield number, row, problem, len(source)


def _column_names(cells: list[str]) -> list[str]:
    names: list[str] = []
    for at, cell in enumerate(cells, 1):
        name = cell.strip()
        names.append(f"{name}_{at}" if name and name in names else name)
    return names


def _rows(lines: Iterator[Line], delimiter: str, spaced: bool) -> Iterator[tuple[int, list[str] | None, str]]:
    """Yield each row's number, cells and source. A broken quote costs one line, not all that it swallowed."""
    waiting: deque[Line] = deque()
    taken: list[Line] = []

    def feed() -> Iterator[str]:
        while line := waiting.popleft() if waiting else next(lines, None):
            taken.append(line)
            yield line.text

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=delimiter, skipinitialspace=spaced, strict=True):
                yield taken[0].number, cells, "".join(line.text for line in taken)
                taken.clear()
            return
        except csv.Error:
            number, text = taken[0]
            # Most TSV has no quoting at all, so there a quote that does not parse is only a character.
            yield number, text.rstrip("\r\n").split("\t") if delimiter == "\t" else None, text
            waiting.extendleft(reversed(taken[1:]))
            taken.clear()

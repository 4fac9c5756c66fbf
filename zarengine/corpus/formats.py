"""Records from the lines of JSON Lines, gold corpora and plain text."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any

from zarengine.corpus.conll import ProsodyColumns, parse_conll
from zarengine.corpus.lines import LONGEST, TOO_LONG, Line, look_ahead, problem_in
from zarengine.corpus.naist import parse_naist
from zarengine.corpus.transcripts import PARSERS, from_whisper
from zarengine.schema.gold import LABELS

Parsed = tuple[int, dict[str, Any], str | None, int]
"""A record's first line number, fields, problem and size."""


def parse_json_lines(lines: Iterable[Line], encoding: str) -> Iterator[Parsed]:
    """Yield an object per line that is not blank."""
    for number, line in lines:
        if not line.isspace() and line:
            yield _from_json(number, *_load(line, encoding), len(line))


def parse_json(lines: Iterable[Line], encoding: str) -> Iterator[Parsed]:
    """Yield the records of a .json file: an array, one object, or JSON Lines under another name."""
    head, lines = look_ahead(lines, 5)
    if isinstance(_load(next((line.text for line in head if line.text.strip()), ""), encoding)[0], dict):
        yield from parse_json_lines(lines, encoding)
        return
    head, size = [], 0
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


def parse_transcript(lines: Iterable[Line], encoding: str, kind: str) -> Iterator[Parsed]:
    """Yield the records of a TextGrid, CTM or subtitle file."""
    ((_, fields, problem, size),) = parse_text(lines, encoding, "text", None)
    try:
        records = [{}] if problem else list(PARSERS[kind](fields["text"])) or [{"words": []}]
    except ValueError as error:
        records, problem = [{}], f"Malformed transcript ({error}). Correct it, or name its format with --input-format."
    return ((number, record, problem, size // len(records)) for number, record in enumerate(records, 1))


def parse_whisper(parsed: Iterable[Parsed]) -> Iterator[Parsed]:
    """Yield the objects of a .json file, with Whisper's made into records."""
    for number, fields, problem, size in parsed:
        try:
            yield number, fields if problem else from_whisper(fields), problem, size
        except (TypeError, AttributeError):
            yield number, {}, "Malformed transcript (a word or a segment has no text). Give Whisper's JSON.", size


def parse_chains(lines: Iterable[Line], encoding: str, name: str) -> Iterator[Parsed]:
    """Yield the documents of a coreference corpus, without their chains."""
    for number, document in parse_conll(lines, name, ProsodyColumns()):
        if isinstance(document, str):
            yield number, {}, document, 0
        else:
            text = "".join(token.text for token in document.tokens)
            yield number, document.record(), problem_in(text, encoding), len(text)


def parse_gold(lines: Iterable[Line], encoding: str, name: str, labels: bool) -> Iterator[Parsed]:
    """Yield the id and text of gold documents, and if asked their `labels`.

    In KNP, empty lines separate documents. A NAIST file, which alone has tabs, is one document with its file's `name`.
    """
    from zarengine.corpus.knp import parse_knp

    head, lines = look_ahead(lines, 20)
    is_naist = any("\t" in line.text and not line.text.startswith("#") for line in head)
    split = None if is_naist else "paragraphs"
    for number, fields, problem, size in parse_text(lines, encoding, "text", split):
        try:
            if not problem:
                block = [line.rstrip(" ") for line in re.split("\r\n?|\n", fields["text"])]
                document = parse_naist(block, name) if is_naist else parse_knp("\n".join(block))
                fields = {"id": document.id, "text": document.text} | ({LABELS: vars(document)} if labels else {})
                size = len(document.text)
        except ValueError as error:
            fields, problem = {}, f"Not a gold document ({str(error).strip()[:80]!r}). Give a KNP or NAIST file."
        yield number, fields, problem, size

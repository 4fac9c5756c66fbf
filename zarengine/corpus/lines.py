"""Numbered lines of a text file, of bounded length, with what could not be decoded marked."""

import codecs
import io
from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO, NamedTuple

from zarengine.schema.records import MAX_CHARACTERS, has_surrogate

LONGEST = 16 * MAX_CHARACTERS
"""Characters in one record as stored: room for the longest document with every character escaped."""
TOO_LONG = f"Record too long (over {LONGEST:,} characters). Split it into documents of at most {MAX_CHARACTERS:,}."


class Line(NamedTuple):
    """A line with its line end. One that is too long is cut."""

    number: int
    text: str


def read_lines(stream: IO[bytes], encoding: str, first: int = 1) -> Iterator[Line]:
    """Yield lines. Bytes that are invalid in the encoding come as lone surrogates, which `problem_in` finds."""
    reader = io.TextIOWrapper(stream, encoding, "surrogateescape", newline="")  # type: ignore[type-var]
    try:
        for number, line in enumerate(iter(lambda: reader.readline(LONGEST + 1), ""), first):
            rest = line
            while len(rest) > LONGEST and not rest.endswith(("\n", "\r")):
                rest = reader.readline(LONGEST + 1)
            # Files that were joined with cat have a byte-order mark at every seam.
            yield Line(number, line if len(line) > LONGEST else line.removeprefix("\ufeff"))
    finally:
        if not stream.closed:
            reader.detach()


def is_ascii_compatible(encoding: str) -> bool:
    """Say whether a byte 10 is always a line end in an encoding, and decoding can start after any."""
    return codecs.lookup(encoding).name in ("utf-8", "cp932", "shift_jis", "euc_jp")


def look_ahead(
    lines: Iterator[Line], count: int, until: Callable[[str], object] = lambda _: False
) -> tuple[list[Line], Iterator[Line]]:
    """Return the first lines, up to one that `until` holds for, and then all lines from the first again.

    Damage among the first lines is raised only in its turn.
    """
    head = []
    failure = None
    try:
        for line in islice(lines, count):
            head.append(line)
            if until(line.text):
                break
    except Exception as error:
        failure = error

    def replay() -> Iterator[Line]:
        yield from head
        if failure:
            raise failure
        yield from lines

    return head, replay()


def invalid_bytes(encoding: str) -> str:
    """Return the problem of text that is not in the encoding."""
    return f"Invalid bytes (not {encoding}). Name the file's encoding with --encoding, such as cp932 or utf-16."


def problem_in(text: str, encoding: str) -> str | None:
    """Say what keeps a record's lines from being read."""
    if len(text) > LONGEST:
        return TOO_LONG
    return invalid_bytes(encoding) if has_surrogate(text) else None

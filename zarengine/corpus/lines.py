"""Numbered lines of a text file, of bounded length, with what could not be decoded marked."""

import codecs
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import IO, NamedTuple

from zarengine.corpus.damage import is_damage
from zarengine.schema.records import MAX_CHARACTERS, has_surrogate

LONGEST = 16 * MAX_CHARACTERS
"""Characters in one record as stored: room for the longest document with every character escaped."""
_RESULT_FACTOR = 16
"""A result of ours may be so many times longer: its answers take up about 70 characters for each of its text."""
TOO_LONG = f"Record too long (over {LONGEST:,} characters). Split it into documents of at most {MAX_CHARACTERS:,}."
_SAMPLE = 1 << 16  # bytes
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp932", "euc-jp", "iso-2022-jp", "cp1252"),
)
"""Those in which Japanese and English are saved. Among all encodings, a short text is too easily mistaken."""


class Line(NamedTuple):
    """A line with its line end. One that is too long is cut."""

    number: int
    text: str


def sample_of(stream: IO[bytes]) -> bytes:
    """Return a stream's first bytes, without using them up. Of a pipe, those are the ones that have arrived."""
    if not stream.seekable():
        return stream.peek(_SAMPLE)  # type: ignore[attr-defined]
    start = stream.tell()
    try:
        return stream.read(_SAMPLE)
    except Exception as error:
        if not is_damage(error):
            raise
        return b""  # reading will report the damage in its turn
    finally:
        stream.seek(start)


def detect_encoding(stream: IO[bytes]) -> str:
    """Return the encoding of a stream of text."""
    import chardet

    found = chardet.detect(sample_of(stream), include_encodings=_ENCODINGS, no_match_encoding=None, compat_names=False)
    return "utf-8" if found["encoding"] in (None, "ascii") else str(found["encoding"])


@contextmanager
def decoded(stream: IO[bytes], encoding: str) -> Iterator[IO[str]]:
    """Open a stream as text. Bytes that are invalid in the encoding come as lone surrogates, for `problem_in`."""
    reader = io.TextIOWrapper(stream, encoding, "surrogateescape", newline="")  # type: ignore[type-var]
    try:
        yield reader
    finally:
        if not stream.closed:
            reader.detach()


def read_lines(stream: IO[bytes], encoding: str, first: int = 1) -> Iterator[Line]:
    """Yield a stream's lines, numbered from `first`."""
    with decoded(stream, encoding) as reader:
        for number, line in enumerate(iter(partial(reader.readline, LONGEST + 1), ""), first):
            if len(line) > LONGEST:
                line = _finish_line(line, reader)
            # Files that were joined with cat have a byte-order mark at every seam.
            yield Line(number, line if len(line) == LONGEST + 1 else line.removeprefix("\ufeff"))


def _finish_line(start: str, reader: IO[str]) -> str:
    """Read on to the end of a line that is longer than LONGEST, and keep only as much as shows that it is too long."""
    pieces = [start]
    piece = start
    size = len(start)
    limit = longest_for(start)
    while len(piece) > LONGEST and not piece.endswith(("\n", "\r")):
        piece = reader.readline(LONGEST + 1)
        if size <= limit:
            pieces.append(piece)
            size += len(piece)
    return "".join(pieces)


def longest_for(start: str) -> int:
    """Return the most characters that a stored record with this start may have."""
    is_result = start.startswith(("{", "\ufeff{")) and start.find('"sentences":', 0, LONGEST) >= 0
    return _RESULT_FACTOR * LONGEST if is_result else LONGEST


def read_text(stream: IO[bytes], encoding: str) -> str:
    """Return all of a stream's text, or enough of it to show that it is too long. Byte-order marks go, as for lines."""
    with decoded(stream, encoding) as reader:
        blocks = islice(iter(partial(reader.read, _SAMPLE), ""), LONGEST // _SAMPLE + 2)
        text = "".join(blocks)
    return text if len(text) > LONGEST else text.removeprefix("\ufeff").replace("\n\ufeff", "\n")


def is_ascii_compatible(encoding: str) -> bool:
    """Say whether a byte 10 is always a line end in an encoding, and decoding can start after any."""
    return codecs.lookup(encoding).name.startswith(("utf-8", "cp932", "shift_jis", "euc_j", "cp1252"))


def look_ahead(
    lines: Iterator[Line], count: int, until: Callable[[str], object] | None = None
) -> tuple[list[Line], Iterator[Line]]:
    """Return the first lines, up to one that `until` holds for, and then all lines from the first again.

    Damage among the first lines is raised only in its turn.
    """
    head = []
    failure = None
    try:
        for line in islice(lines, count):
            head.append(line)
            if until and until(line.text):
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
    if len(text) > LONGEST and len(text) > longest_for(text):
        return TOO_LONG
    return invalid_bytes(encoding) if has_surrogate(text) else None

"""Cuts input into shards. They depend on the input alone, so any number of workers can resume a run."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from zarengine.corpus.damage import is_damage
from zarengine.corpus.files import InputFile
from zarengine.corpus.reader import Part, ReadOptions

_WANTED = 64  # shards, if each then has from _SMALLEST to _LARGEST stored bytes
_SMALLEST = 64 << 10
_LARGEST = 32 << 20
_MOST_FILES = 2000
_MOST_REREADS = 64  # parts of a file in which each part must read its way to its start


class Shard(NamedTuple):
    """The unit of work that is finished, or redone, as a whole."""

    number: int
    parts: list[Part]

    @property
    def size(self) -> int:
        """Its stored bytes."""
        return sum(part.size for part in self.parts)


def plan_shards(files: Sequence[InputFile], options: ReadOptions, largest: int = _LARGEST) -> list[Shard]:
    """Return shards that hold every record once and in order."""
    target = min(max(sum(file.size for file in files) // _WANTED, _SMALLEST), largest)
    shards: list[Shard] = []
    filled = target
    for file in files:
        for part in _cut(file, options, target) if file.size > 2 * target else [Part(file, file.size)]:
            if filled + part.size // 2 >= target or len(shards[-1].parts) == _MOST_FILES:
                shards.append(Shard(len(shards), []))
                filled = 0
            shards[-1].parts.append(part)
            filled += part.size
    return shards


def files_of(shards: Sequence[Shard]) -> list[InputFile]:
    """Return the files that some shards read, each once."""
    return list({part.file.url: part.file for shard in shards for part in shard.parts}.values())


class _Cut(NamedTuple):
    """A place in a file at which a part starts."""

    stored: int
    """The bytes before it, as they are stored."""
    number: int
    """Of its line or row, from 1."""
    offset: int = 0
    """The bytes before it, once they are decompressed."""


def _cut(file: InputFile, options: ReadOptions, target: int) -> list[Part]:
    """Return a file in parts of about `target` stored bytes, if its format can be cut."""
    if not options.can_cut(file):
        return [Part(file, file.size)]
    is_parquet = options.format_of(file) == "parquet"
    can_seek = options.can_seek(file)
    if not is_parquet and (file.compression or not can_seek):
        target = max(target, file.size // _MOST_REREADS)
    cuts = [_Cut(0, 1)]
    try:
        cuts += _row_cuts(file, target) if is_parquet else _line_cuts(file, target)
    except Exception as error:
        # The last part reads on to the damage, and reports it.
        if not is_damage(error):
            raise
    parts = []
    for cut, following in zip_longest(cuts, cuts[1:]):
        size = (following.stored if following else file.size) - cut.stored
        end = following.number if following else None
        parts.append(Part(file, size, cut.number, end, cut.offset if can_seek else 0))
    return parts


def _line_cuts(file: InputFile, target: int) -> Iterator[_Cut]:
    """Yield cuts at the starts of lines. Ids need the lines' numbers, so the whole file is read once."""
    with file.raw() as raw:
        stream = file.decompress(raw)
        line = 1
        last_cut = 0
        last_byte = b""
        for block in iter(lambda: stream.read(1 << 16) + stream.readline(1 << 20), b""):
            line += block.count(b"\n")
            if b"\r" in block:
                line += block.count(b"\r") - block.count(b"\r\n")
            if last_byte == b"\r" and block.startswith(b"\n"):
                line -= 1
            last_byte = block[-1:]
            stored = raw.tell()
            if last_byte == b"\n" and stored - last_cut >= target and file.size - stored >= target // 2:
                last_cut = stored
                yield _Cut(stored, line, stream.tell())


def _row_cuts(file: InputFile, target: int) -> Iterator[_Cut]:
    """Yield cuts at the starts of Parquet's row groups, and inside those that are too large."""
    from pyarrow.parquet import read_metadata

    with file.raw() as raw:
        metadata = read_metadata(file.decompress(raw))
    wanted_rows = max(1, metadata.num_rows * target // file.size)
    group_start = 0
    last_cut = 0
    for group in range(metadata.num_row_groups):
        rows = metadata.row_group(group).num_rows
        step = max(wanted_rows, rows // _MOST_REREADS) if rows > 2 * wanted_rows else max(1, rows)
        for row in range(group_start, group_start + rows, step):
            if row - last_cut >= wanted_rows:
                last_cut = row
                yield _Cut(row * file.size // metadata.num_rows, row + 1)
        group_start += rows

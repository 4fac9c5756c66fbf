"""Cuts input into shards. They depend on the input alone, so any number of workers can resume a run."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from zarengine.corpus.damage import is_damage
from zarengine.corpus.files import InputFile
from zarengine.corpus.reader import Part, ReadOptions

_SMALLEST, _LARGEST, _WANTED = 64 << 10, 32 << 20, 64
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


def _cut(file: InputFile, options: ReadOptions, target: int) -> list[Part]:
    kind, seeks = options.format_of(file), options.can_seek(file)
    if not options.can_cut(file):
        return [Part(file, file.size)]
    if kind != "parquet" and (file.compression or not seeks):
        target = max(target, file.size // _MOST_REREADS)
    cuts = [(0, 1, 0)]
    try:
        cuts += _row_cuts(file, target) if kind == "parquet" else _line_cuts(file, target)
    except Exception as error:
        # The last part reads on to the damage, and reports it.
        if not is_damage(error):
            raise
    ends = [*((byte, number) for byte, number, _ in cuts[1:]), (file.size, None)]
    return [
        Part(file, end_byte - byte, first, end, offset if seeks else 0)
        for (byte, first, offset), (end_byte, end) in zip(cuts, ends, strict=True)
    ]


def _line_cuts(file: InputFile, target: int) -> Iterator[tuple[int, int, int]]:
    """Yield (stored bytes, line number, decompressed offset) at line starts. Ids need the numbers, hence one pass."""
    with file.raw() as raw:
        stream, line, last, previous = file.decompress(raw), 1, 0, b""
        while block := stream.read(1 << 16) + stream.readline(1 << 20):
            line += block.count(b"\n") - (previous == b"\r" and block[:1] == b"\n")
            if b"\r" in block:
                line += block.count(b"\r") - block.count(b"\r\n")
            previous, byte = block[-1:], raw.tell()
            if previous == b"\n" and byte - last >= target and file.size - byte >= target // 2:
                yield (last := byte), line, stream.tell()


def _row_cuts(file: InputFile, target: int) -> Iterator[tuple[int, int, int]]:
    """Yield (stored bytes, row number, 0) at the starts of row groups, and inside those that are too large."""
    from pyarrow.parquet import read_metadata

    with file.raw() as raw:
        metadata = read_metadata(file.decompress(raw))
    step, row, last = max(1, metadata.num_rows * target // file.size), 0, 0
    for group in range(metadata.num_row_groups):
        rows = metadata.row_group(group).num_rows
        for cut in range(row, row + rows, max(step, rows // _MOST_REREADS) if rows > 2 * step else max(1, rows)):
            if cut - last >= step:
                yield cut * file.size // metadata.num_rows, (last := cut) + 1, 0
        row += rows

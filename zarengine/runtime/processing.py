"""Streams shards through a started stage. This is all that a worker does, in this process or on Ray."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from zarengine.corpus.reader import ReadOptions, read_batches
from zarengine.runtime.shards import Shard
from zarengine.runtime.stage import Stage, overlapped
from zarengine.schema.errors import ZarError
from zarengine.schema.records import ORIGIN, batch_from_records, rejecting

_REMEDY = "Leave the record out or shorten it, or redo it with --retry-errors."
CRASHED = f"Crashed its worker (twice, alone). {_REMEDY}"


class Piece(NamedTuple):
    """A batch, the shard that it is from, and the stored bytes that it stands for."""

    shard: int
    batch: pa.RecordBatch
    size: int


@dataclass
class Processor:
    """A stage and how to feed it."""

    stage: Stage
    options: ReadOptions
    overlap: bool = True
    """Whether reading, the stage and writing run on threads of their own."""
    blamed: Mapping[str, str] = field(default_factory=dict)
    """Problems by origin, for records that the stage must not see."""
    announce: Callable[[str], object] | None = None
    """If given, records go through the stage one at a time, and this is told the origin of each beforehand."""

    def __call__(self, shards: Iterable[Shard]) -> Iterator[Piece]:
        """Yield at least one batch of results for each shard."""
        pieces = (piece for shard in shards for piece in self._read(shard))
        if self.overlap:
            results = overlapped(self._process, pieces, lambda piece: piece.batch.nbytes)
        else:
            results = map(self._process, pieces)
        return (piece for found in results for piece in found)

    def _read(self, shard: Shard) -> Iterator[Piece]:
        sizes, empty = list[int](), True
        for records in read_batches(shard.parts, self.options, sizes.append, check=shard.number == 0):
            yield Piece(shard.number, rejecting(records, self.blamed), sum(sizes))
            sizes.clear()
            empty = False
        if empty:
            yield Piece(shard.number, batch_from_records([], self.options.fields), sum(sizes))

    def _process(self, piece: Piece) -> list[Piece]:
        records = piece.batch
        if self.announce is None or not len(records):
            try:
                return [piece._replace(batch=self.stage(records))]
            except (ZarError, OSError):
                raise
            except Exception:
                if not len(records):
                    raise
        results = [self._alone(records.slice(at, 1)) for at in range(len(records))]
        return [Piece(piece.shard, batch, piece.size * (at == 0)) for at, batch in enumerate(results)]

    def _alone(self, record: pa.RecordBatch) -> pa.RecordBatch:
        """Process one record. A fault that only it provokes costs only its row."""
        origin = record[ORIGIN][0].as_py()
        if self.announce:
            self.announce(origin)
        try:
            return self.stage(record)
        except (ZarError, OSError):
            raise
        except Exception as error:
            return self.stage(rejecting(record, {origin: f"Internal error ({error!r:.200}). {_REMEDY}"}))

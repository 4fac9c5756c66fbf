"""Streams shards through a started stage. This is all that a worker does, in this process or on Ray."""

import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa

from zarengine.corpus.files import cache_folder, require_unchanged
from zarengine.corpus.reader import ReadOptions, read_batches
from zarengine.runtime.shards import Shard
from zarengine.runtime.stage import ALONE, Stage, overlapped
from zarengine.schema.errors import ZarError
from zarengine.schema.records import ORIGIN, batch_from_records, rejecting

_REMEDY = "Leave the record out or shorten it, or redo it with --retry-errors."
CRASHED = f"Crashed its worker (twice, alone). {_REMEDY}"
_NOT_A_RECORDS_FAULT = (ZarError, OSError)
_JOINED_FOR_GPU = 4  # batches
_LONGEST_LOG = 1 << 20  # bytes, past which the log is set aside and a new one begun


class Piece(NamedTuple):
    """A batch, the shard that it is from, and the stored bytes that it stands for."""

    shard: int
    batch: pa.RecordBatch
    size: int

    @property
    def weight(self) -> int:
        """Its weight for `overlapped`. An empty batch is how a pipe says that it has paused."""
        return self.batch.nbytes if len(self.batch) else ALONE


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
            results = overlapped(self._process, pieces, lambda piece: piece.weight)
        else:
            results = map(self._process, pieces)
        return (piece for found in results for piece in found)

    def _read(self, shard: Shard) -> Iterator[Piece]:
        """Yield a shard's records. It ends well, and so can be committed, only if its files are as they were found."""
        sizes: list[int] = []
        is_empty = True
        batches = read_batches(shard.parts, self.options, sizes.append, check=shard.number == 0)
        if self.stage.needs_gpu and not any(part.file.is_pipe for part in shard.parts):
            batches = _joined(batches)
        for records in batches:
            yield Piece(shard.number, rejecting(records, self.blamed), sum(sizes))
            sizes.clear()
            is_empty = False
        require_unchanged([part.file for part in shard.parts])
        if is_empty:
            yield Piece(shard.number, batch_from_records([], self.options.fields), sum(sizes))

    def _process(self, piece: Piece) -> list[Piece]:
        records = piece.batch
        if not len(records):
            return [piece._replace(batch=self.stage(records))]
        if self.announce is None:
            try:
                return [piece._replace(batch=self._answer(records))]
            except _NOT_A_RECORDS_FAULT:
                raise
            except Exception:
                _log_traceback(f"the batch from {records[ORIGIN][0]}")
        answers = [self._answer_alone(records.slice(at, 1)) for at in range(len(records))]
        return [Piece(piece.shard, batch, 0 if at else piece.size) for at, batch in enumerate(answers)]

    def _answer(self, records: pa.RecordBatch) -> pa.RecordBatch:
        rows = self.stage(records)
        if len(rows) != len(records):
            raise RuntimeError(f"{len(rows)} rows for {len(records)} records")
        return rows

    def _answer_alone(self, record: pa.RecordBatch) -> pa.RecordBatch:
        """Process one record. A fault that only it provokes costs only its row."""
        origin = record[ORIGIN][0].as_py()
        if self.announce:
            self.announce(origin)
        try:
            return self._answer(record)
        except _NOT_A_RECORDS_FAULT:
            raise
        except Exception as error:
            problem = f"Internal error ({error!r:.200}). {_log_traceback(origin)} {_REMEDY}"
            return self._answer(rejecting(record, {origin: problem}))


def _joined(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Join neighbouring batches that have the same columns, since one alone is too small to fill a GPU's pass."""
    held: list[pa.RecordBatch] = []
    for batch in batches:
        is_full = len(held) == _JOINED_FOR_GPU or sum(part.nbytes for part in [*held, batch]) >= ALONE
        if held and (is_full or not batch.schema.equals(held[0].schema, check_metadata=True)):
            yield pa.concat_batches(held)
            held = []
        held.append(batch)
    if held:
        yield pa.concat_batches(held)


def _log_traceback(place: str) -> str:
    """Add the exception that is being handled to this machine's log, and return a sentence that says where it is."""
    log = cache_folder() / "errors.log"
    entry = f"{datetime.now():%Y-%m-%d %H:%M:%S} at {place!r}\n{traceback.format_exc()}\n"
    try:
        log.parent.mkdir(parents=True, exist_ok=True)
        if log.exists() and log.stat().st_size > _LONGEST_LOG:
            log.replace(log.with_suffix(".log.1"))
        log.touch(0o600)  # a message may quote a user's text
        with log.open("a", encoding="utf-8", errors="backslashreplace") as stream:
            stream.write(entry)
    except OSError as error:
        return f"Its traceback could not be kept: {error}."
    return f"Its traceback is in {log}."

"""Runs a stage over input files, into a stream, one file or a folder, in this process or on Ray."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from itertools import groupby
from typing import TYPE_CHECKING

import pyarrow as pa

from zarengine.corpus.files import InputFile, locate
from zarengine.corpus.reader import Part, ReadOptions, read_batches, whole_files
from zarengine.corpus.writers import output_file
from zarengine.runtime.cluster import LOCAL, connected, job_address
from zarengine.runtime.output_folder import Note, OutputFolder
from zarengine.runtime.plans import plan_folder
from zarengine.runtime.processing import Piece, Processor
from zarengine.runtime.shards import Shard, plan_shards
from zarengine.runtime.stage import Stage, Tally, count_workers
from zarengine.schema.errors import ZarError

if TYPE_CHECKING:
    from zarengine.runtime.actors import Actors

_WORTH_RAY = 256 << 20  # stored bytes, which take minutes: starting Ray takes seconds
_WORTH_RAY_FOR_GPU = 64 << 20  # which one core takes most of a minute to feed to a GPU
_STREAMED_SHARD = 1 << 20  # stored bytes, whose results wait in memory for their turn
_LARGEST_STREAMED = 8 * _STREAMED_SHARD
_ROUNDS = 4  # times that a shard is written before its absence is an error


@dataclass
class Job:
    """A stage and its input."""

    stage: Stage
    files: Sequence[InputFile]
    options: ReadOptions = field(default_factory=ReadOptions)
    workers: int | None = None
    address: str | None = None
    """A Ray cluster, `local` for a private one, or `none`. See `_cluster` for the default."""
    progress: Callable[[int, int], None] = lambda records, size: None
    """Is told of records and stored bytes as they are done."""
    tally: Tally = field(default_factory=Tally)
    """All of the output, whichever run made it."""
    resumed: int = 0
    """The records that an earlier run had done."""

    def __post_init__(self) -> None:
        self._cores = count_workers(self.workers)

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Return the results in input order."""
        address = self._cluster(for_folder=False)
        if address:
            return self.tally.count(self._stream(address))
        everything = Shard(0, whole_files(self.files))
        return self.tally.count(piece.batch for piece in self._here([everything]))

    def write(self, output: str, format: str | None = None, retry_errors: bool = False) -> None:
        """Write one file in the format that its ending names, or else a folder of shards in the `format`."""
        file = output_file(output, format)
        if file:
            file.write(self.batches(), self.files)
        else:
            store, path = locate(output)
            self._write_folder(OutputFolder(store, path.rstrip("/"), format or "parquet"), retry_errors)

    def _cluster(self, for_folder: bool) -> str | None:
        """Return the address of the Ray to use, if any."""
        if self.address == "none" or any(file.is_private for file in self.files):
            return None
        return self.address or job_address() or (LOCAL if self._is_worth_ray(for_folder) else None)

    def _is_worth_ray(self, for_folder: bool) -> bool:
        """Say whether a Ray of our own repays its start. With a GPU that is sooner: one process cannot feed it."""
        size = sum(file.size for file in self.files)
        if size < (_WORTH_RAY_FOR_GPU if self.stage.needs_gpu else _WORTH_RAY):
            return False
        if self._cores == 1 or not find_spec("ray"):
            return False
        if for_folder or not self.stage.needs_gpu:
            return for_folder
        return all(shard.size <= _LARGEST_STREAMED for shard in plan_shards(self.files, self.options, _STREAMED_SHARD))

    def _write_folder(self, folder: OutputFolder, retry_errors: bool) -> None:
        if not self.files[0].is_pipe:
            # A wrong field name must not get into the folder's plan.
            next(read_batches([Part(self.files[0], 0)], self.options, check=True), None)
        settings = self.stage.settings()
        shards = plan_folder(folder, self.files, self.options, settings)
        finished = folder.finished()
        if retry_errors:
            finished = {number: note for number, note in finished.items() if not note.tally.rejected}
        self.resumed = sum(note.tally.records for note in finished.values())
        self.progress(0, sum(shard.size for shard in shards if shard.number in finished))
        # Another run on the same folder can be caught replacing a shard, which is then simply done again.
        # What came through a pipe cannot be read again.
        for _ in range(1 if any(file.is_pipe for file in self.files) else _ROUNDS):
            missing = _missing(shards, finished)
            if missing:
                folder.summarise(shards, settings, None)
                self._write_shards(missing, folder)
                finished = folder.finished()
        if _missing(shards, finished):
            raise ZarError(f"Finished shards do not appear in {folder.path}. Write to a store that all nodes share.")
        self.tally = folder.close(shards, settings, finished)

    def _write_shards(self, shards: Sequence[Shard], folder: OutputFolder) -> None:
        address = self._cluster(for_folder=True)
        if address is None:
            for number, pieces in groupby(self._here(shards), lambda piece: piece.shard):
                folder.write_shard(number, (piece.batch for piece in pieces))
            return
        with self._actors(address, len(shards)) as actors:
            for shard, tally in actors.write(shards, folder):
                self.progress(tally.records, shard.size)

    def _here(self, shards: Sequence[Shard]) -> Iterator[Piece]:
        """Start the stage in this process, and return the shards' results."""
        self.stage.start(self._cores)
        processor = Processor(self.stage, self.options, overlap=self._cores > 1)
        return map(self._reported, processor(shards))

    def _reported(self, piece: Piece) -> Piece:
        self.progress(len(piece.batch), piece.size)
        return piece

    def _stream(self, address: str) -> Iterator[pa.RecordBatch]:
        """Yield the results from Ray, in input order."""
        shards = plan_shards(self.files, self.options, _STREAMED_SHARD)
        largest = max(shards, key=lambda shard: shard.size)
        if largest.size > _LARGEST_STREAMED:
            name = largest.parts[-1].file.name
            raise ZarError(f"{name} cannot be cut small enough to come back from Ray in order. Give a folder with -o.")
        with self._actors(address, len(shards)) as actors:
            for shard, batches in actors.stream(shards):
                self.progress(sum(map(len, batches)), shard.size)
                yield from batches

    @contextmanager
    def _actors(self, address: str, most: int) -> Iterator["Actors"]:
        with connected(address, self._cores):
            from zarengine.runtime.actors import Actors

            grows = address != LOCAL and self.workers is None
            with closing(Actors(self.stage, self.options, self.workers, most, grows)) as actors:
                yield actors


def _missing(shards: Sequence[Shard], finished: dict[int, Note]) -> list[Shard]:
    return [shard for shard in shards if shard.number not in finished]

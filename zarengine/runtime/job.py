"""Runs a stage over input files, into a stream, one file or a folder, in this process or on Ray."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from itertools import groupby
from typing import TYPE_CHECKING

import pyarrow as pa

from zarengine.corpus.atomic import whole_file
from zarengine.corpus.files import InputFile, locate
from zarengine.corpus.reader import Part, ReadOptions, read_batches, whole_files
from zarengine.corpus.writers import OUTPUT_FORMATS, write_batches
from zarengine.runtime.cluster import LOCAL, connected, job_address
from zarengine.runtime.output_folder import OutputFolder
from zarengine.runtime.plans import plan_folder
from zarengine.runtime.processing import Piece, Processor
from zarengine.runtime.shards import Shard, plan_shards
from zarengine.runtime.stage import Stage, Tally, count_workers
from zarengine.schema.errors import ZarError

if TYPE_CHECKING:
    from zarengine.runtime.actors import Actors

_WORTH_RAY = 256 << 20  # stored bytes, which take minutes: starting Ray takes seconds
_STREAMED_SHARD = 1 << 20  # stored bytes, whose results wait in memory for their turn
_ROUNDS = 5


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

    def _cluster(self, for_folder: bool) -> str | None:
        """Return the address of the Ray to use, if any."""
        if self.address == "none" or any(file.is_private for file in self.files):
            return None
        large = sum(file.size for file in self.files) >= _WORTH_RAY and self._cores > 1
        return self.address or job_address() or (LOCAL if for_folder and large and find_spec("ray") else None)

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Return the results in input order."""
        if address := self._cluster(for_folder=False):
            return self.tally.count(self._stream(address))
        whole = [Shard(0, whole_files(self.files))]
        return self.tally.count(piece.batch for piece in self._here(whole))

    def write(self, output: str, format: str | None = None, retry_errors: bool = False) -> None:
        """Write one file in the format that its ending names, or else a folder of shards in the `format`."""
        store, path = locate(output)
        ending = path.rpartition(".")[2].lower()
        if ending not in OUTPUT_FORMATS:
            self._write_folder(OutputFolder(store, path.rstrip("/"), format or "parquet"), retry_errors)
            return
        if format not in (None, ending):
            raise ZarError(f"{output} names one {ending} file, but {format} is to be written. Give a folder.")
        with whole_file(output) as stream:
            write_batches(self.batches(), stream, ending, self.files)

    def _write_folder(self, folder: OutputFolder, retry_errors: bool) -> None:
        if self.files[0].store is not None:
            # A wrong field name must not get into the folder's plan.
            next(read_batches([Part(self.files[0], 0)], self.options, check=True), None)
        settings = self.stage.settings()
        shards = plan_folder(folder, self.files, self.options, settings)
        finished = {n: note for n, note in folder.finished().items() if not (retry_errors and note.tally.rejected)}
        self.resumed = sum(note.tally.records for note in finished.values())
        self.progress(0, sum(shard.size for shard in shards if shard.number in finished))
        # Another run on the same folder can be caught replacing a shard, which is then simply done again.
        for _ in range(_ROUNDS):
            if not (missing := [shard for shard in shards if shard.number not in finished]):
                self.tally = folder.close(shards, settings, finished)
                return
            folder.summarise(shards, settings, None)
            self._write_shards(missing, folder)
            finished = folder.finished()
        raise ZarError(f"Finished shards do not appear in {folder.path}. Write to a store that all nodes share.")

    def _write_shards(self, shards: Sequence[Shard], folder: OutputFolder) -> None:
        if (address := self._cluster(for_folder=True)) is None:
            for number, pieces in groupby(self._here(shards), lambda piece: piece.shard):
                folder.write_shard(number, (piece.batch for piece in pieces))
            return
        with self._actors(address, len(shards)) as actors:
            for shard, tally in actors.write(shards, folder):
                self.progress(tally.records, shard.size)

    def _here(self, shards: Sequence[Shard]) -> Iterator[Piece]:
        self.stage.start(self._cores)
        return map(self._reported, Processor(self.stage, self.options, overlap=self._cores > 1)(shards))

    def _reported(self, piece: Piece) -> Piece:
        self.progress(len(piece.batch), piece.size)
        return piece

    def _stream(self, address: str) -> Iterator[pa.RecordBatch]:
        shards = plan_shards(self.files, self.options, _STREAMED_SHARD)
        if (largest := max(shards, key=lambda shard: shard.size)).size > 8 * _STREAMED_SHARD:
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

            with closing(Actors(self.stage, self.options, self.workers, most)) as actors:
                yield actors

"""Runs a stage over input files, into a stream, one file or a folder."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter

import pyarrow as pa
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from zarengine.corpus.files import STDIN, InputFile, find_files, locate
from zarengine.corpus.gold import find_gold
from zarengine.corpus.reader import FORMATS, Part, ReadOptions, read_batches
from zarengine.corpus.writers import atomic, write_batches
from zarengine.runtime.folder import OutputFolder
from zarengine.runtime.shards import Shard
from zarengine.runtime.stage import Stage, Tally, overlapped
from zarengine.schema.errors import ZarError
from zarengine.schema.records import batch_from_records


@dataclass
class Job:
    """A stage and its input. `progress` is told of records and stored bytes as they are done."""

    stage: Stage
    files: Sequence[InputFile]
    options: ReadOptions = field(default_factory=ReadOptions)
    progress: Callable[[int, int], None] = lambda records, size: None
    tally: Tally = field(default_factory=Tally)
    """All of the output, whichever run made it."""
    resumed: int = 0
    """The records that an earlier run had done."""

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Return the results in input order."""
        whole = Shard(0, [Part(file, file.size) for file in self.files])
        return self.tally.count(batch for _, batch in self._run([whole]))

    def write(self, output: str, format: str | None = None) -> None:
        """Write one .jsonl or .parquet file, or else a folder of shards in the `format`."""
        store, path = locate(output)
        ending = path.rpartition(".")[2].lower()
        if ending not in ("jsonl", "parquet"):
            self._write_folder(OutputFolder(store, path.rstrip("/"), format or "parquet"))
            return
        if format not in (None, ending):
            raise ZarError(f"{output} names one {ending} file, but {format} is to be written. Give a folder.")
        if store.isdir(path):
            raise ZarError(f"{output} is a folder. Give another name.")
        store.makedirs(path.rpartition("/")[0] or "/", exist_ok=True)
        with atomic(store, _real(store, path)) as stream:
            write_batches(self.batches(), stream, ending)

    def _write_folder(self, folder: OutputFolder) -> None:
        if (first := self.files[0]).store is not None:
            # A wrong field name must not get into the folder's plan.
            next(read_batches([Part(first, 0)], self.options, check=True), None)
        settings = self.stage.settings()
        shards, finished = folder.plan(self.files, self.options, settings), folder.finished()
        self.resumed = sum(tally.records for tally, _ in finished.values())
        self.progress(0, sum(shard.size for shard in shards if shard.number in finished))
        if missing := [shard for shard in shards if shard.number not in finished]:
            folder.summarise(shards, settings, None)
            for number, pairs in groupby(self._run(missing), itemgetter(0)):
                folder.write_shard(number, map(itemgetter(1), pairs))
        self.tally = folder.close(shards, settings)

    def _run(self, shards: Iterable[Shard]) -> Iterator[tuple[int, pa.RecordBatch]]:
        """Yield at least one batch of results for each shard, with its number."""

        def read() -> Iterator[tuple[int, pa.RecordBatch, int]]:
            for shard in shards:
                sizes, empty = list[int](), True
                for records in read_batches(shard.parts, self.options, sizes.append, check=shard.number == 0):
                    yield shard.number, records, sum(sizes)
                    sizes.clear()
                    empty = False
                if empty:
                    yield shard.number, batch_from_records([], self.options.fields), sum(sizes)
                else:
                    self.progress(0, sum(sizes))

        def process(item: tuple[int, pa.RecordBatch, int]) -> tuple[int, pa.RecordBatch, int]:
            return item[0], self.stage(item[1]), item[2]

        for number, batch, size in overlapped(process, read(), lambda item: item[1].nbytes):
            self.progress(len(batch), size)
            yield number, batch


def _real(store: AbstractFileSystem, path: str) -> str:
    return os.path.realpath(path) if isinstance(store, LocalFileSystem) else path


def find_inputs(locations: Sequence[str], output: str | None, options: ReadOptions) -> tuple[list[InputFile], int]:
    """Return the files to read, and how many others were passed over."""
    if options.labels:
        files, skipped = find_gold(locations), 0
    else:
        files, skipped = find_files(locations, None if options.format else FORMATS)
    if output is not None:
        _refuse_overlap(output, locations, files)
    return files, skipped


def _refuse_overlap(output: str, locations: Iterable[str], files: Iterable[InputFile]) -> None:
    """Refuse an output that is an input, holds one, or lies in an input folder."""

    def address(store: AbstractFileSystem, path: str) -> str:
        return store.unstrip_protocol(_real(store, path)).rstrip("/") + "/"

    target = address(*locate(output))
    named = [(location, address(*locate(location))) for location in locations if location != STDIN]
    for name, source in named + [(file.name, address(file.store, file.path)) for file in files if file.store]:
        if source.startswith(target) or target.startswith(source):
            raise ZarError(f"The output {output} overlaps the input {name}. Write somewhere else.")

"""An output folder of finished shards, which a rerun resumes.

    part-000000.parquet   a finished shard
    _plans/0.json         settings and shards; files that are added later get 1.json, and so on
    _tallies/             a finished shard's counts, schema and size, written just before the shard takes its name
    _partial/             shards being written
    _manifest.json        a summary for people and scripts

A plan is created only if it does not exist, and a shard's content follows from its plan. So runs that share a folder
can repeat each other's work but cannot spoil it.
"""

import base64
import json
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa
from fsspec import AbstractFileSystem

from zarengine.corpus.atomic import atomic
from zarengine.corpus.columns import common_schema, fitting_schema
from zarengine.corpus.typed_writer import write_typed
from zarengine.corpus.writers import write_batches
from zarengine.runtime.shards import Shard
from zarengine.runtime.stage import Tally
from zarengine.schema.errors import ZarError

FORMAT_VERSION = 1
MANIFEST = "_manifest.json"
_OWN = ("_plans", "_tallies", "_partial")
_ABANDONED = 24 * 3600  # seconds


class Note(NamedTuple):
    """What is known of a finished shard."""

    tally: Tally
    schema: pa.Schema | None


@dataclass(frozen=True)
class OutputFolder:
    """A folder on any store."""

    store: AbstractFileSystem
    path: str
    format: str

    def shard_path(self, number: int) -> str:
        """Return where a finished shard is."""
        return f"{self.path}/part-{number:06}.{self.format}"

    def claim(self) -> None:
        """Make the folder ours, unless it is someone else's."""
        if (names := self._listing()) and "_plans" not in names:
            raise ZarError(f"{self.path} is not empty and zarengine did not write it. Give a new or empty folder.")
        for name in _OWN:
            self.store.makedirs(f"{self.path}/{name}", exist_ok=True)

    def finished(self) -> dict[int, Note]:
        """Return the notes of the shards that are there, and are the ones that their notes describe."""
        sizes, found = self._listing(), {}
        paths = [path for path in self.store.find(f"{self.path}/_tallies") if path.endswith(".json")]
        for path, data in zip(
            paths, self.store.cat_ranges(paths, None, None, on_error="raise") if paths else (), strict=True
        ):
            number, note = int(path.rpartition("/")[2].removesuffix(".json")), json.loads(data)
            if sizes.get(self.shard_path(number).rpartition("/")[2]) == note["bytes"]:
                tally = Tally(note["records"], Counter(note["rejected"]), Counter(note["counts"]), note["first_error"])
                schema = note["schema"] and pa.ipc.read_schema(pa.py_buffer(base64.b64decode(note["schema"])))
                found[number] = Note(tally, schema)
        return dict(sorted(found.items()))

    def write_shard(self, number: int, batches: Iterable[pa.RecordBatch]) -> Tally:
        """Write one shard, atomically."""
        tally = Tally()
        with atomic(self.store, self.shard_path(number), f"{self.path}/_partial") as stream:
            schema = write_batches(tally.count(batches), stream, self.format)
            self._note(number, Note(tally, schema), stream.tell())
        return tally

    def read_shard(self, number: int) -> Iterator[pa.RecordBatch]:
        """Yield the batches of a Parquet or Arrow shard."""
        from pyarrow.parquet import ParquetFile

        with self.store.open(self.shard_path(number), "rb") as stream:
            if self.format == "parquet":
                yield from ParquetFile(stream).iter_batches(256)
            else:
                yield from pa.ipc.open_file(stream).read_all().to_batches()

    def close(self, shards: Sequence[Shard], settings: dict[str, Any], finished: dict[int, Note]) -> Tally:
        """Give all shards one schema, so that the folder reads as one table, and write the manifest."""
        schemas, total = {number: note.schema for number, note in finished.items() if note.schema}, Tally()
        common = common_schema(dict.fromkeys(schemas.values()))
        odd = (number for number, schema in schemas.items() if schema != common)
        common = fitting_schema(common, (batch for number in odd for batch in self.read_shard(number)))
        for number, (tally, schema) in finished.items():
            total.add(tally)
            if schema and schema != common:
                with atomic(self.store, self.shard_path(number), f"{self.path}/_partial") as stream:
                    write_typed(self.read_shard(number), common, stream, self.format)
                    self._note(number, Note(tally, common), stream.tell())
        self.summarise(shards, settings, total)
        # What killed runs left behind. A fresh file may belong to a run that is still going.
        for path, info in self.store.find(f"{self.path}/_partial", detail=True).items():
            if time.time() - info.get("mtime", time.time()) > _ABANDONED:
                self.store.rm_file(path)
        return total

    def summarise(self, shards: Sequence[Shard], settings: dict[str, Any], total: Tally | None) -> None:
        """Write the manifest. Without a `total` it says that the folder is not complete."""
        inputs = {
            part.file.url: {"size": part.file.size, "version": part.file.version} for s in shards for part in s.parts
        }
        manifest = {"format_version": FORMAT_VERSION, "complete": total is not None, "settings": settings}
        manifest |= {"format": self.format, "shards": len(shards), **(vars(total) if total else {}), "inputs": inputs}
        self.put(f"{self.path}/{MANIFEST}", manifest)

    def _listing(self) -> dict[str, int]:
        """Return the names in the folder, with their sizes."""
        self.store.invalidate_cache()
        if self.store.isfile(self.path):
            raise ZarError(f"{self.path} is a file. Give a folder, or a name that ends in .jsonl or .parquet.")
        listed = self.store.ls(self.path, detail=True) if self.store.exists(self.path) else []
        named = ((info["name"].rstrip("/"), info["size"]) for info in listed)
        return {name.rpartition("/")[2]: size for name, size in named if name != self.path}

    def _note(self, number: int, note: Note, size: int) -> None:
        encoded = note.schema and base64.b64encode(note.schema.serialize()).decode()
        self.put(f"{self.path}/_tallies/{number}.json", vars(note.tally) | {"schema": encoded, "bytes": size})

    def put(self, path: str, value: Any) -> None:
        """Write a JSON file, atomically."""
        with atomic(self.store, path, f"{self.path}/_partial") as stream:
            stream.write(json.dumps(value).encode())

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
import hashlib
import json
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

import pyarrow as pa
from fsspec import AbstractFileSystem

from zarengine.corpus.atomic import atomic, has_buckets, make_folder
from zarengine.corpus.columns import common_schema, fitting_schema
from zarengine.corpus.files import require_unchanged
from zarengine.corpus.manifests import MANIFEST, PLANS
from zarengine.corpus.typed_writer import write_typed
from zarengine.corpus.writers import write_batches
from zarengine.runtime.shards import Shard, files_of
from zarengine.runtime.stage import Tally
from zarengine.schema.errors import ZarError

FORMAT_VERSION = 1
_TALLY_NAME = re.compile(r".*/([0-9]+)\.json")
_ABANDONED = 24 * 3600  # seconds, after which a partial file cannot belong to a run that is still going


class Note(NamedTuple):
    """What is known of a finished shard."""

    tally: Tally
    schema: pa.Schema | None


def seal(value: dict[str, Any]) -> bytes:
    """Return a plan or a tally as JSON, with a digest by which damage shows."""
    return json.dumps(value | {"digest": _digest(value)}).encode()


@contextmanager
def unsealed(data: bytes, path: str, remedy: str) -> Iterator[dict[str, Any]]:
    """Yield what `seal` wrote. A wrong digest, or a field that the block misses, is reported as damage."""
    try:
        value = json.loads(data)
        if value.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise ZarError(f"{path} was written by a later release. Upgrade zarengine, or give another folder.")
        content = {name: field for name, field in value.items() if name != "digest"}
        if "digest" in value and value["digest"] != _digest(content):
            raise ValueError("its digest is wrong")
        yield value
    except (ValueError, TypeError, LookupError, AttributeError, pa.ArrowException) as error:
        raise ZarError(f"{path} is damaged ({error!s:.80}). {remedy}") from error


def _digest(value: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


@dataclass(frozen=True)
class OutputFolder:
    """A folder on any store."""

    store: AbstractFileSystem
    path: str
    format: str

    @property
    def scratch(self) -> str:
        """Where files lie until they are whole."""
        return f"{self.path}/_partial"

    def shard_path(self, number: int) -> str:
        """Return where a finished shard is."""
        return f"{self.path}/{self._shard_name(number)}"

    def claim(self) -> None:
        """Make the folder ours, unless it is someone else's."""
        names = self._sizes()
        if names.keys() - {"_partial"} and PLANS not in names:
            raise ZarError(f"{self.path} is not empty and zarengine did not write it. Give a new or empty folder.")
        make_folder(self.store, self.scratch)
        if not has_buckets(self.store):
            make_folder(self.store, f"{self.path}/{PLANS}")
            make_folder(self.store, f"{self.path}/_tallies")

    def has_shards_from(self, first: int) -> bool:
        """Say whether any shard with this number or a later one was ever finished."""
        self.store.invalidate_cache()
        return any(number >= first for number in self._tally_paths())

    def finished(self) -> dict[int, Note]:
        """Return the notes of the shards that are there, and are the ones that their notes describe."""
        sizes = self._sizes()
        paths = self._tally_paths()
        contents = self.store.cat_ranges(list(paths.values()), None, None, on_error="raise") if paths else []
        notes = {}
        for (number, path), data in zip(paths.items(), contents, strict=True):
            with unsealed(data, path, "Delete it and run again, which redoes its shard.") as stored:
                if sizes.get(self._shard_name(number)) == stored["bytes"]:
                    notes[number] = _note_from(stored)
        return notes

    def write_shard(self, number: int, batches: Iterable[pa.RecordBatch]) -> Tally:
        """Write one shard, atomically."""
        tally = Tally()
        with atomic(self.store, self.shard_path(number), self.scratch) as stream:
            schema = write_batches(tally.count(batches), stream, self.format)
            self._write_note(number, Note(tally, schema), stream)
        return tally

    def close(self, shards: Sequence[Shard], settings: dict[str, Any], finished: dict[int, Note]) -> Tally:
        """Give all shards one schema, so that the folder reads as one table, and mark it as complete."""
        self._unify(finished)
        total = Tally()
        for note in finished.values():
            total.add(note.tally)
        require_unchanged(files_of(shards))
        self.summarise(shards, settings, total)
        self._remove_abandoned()
        return total

    def summarise(self, shards: Sequence[Shard], settings: dict[str, Any], total: Tally | None) -> None:
        """Write the manifest. Without a `total` it says that the folder is not complete."""
        manifest = {
            "format_version": FORMAT_VERSION,
            "complete": total is not None,
            "settings": settings,
            "format": self.format,
            "shards": len(shards),
            **(vars(total) if total else {}),
            "inputs": {file.url: {"size": file.size, "version": file.version} for file in files_of(shards)},
        }
        self.put(f"{self.path}/{MANIFEST}", json.dumps(manifest).encode())

    def put(self, path: str, data: bytes) -> None:
        """Write a small file, atomically."""
        with atomic(self.store, path, self.scratch) as stream:
            stream.write(data)

    def _unify(self, finished: dict[int, Note]) -> None:
        """Rewrite the shards whose schema is not the one that holds them all."""
        schemas = {number: note.schema for number, note in finished.items() if note.schema}
        common = common_schema(dict.fromkeys(schemas.values()))
        odd = [number for number, schema in schemas.items() if schema != common]
        common = fitting_schema(common, (batch for number in odd for batch in self._read_shard(number)))
        for number, schema in schemas.items():
            if schema != common:
                with atomic(self.store, self.shard_path(number), self.scratch) as stream:
                    write_typed(self._read_shard(number), common, stream, self.format)
                    self._write_note(number, Note(finished[number].tally, common), stream)

    def _read_shard(self, number: int) -> Iterator[pa.RecordBatch]:
        from pyarrow.parquet import ParquetFile

        with self.store.open(self.shard_path(number), "rb") as stream:
            try:
                if self.format == "parquet":
                    yield from ParquetFile(stream).iter_batches(256)
                else:
                    yield from pa.ipc.open_file(stream).read_all().to_batches()
            except pa.ArrowInvalid as error:
                raise ZarError(f"{self.shard_path(number)} is damaged. Delete it and run again.") from error

    def _write_note(self, number: int, note: Note, shard: IO[bytes]) -> None:
        schema = base64.b64encode(note.schema.serialize()).decode() if note.schema else None
        stored = vars(note.tally) | {"schema": schema, "bytes": shard.tell()}
        self.put(f"{self.path}/_tallies/{number}.json", seal(stored))

    def _remove_abandoned(self) -> None:
        """Remove what killed runs left behind, as far as the store tells its age and allows it."""
        for path in self.store.find(self.scratch):
            with suppress(OSError, NotImplementedError):
                if time.time() - self.store.modified(path).timestamp() > _ABANDONED:
                    self.store.rm_file(path)

    def _shard_name(self, number: int) -> str:
        return f"part-{number:06}.{self.format}"

    def _tally_paths(self) -> dict[int, str]:
        matches = filter(None, map(_TALLY_NAME.fullmatch, self.store.find(f"{self.path}/_tallies")))
        return dict(sorted((int(match[1]), match[0]) for match in matches))

    def _sizes(self) -> dict[str, int]:
        """Return the size of each name in the folder, as it is now."""
        self.store.invalidate_cache()
        if self.store.isfile(self.path):
            raise ZarError(f"{self.path} is a file. Give a folder, or a name that ends in .jsonl or .parquet.")
        try:
            listed = self.store.ls(self.path, detail=True)
        except FileNotFoundError:
            return {}
        sizes = {info["name"].rstrip("/"): info["size"] for info in listed}
        return {path.rpartition("/")[2]: size for path, size in sizes.items() if path != self.path}


def _note_from(stored: dict[str, Any]) -> Note:
    tally = Tally(int(stored["records"]), Counter(stored["rejected"]), Counter(stored["counts"]), stored["first_error"])
    if stored["schema"] is None:
        return Note(tally, None)
    try:
        return Note(tally, pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored["schema"]))))
    except OSError as error:  # Arrow's word for metadata that it cannot verify
        raise ValueError(error) from error

"""From what users name (files, folders, globs, URLs, -) to files that can be opened."""

import io
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from glob import has_magic
from itertools import compress
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import unquote
from uuid import uuid4

from fsspec import AbstractFileSystem
from fsspec.compression import compr
from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem
from fsspec.implementations.memory import MemoryFileSystem
from fsspec.utils import infer_compression

from zarengine.corpus.damage import StoreStream
from zarengine.corpus.manifests import SHARD_NAME, require_finished
from zarengine.schema.errors import ZarError

STDIN = "-"
# What stores call a file's version, the surest first: S3 and HTTP; GCS and Azure; then times, local ones among them.
_VERSIONS = ("ETag", "etag", "Last-Modified", "Content-MD5", "Digest", "mtime", "last_modified", "modify")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_INTEGER_OR_NULL = re.compile(f"0|-?[1-9][0-9]{{0,17}}|{_HIVE_NULL}")


@dataclass(frozen=True)
class InputFile:
    """One file on some store, or standard input."""

    name: str
    """As the user would write it; ids and messages use this."""
    store: AbstractFileSystem | None = None
    path: str = ""
    size: int = 0
    version: str = ""
    """Changes when the file does."""
    partitions: dict[str, Any] = field(default_factory=dict)
    """The `key=value` folders between what the user named and the file."""
    audio: dict[str, str] = field(default_factory=dict)
    """For a transcript, where its recordings are: by their ids, and under "" for the one that shares its stem."""

    @property
    def suffix(self) -> str:
        """The ending that names the format, under any compression."""
        name = PurePosixPath(self.path.lower())
        return (name.with_suffix("") if self.compression else name).suffix

    @property
    def stem(self) -> str:
        """Its name without folders or endings."""
        return self.path.rpartition("/")[2].partition(".")[0]

    @property
    def is_private(self) -> bool:
        """Whether only this process can read it."""
        return self.store is None or isinstance(self.store, MemoryFileSystem)

    @property
    def is_pipe(self) -> bool:
        """Whether it can be read only once, and may pause."""
        return self.store is None

    @property
    def url(self) -> str:
        """What identifies the file, however it was named."""
        return self.store.unstrip_protocol(self.path) if self.store else STDIN

    @property
    def location(self) -> str:
        """What opens the file from any folder: its path, or its URL if it is on another store."""
        return self.path if isinstance(self.store, LocalFileSystem) else self.url

    @property
    def folder(self) -> str:
        """The location that paths inside the file start from, with its slash."""
        return "" if self.store is None else self.location[: self.location.rfind("/") + 1]

    @property
    def compression(self) -> str | None:
        """The compression that the file's name calls for."""
        return infer_compression(self.path.lower())

    def is_at(self, size: int, version: str) -> bool:
        """Say whether the file has the size and the version that an earlier run noted."""
        if size != self.size:
            return False
        # Release 0.1.0 noted an ETag in its quotes, and without one fsspec's digest of all that the store said.
        return version.strip('"') == self.version or bool(self.store and version == self.store.ukey(self.path))

    @contextmanager
    def raw(self) -> Iterator[IO[bytes]]:
        """Open the bytes as they are stored."""
        if self.store is None:
            yield sys.stdin.buffer
        else:
            with self.store.open(self.path, "rb") as stream:
                is_local = isinstance(self.store, LocalFileSystem)
                yield stream.f if is_local else io.BufferedReader(StoreStream(stream, self.name, self.size), 1 << 16)

    def decompress(self, raw: IO[bytes]) -> IO[bytes]:
        """Wrap the stored bytes in their decompressor."""
        return compr[self.compression](raw, mode="r")


def text_file(text: str) -> InputFile:
    """Return a file in memory that holds a text from the command line."""
    store, path, data = MemoryFileSystem(), f"/{uuid4().hex}.txt", text.encode(errors="surrogateescape")
    store.pipe_file(path, data)
    return InputFile("<text>", store, path, len(data), path)


def locate(location: str) -> tuple[AbstractFileSystem, str]:
    """Return the store and the path that a file name or URL stands for."""
    try:
        return url_to_fs(location)
    except (ImportError, ValueError) as error:
        raise ZarError(f"Cannot open {location}: {error}. Check the URL, or install its fsspec driver.") from error


def cache_folder() -> Path:
    """Return where results of slow work are kept for this user."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "zarengine")


def real_path(store: AbstractFileSystem, path: str) -> str:
    """Return a path without symbolic links."""
    return os.path.realpath(path) if isinstance(store, LocalFileSystem) else path


def find_files(
    locations: Iterable[str], suffixes: Collection[str] | None, any_named: bool = False
) -> tuple[list[InputFile], int]:
    """Return the files to read, in order and each once, and how many others their folders and globs hold.

    Files are read if they are not hidden and have one of the `suffixes`; None accepts any. With `any_named`, a file
    that is named by itself may have any ending.
    """
    files: dict[str, InputFile] = {}
    skipped = 0
    expected = f"{', '.join(suffixes or ())}, compressed or not"
    for location in locations:
        if location == STDIN:
            files[STDIN] = InputFile("<stdin>", version=uuid4().hex)
            continue
        store, path = locate(location)
        if store.isfile(path):
            found = [describe(store, location, store.info(path), {})]
            if suffixes and not any_named and found[0].suffix not in suffixes:
                raise ZarError(f"Cannot tell the format of {location}. Use --input-format, or the endings {expected}.")
        else:
            listed = list(_list(store, path, location))
            found = [file for file, hidden in listed if not hidden and (not suffixes or file.suffix in suffixes)]
            skipped += len(listed) - len(found)
            if not listed and not store.exists(path):
                raise ZarError(f"{location} does not exist. Check the path.")
            for folder in {file.path.rpartition("/")[0] for file in found if SHARD_NAME.search(file.path)}:
                require_finished(store, folder)
            if not found:
                raise ZarError(f"{location} holds nothing to read. Files must end in {expected}.")
        for file in found:
            files.setdefault(file.url, file)
    _type_partitions([file.partitions for file in files.values()])
    return list(files.values()), skipped


def _type_partitions(partitions: list[dict[str, Any]]) -> None:
    """Make a key's values integers if all of them are, as Hive's other readers do, but leave 007 as it is."""
    textual = {key for found in partitions for key, value in found.items() if not _INTEGER_OR_NULL.fullmatch(value)}
    for found in partitions:
        for key, value in found.items():
            found[key] = None if value == _HIVE_NULL else value if key in textual else int(value)


def _list(store: AbstractFileSystem, path: str, location: str) -> Iterator[tuple[InputFile, bool]]:
    """Yield the files of a folder or a glob, and whether each is hidden."""
    base, shown = PurePosixPath(path), location.rstrip("/")
    if store.isdir(path) or not has_magic(path):
        entries = store.find(path, detail=True)
    else:
        entries = {}
        for name, info in store.glob(path, detail=True).items():
            entries |= store.find(name, detail=True) if info["type"] == "directory" else {name: info}
        while has_magic(str(base)):
            base, shown = base.parent, shown.rpartition("/")[0]
    for name, info in sorted(entries.items()):
        parts = PurePosixPath(name).relative_to(base).parts
        partitions = {key: unquote(value) for key, is_pair, value in (p.partition("=") for p in parts[:-1]) if is_pair}
        hidden = any(part.startswith((".", "_")) for part in parts)
        yield describe(store, "/".join([shown, *parts] if shown else parts), info, partitions), hidden


def describe(store: AbstractFileSystem, name: str, info: dict[str, Any], partitions: dict[str, Any]) -> InputFile:
    """Return a file, from what its store says of it."""
    if info.get("islink") and os.path.exists(info["name"]):
        info = info | {"mtime": os.path.getmtime(info["name"]), "size": os.path.getsize(info["name"])}
    elif info.get("size") is None:  # as in a web server's listing
        info = store.info(info["name"])
    version = next((info[key] for key in _VERSIONS if info.get(key) is not None), "")
    return InputFile(name, store, info["name"], info["size"] or 0, str(version).strip('"'), partitions)


def require_unchanged(files: Sequence[InputFile]) -> None:
    """Refuse files that were changed or removed after they were found, since what was read of them may be cut short."""
    remote = [file for file in files if not isinstance(file.store, LocalFileSystem)]
    with ThreadPoolExecutor(16) as pool:
        verdicts = pool.map(_has_changed, files) if len(remote) > 1 else map(_has_changed, files)
        changed = next(compress(files, verdicts), None)
    if changed:
        raise ZarError(f"{changed.name} changed during the run, so rows may be missing. Run again on a steady copy.")


def _has_changed(file: InputFile) -> bool:
    if file.store is None or file.is_private:
        return False
    file.store.invalidate_cache(file.path)
    try:
        now = describe(file.store, file.name, file.store.info(file.path), {})
    except FileNotFoundError:
        return True
    # Some stores give a version in a listing and not for one file, or the other way round.
    return now.size != file.size or bool(now.version and file.version and now.version != file.version)

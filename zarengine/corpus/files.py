"""From what users name (files, folders, globs, URLs, -) to files that can be opened."""

import io
import os
import re
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from glob import has_magic
from itertools import compress
from pathlib import Path
from tempfile import TemporaryFile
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
_WEB = ("http://", "https://")
_SIGNED = re.compile(r"(?i)\?(?:.*&)?[\w-]*(?:sig|signature|token|credential|hmac)=.*")
_STREAMED = {"block_size": 0}
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_INTEGER_OR_NULL = re.compile(f"0|-?[1-9][0-9]{{0,17}}|{_HIVE_NULL}")


@dataclass(frozen=True)
class InputFile:
    """One file on some store, or a pipe, which has no store."""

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
    rttm: "InputFile | None" = None
    """The file that says who speaks when in its recording."""
    partners: tuple["InputFile", ...] = ()
    """Its recordings and its RTTM file, on which its results depend too."""
    root: str = ""
    """The location of the folder in which it was found, if the user named that and not the file."""
    has_ranges: bool = True
    """Whether its store can serve a part of it. Some web servers send only whole files."""

    @property
    def is_on_web(self) -> bool:
        """Whether its store is a web server."""
        return self.path.startswith(_WEB)

    @cached_property
    def _base(self) -> str:
        """Its name without folders, and without a URL's query."""
        return (self.path.partition("?")[0] if self.is_on_web else self.path).rpartition("/")[2]

    @cached_property
    def compression(self) -> str | None:
        """The compression that the file's name calls for."""
        return infer_compression(self._base.lower())

    @cached_property
    def _stem_and_suffix(self) -> tuple[str, str]:
        return os.path.splitext(self._base.rpartition(".")[0] if self.compression else self._base)

    @property
    def stem(self) -> str:
        """Its name without folders, and without the endings of its format and compression."""
        return self._stem_and_suffix[0]

    @property
    def suffix(self) -> str:
        """The ending that names the format, under any compression, in lower case."""
        return self._stem_and_suffix[1].lower()

    @property
    def is_private(self) -> bool:
        """Whether only this process can read it."""
        return self.store is None or isinstance(self.store, MemoryFileSystem)

    @property
    def is_pipe(self) -> bool:
        """Whether it can be read only once, and may pause."""
        return self.store is None

    @cached_property
    def url(self) -> str:
        """What identifies the file, however it was named or signed."""
        return _unsigned(self.store.unstrip_protocol(self.path)) if self.store else self.path or STDIN

    @property
    def location(self) -> str:
        """What opens the file from any folder: its path, or its URL if it is on another store."""
        return self.path if isinstance(self.store, LocalFileSystem) or self.is_on_web else self.url

    @property
    def folder(self) -> str:
        """The location that paths inside the file start from, with its slash."""
        if self.store is None:
            return ""
        location = self.location.partition("?")[0] if self.is_on_web else self.location
        return location[: location.rfind("/") + 1]

    @property
    def joint_version(self) -> str:
        """Changes when the file or any of its partners does."""
        return " ".join([self.version, *(f"{other.size}:{other.version}" for other in self.partners)])

    def is_at(self, size: int, version: str) -> bool:
        """Say whether the file has the size and the joint version that an earlier run noted."""
        if size != self.size:
            return False
        # Release 0.1.0 noted an ETag in its quotes, and without one fsspec's digest of all that the store said.
        is_same = version.replace('"', "") == self.joint_version.replace('"', "")
        return is_same or bool(self.store and version == self.store.ukey(self.path))

    @contextmanager
    def raw(self) -> Iterator[IO[bytes]]:
        """Open the bytes as they are stored. They can be sought in, unless they are a pipe's and not compressed."""
        with ExitStack() as stack:
            stream: IO[bytes]
            if self.store is None and not self.path:
                stream = sys.stdin.buffer
            elif self.store is None or isinstance(self.store, LocalFileSystem):
                stream = stack.enter_context(open(self.path, "rb"))
            else:
                remote = stack.enter_context(self.store.open(self.path, "rb", **{} if self.has_ranges else _STREAMED))
                stream = io.BufferedReader(StoreStream(remote, self.name, self.size), 1 << 16)
            if not self.has_ranges or (self.is_pipe and self.compression):
                copy = stack.enter_context(TemporaryFile())
                shutil.copyfileobj(stream, copy)
                copy.seek(0)
                stream = copy
            yield stream

    def decompress(self, raw: IO[bytes]) -> IO[bytes]:
        """Wrap the stored bytes in their decompressor."""
        return compr[self.compression](raw, mode="r")


def text_file(text: str) -> InputFile:
    """Return a file in memory that holds a text from the command line."""
    store = MemoryFileSystem()
    path = f"/{uuid4().hex}.txt"
    data = text.encode(errors="surrogateescape")
    store.pipe_file(path, data)
    return InputFile("<text>", store, path, len(data), path)


def locate(location: str) -> tuple[AbstractFileSystem, str]:
    """Return the store and the path that a file name or URL stands for."""
    try:
        # A signature covers the URL exactly as it is written.
        return url_to_fs(location, encoded=True) if _unsigned(location) != location else url_to_fs(location)
    except (ImportError, ValueError) as error:
        raise ZarError(f"Cannot open {location}: {error}. Check the URL, or install its fsspec driver.") from error


def _unsigned(location: str) -> str:
    """Return a URL without a query that signs it, which is a secret and differs every time."""
    return _SIGNED.sub("", location) if location.startswith(_WEB) else location


def file_info(store: AbstractFileSystem, path: str) -> dict[str, Any] | None:
    """Return what a store says of a file, or None if there is none. Unlike fsspec's `isfile`, this hides no outage."""
    try:
        info = store.info(path)
    except (FileNotFoundError, NotADirectoryError) as error:
        # fsspec gives any failure of a web server as a missing file.
        cause = error.__cause__ if path.startswith(_WEB) else None
        if cause is None or getattr(cause, "status", None) in (404, 410):
            return None
        said = f"it answered {cause.status}" if hasattr(cause, "status") else type(cause).__name__
        raise ZarError(f"The server of {_unsigned(path)} failed ({said}). Check the URL, or run again.") from error
    return None if info["type"] == "directory" else info


def cache_folder() -> Path:
    """Return where results of slow work are kept for this user."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "zarengine")


def real_path(store: AbstractFileSystem, path: str) -> str:
    """Return a path without symbolic links."""
    return os.path.realpath(path) if isinstance(store, LocalFileSystem) else path


def find_files(
    locations: Iterable[str], suffixes: Collection[str] | None, any_named: bool = False
) -> tuple[list[InputFile], dict[str, str]]:
    """Return the files to read, in order and each once, and by name why others in their folders and globs are not.

    Files are read if they are not hidden and have one of the `suffixes`; None accepts any. With `any_named`, a file
    that is named by itself may have any ending. So may a pipe.
    """
    files: dict[str, InputFile] = {}
    skipped = {}
    expected = f"{', '.join(suffixes or ())}, compressed or not"
    for location in locations:
        named = _named_file(location)
        if named and suffixes and not any_named and not named.is_pipe and named.suffix not in suffixes:
            raise ZarError(f"Cannot tell the format of {named.name}. Use --input-format, or the endings {expected}.")
        if named:
            files.setdefault(named.url, named)
            continue
        store, path = locate(location)
        listed = list(_list(store, path, location))
        if not listed and not store.exists(path):
            raise ZarError(f"{_unsigned(location)} does not exist. Check the path.")
        found = []
        for file, reason in listed:
            if reason or (suffixes and file.suffix not in suffixes):
                skipped[file.name] = reason or "other formats"
            else:
                found.append(file)
                files.setdefault(file.url, file)
        for folder in {file.path.rpartition("/")[0] for file in found if SHARD_NAME.search(file.path)}:
            require_finished(store, folder)
        if not found:
            raise ZarError(f"{location} holds nothing to read. Files must end in {expected}.")
    _type_partitions([file.partitions for file in files.values()])
    return list(files.values()), skipped


def _named_file(location: str) -> InputFile | None:
    """Return the one file or pipe that a location names, and None for a folder, a glob or nothing."""
    if location in (STDIN, "/dev/stdin"):
        return InputFile("<stdin>", version=uuid4().hex)
    store, path = locate(location)
    # What a shell gives for <(…) is a number under /dev/fd, which only this process knows.
    if isinstance(store, LocalFileSystem) and (Path(path).is_fifo() or path.startswith("/dev/fd/")):
        return InputFile(location, path=path, version=uuid4().hex)
    if path.startswith(_WEB):
        info = file_info(store, path)
        return _probed(describe(store, _unsigned(location), info, {})) if info else None
    return describe(store, location, store.info(path), {}) if store.isfile(path) else None


def _probed(file: InputFile) -> InputFile:
    """Return a file on the web with its `has_ranges`, which only asking for one byte can tell."""
    assert file.store is not None
    if file.size < 2:
        return replace(file, has_ranges=False)
    with file.store.open(file.path, "rb", size=file.size, headers={"Range": "bytes=1-1"}, **_STREAMED) as stream:
        return replace(file, has_ranges=len(stream.read(2) + stream.read(1)) == 1)


def _type_partitions(partitions: list[dict[str, Any]]) -> None:
    """Make a key's values integers if all of them are, as Hive's other readers do, but leave 007 as it is."""
    textual = {key for found in partitions for key, value in found.items() if not _INTEGER_OR_NULL.fullmatch(value)}
    for found in partitions:
        for key, value in found.items():
            found[key] = None if value == _HIVE_NULL else value if key in textual else int(value)


def _list(store: AbstractFileSystem, path: str, location: str) -> Iterator[tuple[InputFile, str | None]]:
    """Yield the files of a folder or a glob, each with the reason not to read it, if there is one."""
    base = path.rstrip("/")
    shown = location.rstrip("/")
    if store.isdir(path) or not has_magic(path):
        entries = _find(store, path)
    else:
        entries = {}
        for name, info in store.glob(path, detail=True).items():
            is_folder = info["type"] == "directory" or (info.get("islink") and store.isdir(name))
            entries |= _find(store, name) if is_folder else {name: info}
        while has_magic(base):
            base = base.rpartition("/")[0]
            shown = shown.rpartition("/")[0]
    root = f"{base if isinstance(store, LocalFileSystem) else store.unstrip_protocol(base)}/"
    for name, info in sorted(entries.items()):
        parts = name.removeprefix(base).strip("/").split("/")
        pairs = (part.partition("=") for part in parts[:-1])
        partitions = {key: unquote(value) for key, is_pair, value in pairs if is_pair}
        file = replace(describe(store, "/".join([shown, *parts] if shown else parts), info, partitions), root=root)
        if _is_hidden(name, base):
            yield file, "hidden"
        elif isinstance(store, LocalFileSystem) and info["type"] != "file" and _is_special(name):
            yield file, "pipes and devices, which are read only if named"
        else:
            yield _probed(file) if file.is_on_web else file, None


def _is_special(path: str) -> bool:
    """Say whether a local path is no regular file. A link that leads nowhere is left to fail when it is opened."""
    return os.path.exists(path) and not os.path.isfile(path)


def _find(store: AbstractFileSystem, path: str) -> dict[str, dict[str, Any]]:
    """Return all files under a folder. Local links to folders are followed, to the files that nothing else led to."""
    entries = store.find(path, detail=True)
    links = _folder_links(entries) if isinstance(store, LocalFileSystem) else []
    reached = {os.path.realpath(name) for name in entries if not _is_hidden(name, path)} if links else set()
    for link in links:  # which grows
        target = os.path.realpath(link)
        if _is_hidden(link, path):
            continue
        del entries[link]
        if not Path(link).parent.resolve().is_relative_to(target) and f"{target}/" not in reached:
            found = store.find(link, detail=True)
            links += _folder_links(found)
            new = {
                name: info
                for name, info in found.items()
                if os.path.isdir(name) or os.path.realpath(name) not in reached
            }
            entries |= new
            reached |= {f"{target}/", *(os.path.realpath(name) for name in new if not _is_hidden(name, path))}
    return entries


def _folder_links(entries: dict[str, dict[str, Any]]) -> list[str]:
    return sorted(name for name, info in entries.items() if info.get("islink") and os.path.isdir(name))


def _is_hidden(path: str, base: str) -> bool:
    """Say whether a path has a part, below a base, that starts with a dot or an underscore."""
    return any(part.startswith((".", "_")) for part in path.removeprefix(base).split("/"))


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
    files = [*files, *(partner for file in files for partner in file.partners)]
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

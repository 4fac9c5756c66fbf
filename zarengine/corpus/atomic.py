"""Files and folders that appear whole or not at all: write a draft, sync it to the disk, and rename it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO
from uuid import uuid4

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from zarengine.corpus.files import locate, real_path
from zarengine.schema.errors import ZarError


@contextmanager
def replacing(target: Path, scratch: str | None = None) -> Iterator[Path]:
    """Yield the path at which to write a local file or folder, which becomes the `target` if the block ends well.

    Until then it is hidden beside the target, or lies in `scratch`. A file keeps the permissions of the one before it.
    """
    draft = Path(_draft_path(target.absolute().as_posix(), scratch))
    try:
        if target.is_file():
            draft.touch(0o600)  # the target may be private
        yield draft
        for path in [*draft.rglob("*"), draft] if draft.is_dir() else [draft]:
            _sync(path)
        if target.is_file():
            _copy_permissions(target, draft)
        draft.replace(target)
        _sync(target.parent)
    except BaseException:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            draft.unlink()
        raise


@contextmanager
def atomic(store: AbstractFileSystem, path: str, scratch: str | None = None) -> Iterator[IO[bytes]]:
    """Open a file, on any store, that takes its name only if the block ends well."""
    if isinstance(store, LocalFileSystem):
        with replacing(Path(path), scratch) as local_draft, local_draft.open("wb") as stream:
            yield stream
        return
    draft = _draft_path(path, scratch)
    try:
        with store.open(draft, "wb") as stream:
            yield stream
        store.cp_file(draft, path)  # mv would take brackets in a name for a glob
    finally:
        with suppress(Exception):
            store.rm_file(draft)


def whole_file(location: str) -> AbstractContextManager[IO[bytes]]:
    """Open the one file that a user named, as `atomic` does."""
    store, path = locate(location)
    if store.isdir(path):
        raise ZarError(f"{location} is a folder. Give another name.")
    if is_special(store, path):
        return open(path, "wb")  # a rename would take it away
    make_folder(store, path.rpartition("/")[0] or "/")
    return atomic(store, real_path(store, path))


def is_special(store: AbstractFileSystem, path: str) -> bool:
    """Say whether a path is that of a named pipe or a device, such as /dev/null."""
    return isinstance(store, LocalFileSystem) and (Path(path).is_fifo() or Path(path).is_char_device())


def has_buckets(store: AbstractFileSystem) -> bool:
    """Say whether a store is one of objects, such as S3, GCS or Azure, whose drivers split a bucket off each path."""
    return hasattr(store, "split_path")


def make_folder(store: AbstractFileSystem, path: str) -> None:
    """Make a folder and its parents. An object store needs none, and its bucket must exist: we never create one."""
    if not has_buckets(store):
        store.makedirs(path, exist_ok=True)
        return
    probe = _draft_path(f"{path}/probe", None)  # since a user may be allowed to write to a bucket and not to see it
    try:
        store.pipe_file(probe, b"")
    except FileNotFoundError as error:
        raise ZarError(f"There is no bucket {store.split_path(path)[0]}. Check its name, or create it.") from error
    with suppress(OSError):
        store.rm_file(probe)


def _draft_path(path: str, scratch: str | None) -> str:
    folder, _, name = path.rpartition("/")
    draft = f"{name[:50]}.{uuid4().hex[:12]}.partial"  # short enough for a file system, whatever the name
    return f"{scratch}/{draft}" if scratch else f"{folder}/.{draft}"


def _sync(path: Path) -> None:
    """Wait until a file's bytes, or a folder's names, are on the disk."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError:
        if not path.is_dir():  # not every file system lets a folder be synced
            raise


def _copy_permissions(source: Path, copy: Path) -> None:
    """Copy the group, the owner and the mode, as far as this user and the file system may."""
    status = source.stat()
    with suppress(OSError):
        os.chown(copy, -1, status.st_gid)
        os.chown(copy, status.st_uid, -1)
    with suppress(OSError):
        shutil.copymode(source, copy)

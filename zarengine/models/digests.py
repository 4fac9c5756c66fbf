"""Digests that show whether a folder's files are still those that were written.

They guard against accidents: a copy that was cut short, a full disk, a file of another model. XXH3 reads gigabytes a
second, so checking them does not delay the first answer. They are no defence against someone who changes both.
"""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import xxhash

DIGESTS = "digests.json"
_ALGORITHM = "xxh3_64"


def new_digest() -> Any:
    """Return an empty digest, with the methods of those in hashlib."""
    return xxhash.xxh3_64()


def _file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, new_digest).hexdigest()


def write_digests(folder: Path, names: Iterable[str]) -> None:
    """Record the digests of those of some files that a folder has."""
    digests = {name: _file_digest(folder / name) for name in names if (folder / name).is_file()}
    (folder / DIGESTS).write_text(json.dumps({_ALGORITHM: digests}, indent=1) + "\n", "utf-8")


def check_digests(folder: Path) -> bool:
    """Say whether a folder has digests, which one from release 0.1 has not. Raise ValueError if a file differs."""
    if not (folder / DIGESTS).exists():
        return False
    try:
        digests = dict(json.loads((folder / DIGESTS).read_text("utf-8-sig"))[_ALGORITHM])
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{DIGESTS} cannot be read") from error
    for name, digest in digests.items():
        if _file_digest(folder / name) != digest:
            raise ValueError(f"{name} is not the file that {DIGESTS} records")
    return True

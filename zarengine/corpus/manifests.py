"""The manifest of an output folder, by which readers know that the folder is finished and has all its shards."""

import json
import re
from typing import Any

from fsspec import AbstractFileSystem

from zarengine.schema.errors import ZarError

MANIFEST = "_manifest.json"
PLANS = "_plans"
"""The subfolder that marks an output folder as ours."""
SHARD_NAME = re.compile(r"part-[0-9]{6,}\.(?:parquet|jsonl|arrow)")
_RUN_AGAIN = "Run the command that wrote it again"


def read_manifest(store: AbstractFileSystem, folder: str) -> dict[str, Any] | None:
    """Return a folder's manifest, or None if it has none of ours."""
    path = f"{folder}/{MANIFEST}"
    try:
        manifest = json.loads(store.cat_file(path))
        if int(manifest["shards"]) >= 0 and "complete" in manifest and isinstance(manifest["settings"], dict):
            return manifest
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, TypeError, KeyError):
        pass
    if store.exists(f"{folder}/{PLANS}"):
        raise ZarError(f"{path} is damaged. {_RUN_AGAIN}.")
    return None


def is_unfinished(store: AbstractFileSystem, folder: str) -> bool:
    """Say whether a folder is one that a run began and did not finish."""
    manifest = read_manifest(store, folder)
    return not manifest["complete"] if manifest else store.exists(f"{folder}/{PLANS}")


def require_finished(store: AbstractFileSystem, folder: str) -> None:
    """Refuse an output folder that a run did not finish, or that has lost a shard since. Any other folder passes."""
    if is_unfinished(store, folder):
        raise ZarError(f"zarengine did not finish {folder}. {_RUN_AGAIN}, which resumes it.")
    manifest = read_manifest(store, folder)
    if manifest:
        # By its stem alone, since users compress shards.
        present = {path.rpartition("/")[2].partition(".")[0] for path in store.ls(folder, detail=False)}
        for number in range(int(manifest["shards"])):
            if f"part-{number:06}" not in present:
                raise ZarError(f"{folder} has lost its shard part-{number:06}. {_RUN_AGAIN}, which redoes it.")

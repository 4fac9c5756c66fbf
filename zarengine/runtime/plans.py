"""An output folder's record of its settings and shards, which keeps a rerun from mixing old and new results."""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from uuid import uuid4

from fsspec.implementations.local import LocalFileSystem

from zarengine.corpus.files import InputFile
from zarengine.corpus.manifests import PLANS
from zarengine.corpus.reader import Part, ReadOptions
from zarengine.runtime.output_folder import FORMAT_VERSION, OutputFolder, seal, unsealed
from zarengine.runtime.shards import Shard, files_of, plan_shards
from zarengine.schema.errors import ZarError

_FREE = {"backend", "bundled_model", "bundled_detector"}
"""Settings that say how the answers are computed and not what they are, so that a rerun may change them."""
_FIRST_BUNDLED = {
    "2b5422a34c0837066189696f486a190ca31b115dd913c9ae24cd9da385f52438": "bundled_model",
    "b843833894f9b23a017d41005344705ccf011e70f3d0a749e824323233a38421": "bundled_model",
    "59e693e9e360dfa93a4873bff990db979a117438b0ea317cc92b701685a421e1": "bundled_detector",
}
"""The fingerprints of release 0.1.0's models, each with the setting that says whether its successor is in use."""
_ANOTHER_FOLDER = "Put it back from a copy, or give another folder."


def plan_folder(
    folder: OutputFolder, files: Sequence[InputFile], options: ReadOptions, settings: dict[str, Any]
) -> list[Shard]:
    """Return all shards: those planned before, and new ones for added files."""
    settings = json.loads(json.dumps(settings | {"reading": options.settings(), "format": folder.format}))
    folder.claim()
    by_url = {file.url: file for file in files}
    shards: list[Shard] = []
    generation = 0
    is_upgrade = False
    while True:
        path = f"{folder.path}/{PLANS}/{generation}.json"
        # Another run's plan appears before its shards, so these are looked for in the other order.
        has_later_shards = folder.has_shards_from(len(shards))
        if not folder.store.exists(path):
            if has_later_shards:
                raise ZarError(f"{path} is missing, so the folder's shards cannot be trusted. {_ANOTHER_FOLDER}")
            planned = {file.url for file in files_of(shards)}
            added = [file for file in files if file.url not in planned]
            if not added:
                break
            described = [[_describe(part) for part in shard.parts] for shard in plan_shards(added, options)]
            plan = {"format_version": FORMAT_VERSION, "settings": settings, "shards": described}
            with suppress(FileExistsError):  # another run was quicker, and its plan holds
                _create(folder, path, seal(plan))
        with unsealed(folder.store.cat_file(path), path, _ANOTHER_FOLDER) as plan:
            is_upgrade |= _compare_settings(folder, plan["settings"], settings)
            for parts in plan["shards"]:
                shards.append(Shard(len(shards), [_revive(folder, by_url, **part) for part in parts]))
        generation += 1
    if is_upgrade:
        remedy = "For the present models' answers throughout, give another folder."
        print(f"The folder was begun with earlier bundled models, and their answers stay. {remedy}", file=sys.stderr)
    return shards


def _create(folder: OutputFolder, path: str, data: bytes) -> None:
    """Write a file whole, or raise FileExistsError if it exists."""
    if not isinstance(folder.store, LocalFileSystem):
        folder.store.pipe_file(path, data, mode="create")
        return
    draft = f"{folder.scratch}/plan.{uuid4().hex}"
    folder.put(draft, data)
    try:
        os.link(draft, path)
    except FileExistsError:
        raise
    except OSError:  # a file system with no hard links
        folder.put(path, data)
    finally:
        os.unlink(draft)


def _compare_settings(folder: OutputFolder, stored: dict[str, Any], settings: dict[str, Any]) -> bool:
    """Refuse settings that are not the folder's. Return whether an upgrade has replaced a bundled model since."""
    before = _flatten(stored)
    now = _flatten(settings)
    changed = [name for name in before | now if name not in _FREE and before.get(name) != now.get(name)]
    for name in changed:
        is_successor = name in now and now.get(_FIRST_BUNDLED.get(str(before.get(name)), ""))
        if not is_successor:
            change = f"another {name} ({before.get(name)!s:.40}, not {now.get(name)!s:.40})"
            raise ZarError(f"{folder.path} was written with {change}. Use the same again, or give another folder.")
    return bool(changed)


def _flatten(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return nested settings under dotted names."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        flat |= _flatten(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


def _describe(part: Part) -> dict[str, Any]:
    """Return a part as a plan holds it."""
    return {
        "named": {"name": part.file.name, "partitions": part.file.partitions},
        "url": part.file.url,
        "version": [part.file.size, part.file.joint_version],
        "size": part.size,
        "first": part.first,
        "end": part.end,
        "offset": part.offset,
    }


def _revive(
    folder: OutputFolder, files: dict[str, InputFile], url: str, version: list[Any], named: dict[str, Any], **place: Any
) -> Part:
    """Return the part that `_describe` described, if its file is still an input, and unchanged."""
    if url not in files:
        raise ZarError(f"{folder.path} holds results for {url}, which is no input now. Name it, or another folder.")
    file = files[url]
    if not file.is_at(*version):
        raise ZarError(f"{file.name} has changed since {folder.path} was written. Give another folder.")
    # Ids and partitions stay as they were, however the file is named now.
    return Part(replace(file, **named), **place)

"""An output folder's record of its settings and shards, which keeps a rerun from mixing old and new results."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from fsspec.implementations.local import LocalFileSystem

from zarengine.corpus.files import InputFile
from zarengine.corpus.reader import Part, ReadOptions
from zarengine.runtime.output_folder import FORMAT_VERSION, OutputFolder
from zarengine.runtime.shards import Shard, plan_shards
from zarengine.schema.errors import ZarError


def plan_folder(
    folder: OutputFolder, files: Sequence[InputFile], options: ReadOptions, settings: dict[str, Any]
) -> list[Shard]:
    """Return all shards: those planned before, and new ones for added files."""
    settings = json.loads(json.dumps(settings | {"reading": asdict(options), "format": folder.format}))
    folder.claim()
    by_url, shards, generation = {file.url: file for file in files}, list[Shard](), 0
    while True:
        path = f"{folder.path}/_plans/{generation}.json"
        if not folder.store.exists(path):
            planned = {part.file.url for shard in shards for part in shard.parts}
            if not (added := [file for file in files if file.url not in planned]):
                return shards
            described = [[_describe(part) for part in shard.parts] for shard in plan_shards(added, options)]
            with suppress(FileExistsError):  # another run was quicker, and its plan holds
                _create(folder, path, {"format_version": FORMAT_VERSION, "settings": settings, "shards": described})
        stored = json.loads(folder.store.cat_file(path))
        _check(folder, stored, settings)
        for parts in stored["shards"]:
            shards.append(Shard(len(shards), [_revive(folder, by_url, **part) for part in parts]))
        generation += 1


def _create(folder: OutputFolder, path: str, value: Any) -> None:
    """Write a file whole, if it does not exist."""
    if not isinstance(folder.store, LocalFileSystem):
        folder.store.pipe_file(path, json.dumps(value).encode(), mode="create")
        return
    folder.put(draft := f"{folder.path}/_partial/plan.{os.urandom(6).hex()}", value)
    try:
        os.link(draft, path)
    except FileExistsError:
        raise
    except OSError:  # a file system with no hard links
        folder.put(path, value)
    finally:
        os.unlink(draft)


def _check(folder: OutputFolder, stored: dict[str, Any], settings: dict[str, Any]) -> None:
    if stored["format_version"] != FORMAT_VERSION:
        raise ZarError(f"{folder.path} was written by a later release. Upgrade zarengine, or give another folder.")
    before, now = (_flatten(found) for found in (stored["settings"], settings))
    for name in before | now:
        if before.get(name) != now.get(name):
            change = f"another {name} ({str(before.get(name))[:40]}, not {str(now.get(name))[:40]})"
            raise ZarError(f"{folder.path} was written with {change}. Use the same again, or give another folder.")


def _revive(
    folder: OutputFolder, files: dict[str, InputFile], url: str, version: list[Any], named: dict[str, Any], **place: Any
) -> Part:
    if (file := files.get(url)) is None:
        raise ZarError(f"{folder.path} holds results for {url}, which is no input now. Name it, or another folder.")
    if version != [file.size, file.version]:
        raise ZarError(f"{file.name} has changed since {folder.path} was written. Give another folder.")
    # Ids and partitions stay as they were, however the file is named now.
    return Part(replace(file, **named), **place)


def _describe(part: Part) -> dict[str, Any]:
    place = {"size": part.size, "first": part.first, "end": part.end, "offset": part.offset}
    named = {"name": part.file.name, "partitions": part.file.partitions}
    return {"named": named, "url": part.file.url, "version": [part.file.size, part.file.version], **place}


def _flatten(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        flat |= _flatten(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat

"""A finished local folder of Arrow shards, mapped into memory."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa
from fsspec.implementations.local import LocalFileSystem

from zarengine.corpus.manifests import read_manifest, require_finished
from zarengine.runtime.stage import SETTINGS
from zarengine.schema.errors import ZarError


def stage_of(folder: str | Path) -> str | None:
    """Return the name of the stage that wrote a folder."""
    manifest = read_manifest(LocalFileSystem(), str(folder))
    return manifest["settings"].get("stage") if manifest else None


class MappedFolder:
    """The batches of all shards, and the settings that each shard records."""

    def __init__(self, folder: str | Path, stage: str, format_version: int) -> None:
        self.folder = folder
        command = f"`zarengine {stage}`"
        require_finished(LocalFileSystem(), str(folder))
        batches: list[pa.RecordBatch] = []
        described = set()
        for path in sorted(Path(folder).glob("part-*.arrow")):
            try:
                reader = pa.ipc.open_file(pa.memory_map(str(path)))
                described.add(reader.schema.metadata[SETTINGS])
                batches += map(reader.get_batch, range(reader.num_record_batches))
            except (pa.ArrowException, TypeError, KeyError) as error:
                raise ZarError(f"{path} is not a whole shard. Delete it and run {command} again.") from error
        if len(described) > 1:
            raise ZarError(f"The shards in {folder} were written with different settings. Keep runs apart.")
        self.settings: dict[str, Any] = json.loads(described.pop()) if described else {}
        if self.settings.get("stage") != stage:
            raise ZarError(f"{folder} holds no shards of {command}. Give a local folder that it wrote.")
        if self.settings["format_version"] != format_version:
            raise ZarError(f"{folder} was written by a later release. Upgrade zarengine.")
        self.batches: list[pa.RecordBatch] = batches or [pa.RecordBatch.from_pylist([], reader.schema)]

    def require_tokenizer(self, fingerprint: str, encoder: str) -> None:
        """Refuse an encoder whose tokenizer is not the one that made the shards."""
        if fingerprint != self.settings["tokenizer"]:
            raise ZarError(
                f"{self.folder} was made with the tokenizer of {self.settings['encoder']}, and its token ids mean "
                f"something else to {encoder}. Run `zarengine {self.settings['stage']}` with --encoder {encoder}."
            )

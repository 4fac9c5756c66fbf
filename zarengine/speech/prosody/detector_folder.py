"""The prosody detector's folder: a graph with its weights inside, its settings and its card. It needs no torch."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from zarengine.models.folder import GRAPH, damaged, find_model
from zarengine.schema.errors import ZarError

FORMAT_VERSION = 1
SETTINGS = "detector.json"
WIDTH = 192
"""The frames that it sees around a word."""


@dataclass(frozen=True)
class DetectorSettings:
    """The content of `detector.json`."""

    tags: list[str] = field(default_factory=list)
    """The parts of speech that it takes, if any."""
    format_version: int = FORMAT_VERSION

    def save(self, folder: Path) -> None:
        """Write the file."""
        (folder / SETTINGS).write_text(json.dumps(asdict(self), ensure_ascii=False) + "\n", "utf-8")


@dataclass(frozen=True)
class DetectorFolder:
    """A detector's folder, read."""

    path: Path
    settings: DetectorSettings
    graph: bytes

    def fingerprint(self) -> str:
        """Return a digest of all that decides its answers."""
        return hashlib.sha256(repr(self.settings).encode() + self.graph).hexdigest()


def open_detector(name: str | Path | None) -> DetectorFolder:
    """Read a detector, by default the bundled one."""
    path = find_model(name or "prosody", SETTINGS)
    try:
        fields = json.loads((path / SETTINGS).read_text("utf-8"))
        if (version := fields["format_version"]) != FORMAT_VERSION:
            raise ZarError(f"{name} has format {version} and this release reads {FORMAT_VERSION}. Upgrade zarengine.")
        return DetectorFolder(path, DetectorSettings(**fields), (path / GRAPH).read_bytes())
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise damaged(path, error) from error

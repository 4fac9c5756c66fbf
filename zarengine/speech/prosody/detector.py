"""The prosody detector, which gives words the accents and boundaries that they lack, and its folder.

The folder holds a graph with its weights inside, its settings and its card. Running it needs no torch.
"""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from zarengine.models.digests import check_digests
from zarengine.models.folder import GRAPH, damaged, find_model
from zarengine.models.onnx_network import OnnxNetwork
from zarengine.schema.errors import ZarError, require_extra
from zarengine.schema.speech import NO, UNKNOWN, YES, Speech

FORMAT_VERSION = 1
SETTINGS = "detector.json"
_WORDS = 128  # in one call of the network


@dataclass(frozen=True)
class DetectorSettings:
    """The content of `detector.json`."""

    tags: list[str] = field(default_factory=list)
    """The parts of speech that the detector takes, if any."""
    format_version: int = FORMAT_VERSION
    boundaries_at_pauses: bool = field(default=False, repr=False)
    """Whether a phrase ends exactly where its speaker pauses, whatever the network says."""

    def save(self, folder: Path) -> None:
        """Write `detector.json` into a folder."""
        (folder / SETTINGS).write_text(json.dumps(asdict(self), ensure_ascii=False) + "\n", "utf-8")


@dataclass(frozen=True)
class DetectorFolder:
    """A detector's folder, read."""

    path: Path
    settings: DetectorSettings
    graph: bytes

    def fingerprint(self) -> str:
        """Return a digest of the network and its tags, by which an output folder knows its detector."""
        return hashlib.sha256(repr(self.settings).encode() + self.graph).hexdigest()


def open_detector(name: str | Path | None) -> DetectorFolder:
    """Read a detector's folder, by default the bundled one."""
    path = find_model(name or "prosody", SETTINGS)
    try:
        fields = json.loads((path / SETTINGS).read_text("utf-8"))
        version = fields["format_version"]
        if version != FORMAT_VERSION:
            raise ZarError(f"{name} has format {version} and this release reads {FORMAT_VERSION}. Upgrade zarengine.")
        check_digests(path)
        return DetectorFolder(path, DetectorSettings(**fields), (path / GRAPH).read_bytes())
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise damaged(path, error) from error


class Detector:
    """A detector, ready to run. Threads may call it at the same time."""

    def __init__(self, folder: DetectorFolder) -> None:
        self.folder = folder
        self._network = OnnxNetwork(folder.graph, {}, 1, folder.path)

    def __call__(self, speech: Speech) -> Speech:
        """Return the record with labels for all words that have times and sound. Given labels are kept."""
        lacks_labels = (speech.labels[speech.timed] == UNKNOWN).any()
        if not (speech.audio and speech.are_words and lacks_labels):
            return speech
        require_extra("speech", "Reading audio")
        from zarengine.speech.prosody.heard_words import HeardWords

        words = HeardWords(speech)
        tags = words.tags(speech, self.folder.settings.tags)
        parts = [slice(first, first + _WORDS) for first in range(0, len(tags), _WORDS)]
        odds = np.concatenate([self._network.run([*words.inputs(part), tags[part]]) for part in parts])
        has_accent, ends_phrase = odds.T > 0
        if self.folder.settings.boundaries_at_pauses:
            ends_phrase = words.precede_pauses(speech)
        heard = np.where(np.column_stack([has_accent, ends_phrase]), YES, NO)
        heard[~words.audible] = UNKNOWN
        given = speech.labels[words.numbers]
        labels = speech.labels.copy()
        labels[words.numbers] = np.where(given == UNKNOWN, heard, given)
        pitch = np.zeros((len(labels), words.pitch.shape[1]), np.int16)
        pitch[words.numbers] = words.pitch
        return replace(speech, labels=labels, pitch=pitch)

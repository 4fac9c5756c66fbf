"""The model folder: what `zarengine train` writes and `--model` reads. It holds no pickle and needs no torch."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from zarengine.models.digests import DIGESTS, check_digests
from zarengine.models.families import FAMILIES, Family
from zarengine.models.packing import expand
from zarengine.schema.errors import ZarError, check_threshold
from zarengine.schema.relations import REFERENTS
from zarengine.text.subwords import Splitter, Vocabulary

FORMAT_VERSION = 1
CONFIG = "zarengine.json"
WEIGHTS = "weights.safetensors"
GRAPH = "graph.onnx"
TOKENIZER = "tokenizer.json"
CARD = "README.md"
DIGESTED = (WEIGHTS, GRAPH, TOKENIZER)
"""The files that have digests. The settings and the card are text that a user may edit."""
SCALE = ":scale"
"""The scales of an int8 matrix's rows are stored under its name plus this."""
COLUMNS = ":columns"
"""The scales of an int8 matrix's columns, if it has any, are stored under its name plus this."""
SCORER_TABLES = ("kernel.table", "kernel.weights", "kernel.bias", "scorer.prosody")
_SAMPLED_WEIGHTS = 256  # of each tensor, when a model is opened
_BUNDLED = Path(__file__).parent.parent / "pretrained"


@dataclass(frozen=True)
class HeadShape:
    """The widths of the word states, the pair network and each relation's dot product."""

    width: int = 256
    hidden: int = 192
    dot: int = 64
    selection: bool = False
    """Whether the model has PZERO's selection head too."""
    memory: int = 0
    """How many entities from before a window the Japanese model keeps as candidates."""


@dataclass(frozen=True)
class Config:
    """The content of `zarengine.json`."""

    language: str
    encoder: dict[str, Any]
    head: HeadShape
    vocabulary: Vocabulary
    window: int
    context: int
    calibration: list[list[list[float]]]
    """See zarengine.models.calibration."""
    thresholds: list[float]
    """The least score of an answer, per relation."""
    dev_f1: dict[str, float] = field(default_factory=dict)
    graph_tensors: tuple[str, ...] = ()
    referents: tuple[str, ...] = REFERENTS
    architecture: str = "fused"
    """The name of the model's family."""
    options: dict[str, Any] = field(default_factory=dict)
    """What a coreference model keeps of its recipe."""
    format_version: int = FORMAT_VERSION

    @property
    def base_cases(self) -> bool:
        """Whether the model learnt from NAIST, which labels the cases of a verb's active form."""
        return "general" in self.referents

    def limits(self, threshold: float | None) -> np.ndarray:
        """Return each relation's threshold: the one that the user gave, or else the model's own."""
        check_threshold(threshold)
        return np.array(self.thresholds) if threshold is None else np.full(len(self.thresholds), threshold)

    def save(self, folder: Path) -> None:
        """Write `zarengine.json` into a folder."""
        (folder / CONFIG).write_text(json.dumps(asdict(self), indent=1, ensure_ascii=False) + "\n", "utf-8")


@dataclass(frozen=True)
class ModelFolder:
    """A model folder, read."""

    path: Path
    config: Config
    tensors: dict[str, np.ndarray]
    splitter: Splitter
    graph: bytes

    @property
    def family(self) -> Family:
        """The kind of model that the folder holds."""
        return FAMILIES[self.config.architecture]

    def floats(self, name: str) -> np.ndarray:
        """Return a tensor in float32."""
        row_scales = self.tensors.get(name + SCALE, np.float32(1))
        column_scales = self.tensors.get(name + COLUMNS, np.float32(1))
        return self.tensors[name].astype(np.float32) * row_scales * column_scales

    def scorer_tables(self) -> list[np.ndarray]:
        """Return the table, weights and bias that the scorer kernel takes, then any for prosody."""
        return [self.tensors[name] for name in SCORER_TABLES if name in self.tensors]

    def graph_tensors(self) -> dict[str, np.ndarray]:
        """Return the tensors that the ONNX graph refers to."""
        return {name: self.tensors[name] for name in self.config.graph_tensors}

    def fingerprint(self) -> str:
        """Return a digest of all that decides the model's answers."""
        digest = hashlib.sha256()
        for name in (CONFIG, WEIGHTS, TOKENIZER):
            digest.update((self.path / name).read_bytes())
        return digest.hexdigest()


def is_own_model(name: str) -> bool:
    """Say whether a name is a bundled model's or a model folder's, and not a Hugging Face encoder's."""
    return (_BUNDLED / name / CONFIG).is_file() or (Path(name) / CONFIG).is_file()


def find_model(name: str | Path, settings: str = CONFIG) -> Path:
    """Return the folder of a bundled model, a path, or a model on the Hugging Face Hub. It has a `settings` file."""
    bundled = sorted(path.parent.name for path in _BUNDLED.glob(f"*/{settings}"))
    if name in bundled:
        return _BUNDLED / name
    path = Path(name).expanduser()
    if (path / settings).is_file():
        return path
    advice = f"Give {', '.join(bundled)}, or a folder or hub repository that `zarengine train` wrote."
    if path.exists():
        raise ZarError(f"{name} is not a model folder: it has no {settings}. {advice}")
    # Only owner/name can be on the hub, and a mistyped path into an existing folder must not be sent there.
    if str(name).count("/") != 1 or path.parent.exists():
        raise ZarError(f"There is no model {name}. {advice}")
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(str(name), allow_patterns=[settings, DIGESTS, *DIGESTED]))
    except Exception as error:  # the hub client's errors have no common base
        raise ZarError(f"There is no folder {name}, and the hub gave {type(error).__name__}. {advice}") from error


def open_model(name: str | Path) -> ModelFolder:
    """Find and read a model."""
    path = find_model(name)
    try:
        config = _read_config(path, name)
        has_digests = check_digests(path)
        tensors = load_file(path / WEIGHTS)
        splitter = Splitter(Tokenizer.from_file(str(path / TOKENIZER)), config.vocabulary)
        expand(tensors)
        if not has_digests:
            _check_weights(tensors)
            _check_tokenizer(splitter.tokenizer, config)
        graph = (path / GRAPH).read_bytes() if config.graph_tensors else b""
    except ZarError:
        raise
    except Exception as error:  # tokenizers and safetensors raise bare Exceptions
        raise damaged(path, error) from error
    return ModelFolder(path, config, tensors, splitter, graph)


def _read_config(path: Path, name: str | Path) -> Config:
    fields = json.loads((path / CONFIG).read_text("utf-8-sig"))
    version = fields["format_version"]
    if version != FORMAT_VERSION:
        raise ZarError(f"{name} has format {version} and this release reads {FORMAT_VERSION}. Upgrade zarengine.")
    if fields.get("architecture", Config.architecture) not in FAMILIES:
        raise ZarError(f"{name} holds a kind of model that this release does not know. Upgrade zarengine.")
    fields["head"] = HeadShape(**fields["head"])
    fields["vocabulary"] = Vocabulary(**fields["vocabulary"])
    return Config(**fields)


def _check_weights(tensors: dict[str, np.ndarray]) -> None:
    """Refuse an encoder with a layer that is all zeros."""
    for name, tensor in tensors.items():
        if name.startswith("encoder.") and ".layer" in name and name.endswith("weight"):
            sample = tensor.ravel()[:: 1 + tensor.size // _SAMPLED_WEIGHTS]
            if not sample.any():
                raise ValueError(f"{name} is all zeros")


def _check_tokenizer(tokenizer: Tokenizer, config: Config) -> None:
    """Refuse a tokenizer of another size than the encoder's vocabulary, which may have a few rows to spare."""
    rows = config.encoder["vocab_size"]
    size = tokenizer.get_vocab_size()
    if not rows - max(128, rows // 50) <= size <= rows:
        raise ValueError(f"{TOKENIZER} has {size} subwords, and the model {rows}")


def damaged(path: Path, error: Exception) -> ZarError:
    """Return the error for a folder with a missing or broken file."""
    return ZarError(f"The model in {path} is damaged ({' '.join(str(error).split())[:200]}). Copy or train it again.")

"""Recipes: typed TOML files that say what to train, on what and how."""

import os
import tomllib
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from zarengine.corpus.gold import find_gold
from zarengine.corpus.results import RESULT_ENDINGS
from zarengine.kernels.scorer import ALIGNMENT
from zarengine.schema.errors import ZarError

_PACKAGED = Path(__file__).parent / "recipes"
Share = Annotated[float, Field(ge=0, lt=1)]
Width = Annotated[int, Field(gt=0, multiple_of=ALIGNMENT)]


class Section(BaseModel):
    """A table of a recipe. Unknown keys are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Data(Section):
    """Corpora are files, folders or globs under `root`."""

    root: str = "."
    train: list[str] = []
    dev: list[str] = []
    """Without any, part of `train` is held out."""
    augmented: list[str] = []
    """Folders that `zarengine augment` wrote. Each epoch adds one copy of each of their documents."""
    gold_predicates: bool | None = None
    """Whether dev is scored with gold words and predicates. By default it is on NAIST only."""
    joined: Share = 0.2
    """The chance that a training document is joined to the one before, so that the model sees long windows."""

    def locate(self, names: list[str]) -> list[str]:
        """Return where corpora are."""
        root = self.root.replace("{recipes}", str(_PACKAGED))
        return [name if "://" in name else os.path.join(root, os.path.expanduser(name)) for name in names]


class Distil(Section):
    """Learning from a teacher's answers on raw text, beside the gold corpora."""

    teacher: str
    """A model folder, or a recipe, which is then trained first on the same data."""
    corpus: list[str]
    held_out: list[str] = []
    """Gold test corpora. A raw document that shares a sentence with these or with dev is dropped."""
    passage: PositiveInt = 200
    """Characters, roughly."""
    passages: PositiveInt = 2
    """From the start of each document."""
    ratio: PositiveFloat = 1.0
    """Passages per gold window in each epoch."""


class Encoder(Section):
    """The pretrained encoder and how it reads."""

    name: str = "ja"
    """A Hugging Face encoder, or one of our models. From a fused model, the fused task takes the head too."""
    layers: PositiveInt | None = None
    trim: bool = True
    freeze_embeddings: bool = True
    dropout: Share = 0.1
    window: Annotated[int, Field(ge=16)] = 256
    context: Annotated[int, Field(ge=0)] = 80


class Head(Section):
    """The layers above the encoder."""

    width: Width = 256
    hidden: Width = 192
    dot: Width = 64
    dropout: Share = 0.2
    lemma_count: PositiveInt = 5
    """A lemma gets an embedding if training has it this often."""
    lemma_dropout: Share = 0.1


class Masking(Section):
    """MASKING augmentation."""

    rate: Share = 0.0
    pos: str | list[str] = "all-but-verb"


class Pzero(Section):
    """PZERO pretraining."""

    mask_rate: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The share of a window's other repeated phrases that is masked too. 0 is the paper's single mask."""


class DeepSpeed(Section):
    """How the work is spread."""

    zero: Annotated[int, Field(ge=0, le=3)] = 0
    checkpoint_activations: bool = False
    config: str | None = None
    """A DeepSpeed JSON file, whose top-level keys replace ours. The batch size stays the recipe's."""


class Optimiser(Section):
    """AdamW with linear warm-up and decay."""

    epochs: PositiveInt = 6
    updates: PositiveInt | None = None
    """If given, training takes as many epochs as this needs."""
    batch: PositiveInt = 12
    """Instances per update, over all devices."""
    tokens: PositiveInt = 4096
    """The most padded tokens in one pass on one device."""
    rate: PositiveFloat = 2e-4
    head_rate: PositiveFloat = 1.5e-3
    warmup: Annotated[float, Field(ge=0)] = 0.06
    """A share of all updates, or from 1 up their number."""
    weight_decay: Annotated[float, Field(ge=0)] = 0.05
    clip: PositiveFloat = 1.0
    precision: Literal["auto", "bf16", "fp32"] = "auto"


class Recipe(Section):
    """A whole recipe."""

    output: str
    task: str = "fused"
    options: dict[str, Any] = {}
    """Free for a user's own task."""
    seed: Annotated[int, Field(ge=0)] = 0
    weights: Literal["int8", "fp32"] = "int8"
    checkpoint_minutes: Annotated[float, Field(ge=0)] = 5
    validate_every: PositiveInt | None = None
    """Updates. By default, each epoch."""
    card: str = ""
    """Markdown for the model card: the data, its terms and the model's limits."""
    data: Data = Data()
    encoder: Encoder = Encoder()
    head: Head = Head()
    distil: Distil | None = None
    masking: Masking = Masking()
    pzero: Pzero = Pzero()
    optimiser: Optimiser = Optimiser()
    deepspeed: DeepSpeed = DeepSpeed()


def is_recipe(name: str) -> bool:
    """Say whether a name is a recipe's and not a model's."""
    return name.endswith(".toml") or (_PACKAGED / f"{name}.toml").is_file()


def load_recipe(name: str, overrides: Sequence[str] = ()) -> Recipe:
    """Read a TOML file or a packaged recipe, and apply `key=value` overrides. `key=none` removes a key or a table."""
    packaged = {path.stem: path for path in sorted(_PACKAGED.glob("*.toml"))}
    path = packaged.get(name, Path(name))
    if not path.is_file():
        raise ZarError(f"There is no recipe {name}. Give a TOML file or one of: {', '.join(packaged)}.")
    try:
        fields = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise ZarError(f"{name} is not TOML in UTF-8: {error}. Correct the file.") from error
    for override in overrides:
        _apply(fields, override)
    try:
        return Recipe(**fields)
    except ValidationError as error:
        raise ZarError(_explain(error)) from error


def check_recipe(recipe: Recipe) -> None:
    """Refuse at once what would fail later."""
    if recipe.encoder.context > recipe.encoder.window // 2:
        raise ZarError("Recipe key encoder.context is over half of encoder.window. Lower it.")
    if recipe.distil and recipe.task != "fused":
        raise ZarError(f"Only the fused task can be distilled. Add distil=none to train {recipe.task}.")
    if ":" not in recipe.task:
        if not recipe.data.train + recipe.data.augmented:
            raise ZarError("There is nothing to train on. Name a corpus with data.train=PATH.")
        if recipe.task not in ("pzero", "cloze"):
            find_gold(recipe.data.locate(recipe.data.train + recipe.data.dev), RESULT_ENDINGS)


def _apply(fields: dict[str, Any], override: str) -> None:
    key, equals, text = override.partition("=")
    *sections, last = key.split(".")
    for section in sections:
        fields = fields.setdefault(section, {}) if isinstance(fields, dict) else fields
    if not equals or not isinstance(fields, dict):
        raise ZarError(f"Cannot read {override!r}. Write key=value, such as optimiser.epochs=3.")
    # Pydantic reads numbers and booleans from strings, so only lists need TOML's syntax.
    try:
        fields[last] = tomllib.loads(f"list = {text}")["list"] if text.startswith("[") else text
    except ValueError as error:
        raise ZarError(f'Cannot read the list in {override!r}. Quote its items: \'{key}=["a", "b"]\'.') from error
    if text == "none":
        del fields[last]
    elif key in ("data.train", "data.dev", "data.augmented", "distil.corpus", "distil.held_out") and isinstance(
        fields[last], str
    ):
        fields[last] = [text]


def _keys(section: type[BaseModel], prefix: str = "") -> list[str]:
    keys = []
    for name, field in section.model_fields.items():
        inner = (get_args(field.annotation) or [field.annotation])[0]
        is_section = isinstance(inner, type) and issubclass(inner, Section)
        keys += [prefix + name, *(_keys(inner, f"{prefix}{name}.") if is_section else [])]  # type: ignore[arg-type]
    return keys


def _explain(error: ValidationError) -> str:
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"Unknown recipe key {key}. Did you mean {get_close_matches(key, _keys(Recipe), 1, 0)[0]}?"
    return f"Recipe key {key}: {problem['msg'].lower()}. Correct it in the recipe, or with {key}=VALUE."

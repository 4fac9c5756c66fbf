"""The keys of a recipe: what to train, on what and how."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt

from zarengine.kernels.scorer import ALIGNMENT

PACKAGED = Path(__file__).parent / "recipes"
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
    """The share of documents that each epoch joins end to end, so that the model sees long windows."""

    def locate(self, names: list[str]) -> list[str]:
        """Return where corpora are."""
        root = self.root.replace("{recipes}", str(PACKAGED))
        return [name if "://" in name else os.path.join(root, os.path.expanduser(name)) for name in names]


class Distil(Section):
    """Learning from a teacher's answers, on the gold corpora and on raw text."""

    teacher: str | None = None
    """A model folder. By default it is the model that training starts from, whose inner states are taught too."""
    corpus: list[str] = []
    held_out: list[str] = []
    """Gold test corpora. A raw document that shares a sentence with these or with dev is dropped."""
    passage: PositiveInt = 200
    """Characters, roughly."""
    passages: PositiveInt = 2
    """From the start of each document."""
    ratio: PositiveFloat = 1.0
    """Passages per gold document in each epoch."""


class Encoder(Section):
    """The pretrained encoder and how it reads."""

    name: str = "ja"
    """A Hugging Face encoder, or one of our models. From a fused model, the fused task takes the head too."""
    layers: PositiveInt | None = None
    keep: Annotated[float, Field(gt=0, le=1)] = 1
    """The share of the weights in a fused model's layers that pruning leaves before training."""
    retain: bool = False
    """Whether a fused model goes on learning its own first answers where no label says otherwise, so that a few
    documents do not make it forget the rest. A `distil` table takes the place of this."""
    trim: bool = True
    freeze_embeddings: bool = True
    frozen_layers: Annotated[int, Field(ge=0)] = 0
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
    memory: Annotated[int, Field(ge=0, le=64)] | None = None
    """How many earlier entities each window of the fused model remembers. By default, as many as the model that
    training starts from, or none."""


class Masking(Section):
    """MASKING augmentation."""

    rate: Share = 0.0
    pos: str | list[str] = "all-but-verb"


class Pzero(Section):
    """PZERO pretraining."""

    mask_rate: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The share of a window's other repeated phrases that is masked too. 0 is the paper's single mask."""


class Coreference(Section):
    """The coreference task."""

    language: str = "en"
    first_person: list[str] = ["i", "me", "my", "mine", "myself"]
    second_person: list[str] = ["you", "your", "yours", "yourself", "yourselves"]
    third_person: list[str] = [
        "he",
        "him",
        "his",
        "himself",
        "she",
        "her",
        "hers",
        "herself",
        "it",
        "its",
        "they",
        "them",
        "their",
    ]
    """Person, and who speaks, limit how these pronouns can be chained."""
    features: list[Literal["accent", "nuclear"]] = ["accent"]
    """What a mention is told of its prosody."""
    mentions: Literal["short", "all"] = "short"
    """Which mentions are told."""
    boundaries: bool = False
    """Whether words are told where intonation phrases end."""
    accent_column: str = "Accent"
    """A key in CoNLL-U's MISC, or a column's number from 1."""
    boundary_column: str = "Boundary"
    prosody: list[str] = []
    """Results of `zarengine prosody`, whose labels then replace the corpus's own."""
    accent_prior: Annotated[float, Field(ge=0)] = 0.5
    """Where the corpus has no accents: what a lost accent adds to the log odds that "the shed" is an earlier noun."""
    partial: list[str] = []
    """Those of `data.train` and `data.dev` that mark only some kinds of entity, as LitBank does."""
    renamed: Annotated[float, Field(ge=0, le=1)] = 0
    """The chance that a document's people get other given names."""
    swapped: Annotated[float, Field(ge=0, le=1)] = 0
    """The chance that they get the other gender too."""
    stripped: Annotated[float, Field(ge=0, le=1)] = 0.25
    """The chance that a document is shown in lower case and without punctuation."""
    unsegmented: Annotated[float, Field(ge=0, le=1)] = 0.3
    """The chance that its sentences are not marked."""
    anonymous: Annotated[float, Field(ge=0, le=1)] = 0.1
    """The chance that its speakers are not named."""
    pack_embeddings: bool = False
    """Whether word embeddings are frozen and stored at two bits a value, and unused positions are dropped."""


class Prosody(Section):
    """The prosody task."""

    pos: bool = False
    """Whether the detector also takes each word's `pos`."""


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
    batch_tokens: PositiveInt | None = None
    """If given, an update has as many instances as make about this many tokens."""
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
    after: str | None = None
    """A recipe that is trained first, on the same corpora. Its model is where this one starts."""
    options: dict[str, Any] = {}
    """Free for a user's own task."""
    seed: Annotated[int, Field(ge=0)] = 0
    weights: Literal["int8", "fp32"] = "int8"
    rounding: Annotated[float, Field(ge=0, le=1)] = 0
    """If given, int8 weights are rounded to steps of this many standard deviations, and stored compressed."""
    checkpoint_minutes: Annotated[float, Field(ge=0)] = 5
    validate_every: PositiveInt | None = None
    """Updates. By default, each epoch."""
    average: list[PositiveInt] = []
    """Updates whose weights are averaged and exported, in place of the best on dev."""
    card: str = ""
    """Markdown for the model card: the data, its terms and the model's limits."""
    data: Data = Data()
    encoder: Encoder = Encoder()
    head: Head = Head()
    distil: Distil | None = None
    masking: Masking = Masking()
    pzero: Pzero = Pzero()
    coreference: Coreference = Coreference()
    prosody: Prosody = Prosody()
    optimiser: Optimiser = Optimiser()
    deepspeed: DeepSpeed = DeepSpeed()

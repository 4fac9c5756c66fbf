"""What the training loop needs to know of a task. Users subclass `Task`, and name theirs as `module:Class`."""

import os
import sys
from abc import ABC, abstractmethod
from difflib import get_close_matches
from pathlib import Path
from pkgutil import resolve_name
from typing import TypeVar

import numpy as np
from torch import nn

from zarengine.models.families import FAMILIES
from zarengine.models.folder import ModelFolder
from zarengine.schema.errors import ZarError
from zarengine.train.gain import Measure
from zarengine.train.recipe import Recipe

T = TypeVar("T")
OUR_TASKS = {
    **{name: family.task for name, family in FAMILIES.items()},
    "prosody": "zarengine.speech.prosody.detector_task:ProsodyTask",
    "pzero": "zarengine.japanese.konno.pretraining:PzeroTask",
    "cloze": "zarengine.japanese.konno.pretraining:ClozeTask",
}


class Task(ABC):
    """A model, its instances and its loss. Every rank builds its own, after torch is seeded."""

    module: nn.Module
    """Called with a batch's arrays as tensors, by keyword, it returns the loss summed over the instances. Parameters
    with `encoder.` in their names learn at the recipe's `rate`, and the others at its `head_rate`."""
    fingerprint = ""
    """Changes when the data does, so that a run is never resumed on other data."""

    # What a recipe may ask of the task. The command checks these before any slow work.
    gold_endings: tuple[str, ...] = ()
    """The endings of its corpora's files, where those are gold corpora."""
    can_freeze_layers = False
    """Whether it heeds `encoder.frozen_layers`."""
    can_prune = False
    """Whether it heeds `encoder.keep`."""
    can_distil = False
    """Whether it heeds the `distil` table."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    def prepare(self, work: Path) -> None:  # noqa: B027
        """Do slow work whose result is kept in the working folder."""

    @abstractmethod
    def lengths(self, epoch: int) -> np.ndarray:
        """Return the length in tokens of each instance of an epoch."""

    @abstractmethod
    def batch(self, epoch: int, indexes: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
        """Return some instances as a batch, taking all chance from `random`. Other threads call this."""

    @abstractmethod
    def validate(self) -> dict[str, float]:
        """Return the module's figures on dev. The weights with the highest `score` are the ones that are exported."""

    @abstractmethod
    def export(self, folder: Path) -> None:
        """Write the trained model into an empty folder."""

    def measure(self, model: ModelFolder) -> list[Measure] | None:
        """Score a finished model of the task's family on dev, as it would run, with the main figure first.

        Where training starts from such a model, this is called on it and on the new one, and the user is told whether
        there is a gain. None means that the task offers no such comparison.
        """
        return None


def find_task(name: str) -> type[Task]:
    """Return one of our tasks, or a user's from a module on the path or in the current folder."""
    if name not in OUR_TASKS:
        if ":" not in name:
            (nearest,) = get_close_matches(name, OUR_TASKS, n=1, cutoff=0)
            raise ZarError(f"There is no task {name}. Did you mean {nearest}? Name your own as module:Class.")
        if os.getcwd() not in sys.path:
            sys.path.append(os.getcwd())
    try:
        found = resolve_name(OUR_TASKS.get(name, name))
    except (ImportError, AttributeError, ValueError) as error:
        raise ZarError(f"Cannot import the task {name}: {error}. Run from the folder of its module.") from error
    if not (isinstance(found, type) and issubclass(found, Task)):
        raise ZarError(f"{name} is not a task. Derive it from zarengine.train.task.Task.")
    return found


def hold_out(documents: list[T]) -> tuple[list[T], list[T]]:
    """Return the documents for training, and those for dev: every fifth, or fewer where that would be over 500."""
    step = max(5, len(documents) // 500)
    if len(documents) < step:
        raise ZarError(f"{len(documents)} documents are too few to hold some out. Give at least 5, or set data.dev.")
    train = [document for number, document in enumerate(documents, 1) if number % step]
    dev = documents[step - 1 :: step]
    return train, dev

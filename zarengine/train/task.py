"""What the training loop needs to know of a task."""

from pathlib import Path
from typing import Protocol

import numpy as np
from torch import Tensor, nn


class Task(Protocol):
    """A model, its instances and its loss."""

    module: nn.Module
    """Called with a batch as keywords, it returns the loss summed over the instances. Parameters with `encoder.` in
    their names learn at the recipe's `rate`, and the others at its `head_rate`."""

    def lengths(self, epoch: int) -> np.ndarray:
        """Return the length in tokens of each instance of an epoch."""

    def batch(self, epoch: int, indexes: np.ndarray, random: np.random.Generator) -> dict[str, Tensor]:
        """Return some instances as a batch, taking all chance from `random`."""

    def validate(self) -> dict[str, float]:
        """Return the module's figures on the dev data."""

    def export(self, folder: Path) -> None:
        """Write the trained model into an empty folder."""

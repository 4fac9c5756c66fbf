"""A task of one's own, on the same loop: tell polite sentences from plain ones. From this folder:

zarengine train custom_task.toml output=/tmp/politeness
"""

from pathlib import Path

import numpy as np
from safetensors.torch import save_file
from torch import Tensor, as_tensor, nn, no_grad

from zarengine.kernels.ragged import pad
from zarengine.models.encoder import load_encoder, visible_tokens
from zarengine.models.tokenizer import load_splitter
from zarengine.text.analysis import analyse
from zarengine.train.recipe import Recipe
from zarengine.train.task import Task


class Classifier(nn.Module):
    """An encoder with a linear layer on its first token."""

    def __init__(self, name: str, layers: int | None) -> None:
        super().__init__()
        self.encoder = load_encoder(name, layers)
        self.head = nn.Linear(self.encoder.config.hidden_size, 2)

    def scores(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        """Return two scores for each text."""
        return self.head(self.encoder(input_ids=tokens, attention_mask=visible_tokens(tokens, lengths))[0][:, 0])

    def forward(self, tokens: Tensor, lengths: Tensor, labels: Tensor) -> Tensor:
        """Return the loss, summed over the batch."""
        return nn.functional.cross_entropy(self.scores(tokens, lengths), labels, reduction="sum")


class Politeness(Task):
    """Its sentences come from the recipe's `options`."""

    module: Classifier

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        plain, polite = recipe.options["plain"], recipe.options["polite"]
        splitter = load_splitter(recipe.encoder.name)
        self.tokens = [np.append(splitter.vocabulary.start, splitter(analyse([text])).ids) for text in plain + polite]
        self.labels = np.repeat([0, 1], [len(plain), len(polite)])
        self.module = Classifier(recipe.encoder.name, recipe.encoder.layers)

    def lengths(self, epoch: int) -> np.ndarray:
        """Return each instance's number of tokens."""
        return np.array([len(tokens) for tokens in self.tokens])

    def batch(self, epoch: int, indexes: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
        """Return the module's arguments."""
        tokens = pad([self.tokens[index] for index in indexes])
        return {"tokens": tokens, "lengths": self.lengths(epoch)[indexes], "labels": self.labels[indexes]}

    @no_grad()
    def validate(self) -> dict[str, float]:
        """Return the accuracy. A real task would measure it on held-out data."""
        inputs = (as_tensor(array).to(self.module.encoder.device) for array in (pad(self.tokens), self.lengths(0)))
        return {"score": float((self.module.scores(*inputs).argmax(1).cpu().numpy() == self.labels).mean())}

    def export(self, folder: Path) -> None:
        """Write the weights."""
        save_file(self.module.state_dict(), folder / "classifier.safetensors")

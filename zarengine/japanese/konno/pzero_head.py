"""PZERO's head: a mask selects among tokens by a scaled dot product."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from zarengine.models.scoring import FORBIDDEN

SELECTION = "selection.safetensors"
"""The head's file, beside the encoder that was pretrained with it."""


class Selection(nn.Module):
    """Projections for the mask and for the tokens. A bias on the tokens' side would cancel in the softmax."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width, bias=False)

    def forward(self, states: Tensor, visible: Tensor, windows: Tensor, places: Tensor) -> Tensor:
        """Return masks x tokens log probabilities, for the masks at `states[windows, places]`."""
        # Moving the key's projection to the query's side makes the cost that of the masks, not that of the tokens.
        queries = self.query(states[windows, places]) @ self.key.weight
        scores = (states[windows] @ queries[:, :, None])[..., 0].float() * states.shape[-1] ** -0.5
        return scores.masked_fill(~visible[windows], FORBIDDEN).log_softmax(-1)

    def save(self, folder: Path) -> None:
        """Write the head beside its encoder."""
        save_file({name: tensor.cpu() for name, tensor in self.state_dict().items()}, folder / SELECTION)

    def load(self, encoder: str) -> bool:
        """Take the weights that PZERO pretraining left in an encoder's folder, and say whether there were any."""
        path = Path(encoder, SELECTION)
        if not path.is_file():
            return False
        self.load_state_dict(load_file(path))
        return True

    @torch.no_grad()
    def narrowed(self, width: int) -> tuple[Tensor, Tensor]:
        """Return the weight and bias of one layer whose two halves, each of that width, best give the same scores."""
        size = self.query.in_features
        query = torch.cat([self.query.weight, self.query.bias[:, None]], 1)  # the last column is the bias
        left, values, right = torch.linalg.svd(query.T @ self.key.weight * size**-0.5, full_matrices=False)
        roots = values[:width, None].sqrt()
        query_half = torch.zeros(width, size + 1)
        query_half[: len(roots)] = left.T[:width] * roots
        key_half = torch.zeros(width, size + 1)
        key_half[: len(roots), :-1] = right[:width] * roots
        layer = torch.cat([query_half, key_half])
        return layer[:, :-1], layer[:, -1]

"""PZERO's head: a mask selects among tokens by a scaled dot product."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from zarengine.models.scoring import FORBIDDEN

SELECTION = "selection.safetensors"
"""Its file, beside the encoder that was pretrained with it."""


class Selection(nn.Module):
    """Two projections, for the mask and for the tokens. A bias on the tokens' side would cancel in the softmax."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(width, width), nn.Linear(width, width, bias=False)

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
        if found := Path(encoder, SELECTION).is_file():
            self.load_state_dict(load_file(Path(encoder, SELECTION)))
        return found

    @torch.no_grad()
    def narrowed(self, width: int) -> tuple[Tensor, Tensor]:
        """Return the weight and bias of one layer whose two halves, each of that width, best give the same scores."""
        query = torch.cat([self.query.weight, self.query.bias[:, None]], 1)
        left, values, right = torch.linalg.svd(query.T @ self.key.weight * query.shape[0] ** -0.5, full_matrices=False)
        both = torch.zeros(2, width, query.shape[1])
        roots = values[:width, None].sqrt()
        both[0, : len(roots)], both[1, : len(roots), :-1] = left.T[:width] * roots, right[:width] * roots
        return both.flatten(0, 1)[:, :-1], both.flatten(0, 1)[:, -1]

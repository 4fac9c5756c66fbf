"""Layers that the heads of several models share."""

import torch
from torch import Tensor, nn


def rows_at(states: Tensor, index: Tensor) -> Tensor:
    """Return `states[window, index[window]]`. A batch of one takes the form that exports to the cheapest graph."""
    if torch.jit.is_tracing():
        return states.index_select(1, index[0])
    return states[torch.arange(len(states), device=states.device)[:, None], index]


class BidirectionalLayer(nn.Module):
    """A residual BiLSTM that is exact on padded batches without packing them, which is slow on CPUs."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.rightward, self.leftward = (nn.LSTM(width, width // 2, batch_first=True) for _ in range(2))
        self.dropout, self.norm = nn.Dropout(dropout), nn.LayerNorm(width)

    def forward(self, states: Tensor, lengths: Tensor | None) -> Tensor:
        """Return the new states. Without `lengths`, nothing is padded."""

        def reverse(values: Tensor) -> Tensor:
            if lengths is None:
                return values.flip(1)
            return rows_at(values, (lengths[:, None] - 1 - torch.arange(values.shape[1]).to(lengths)).clamp(min=0))

        both = torch.cat([self.rightward(states)[0], reverse(self.leftward(reverse(states))[0])], -1)
        return self.norm(states + self.dropout(both))

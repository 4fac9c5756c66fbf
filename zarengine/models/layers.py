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
        self.rightward = nn.LSTM(width, width // 2, batch_first=True)
        self.leftward = nn.LSTM(width, width // 2, batch_first=True)
        self.dropout = nn.Dropout(dropout)
        self.norm = nn.LayerNorm(width)

    def forward(self, states: Tensor, lengths: Tensor | None) -> Tensor:
        """Return the new states. Without `lengths`, nothing is padded."""
        from_left, _ = self.rightward(states)
        from_right, _ = self.leftward(_reverse(states, lengths))
        both = torch.cat([from_left, _reverse(from_right, lengths)], -1)
        return self.norm(states + self.dropout(both))


def _reverse(states: Tensor, lengths: Tensor | None) -> Tensor:
    """Reverse each sequence of a batch. Its padding stays at its end."""
    if lengths is None:
        return states.flip(1)
    positions = torch.arange(states.shape[1], device=lengths.device)
    return rows_at(states, (lengths[:, None] - 1 - positions).clamp(min=0))

"""The CNN of Rösiger et al. 2017, once for accents and once for boundaries.

Two things are added to it. Pooling is apart for the word and for each neighbour, and lengths of words and pauses are
inputs of a hidden layer, since a pause can be longer than the frames that it sees.
"""

import torch
from torch import Tensor, nn

_INPUTS, _MEASURES, _FIRST, _SECOND, _HIDDEN, _TAG = 8, 7, 48, 80, 64, 8


class EventDetector(nn.Module):
    """Two convolutions over frames, max pooling, and the log odds of the event."""

    def __init__(self, tags: int, dropout: float) -> None:
        super().__init__()
        self.frames = nn.Sequential(
            nn.Conv1d(_INPUTS, _FIRST, 7, 3, 3), nn.ReLU(), nn.Conv1d(_FIRST, _SECOND, 11, 2, 5), nn.ReLU()
        )
        self.tags = nn.Embedding(1 + tags, _TAG, padding_idx=0)
        self.dropout = nn.Dropout(dropout)
        self.decide = nn.Sequential(
            nn.Linear(3 * (_SECOND + _TAG) + _MEASURES, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, 1)
        )

    def forward(self, frames: Tensor, measures: Tensor, tags: Tensor) -> Tensor:
        """Take words x inputs x frames, whose last three inputs mark the three words."""
        marks = nn.functional.max_pool1d(frames[:, -3:], 7, 6, 3)
        pooled = (self.frames(frames)[:, None] * marks[:, :, None]).amax(-1).flatten(1)
        return self.decide(torch.cat([self.dropout(pooled), measures, self.tags(tags).flatten(1)], 1))


class ProsodyModel(nn.Module):
    """Takes the inputs of one run of words, and returns per word the log odds of an accent and of a boundary."""

    def __init__(self, tags: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.events = nn.ModuleList(EventDetector(tags, dropout) for _ in range(2))

    def forward(self, frames: Tensor, measures: Tensor, tags: Tensor) -> Tensor:
        """All have a first axis of 1."""
        inputs = frames[0].transpose(1, 2), measures[0], tags[0]
        return torch.cat([detect(*inputs) for detect in self.events], 1)[None]

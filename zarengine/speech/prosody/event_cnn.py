"""The CNN of Rösiger et al. 2017, once for accents and once for boundaries.

Two things are added to it. Pooling is apart for the word and for each neighbour, and lengths of words and pauses are
inputs of a hidden layer, since a pause can be longer than the frames that it sees.
"""

import torch
from torch import Tensor, nn

_WORDS = 3  # the word and its two neighbours
_INPUTS = 5 + _WORDS  # per frame: the acoustic features, and a mark for each word
_MEASURES = 7
_FIRST_FILTERS = 48
_SECOND_FILTERS = 80
_HIDDEN = 64
_TAG_WIDTH = 8


class EventDetector(nn.Module):
    """Two convolutions over frames, max pooling, and the log odds of the event."""

    def __init__(self, tags: int, dropout: float) -> None:
        super().__init__()
        self.frames = nn.Sequential(
            nn.Conv1d(_INPUTS, _FIRST_FILTERS, kernel_size=7, stride=3, padding=3),
            nn.ReLU(),
            nn.Conv1d(_FIRST_FILTERS, _SECOND_FILTERS, kernel_size=11, stride=2, padding=5),
            nn.ReLU(),
        )
        self.tags = nn.Embedding(1 + tags, _TAG_WIDTH, padding_idx=0)
        self.dropout = nn.Dropout(dropout)
        self.decide = nn.Sequential(
            nn.Linear(_WORDS * (_SECOND_FILTERS + _TAG_WIDTH) + _MEASURES, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, 1)
        )

    def forward(self, frames: Tensor, measures: Tensor, tags: Tensor) -> Tensor:
        """Return each word's log odds. `frames` is words x inputs x frames: see `WordInputs`."""
        marks = nn.functional.max_pool1d(frames[:, -_WORDS:], kernel_size=7, stride=6, padding=3)
        pooled = (self.frames(frames)[:, None] * marks[:, :, None]).amax(-1).flatten(1)
        return self.decide(torch.cat([self.dropout(pooled), measures, self.tags(tags).flatten(1)], 1))


class ProsodyModel(nn.Module):
    """Takes the inputs of one run of words, and returns per word the log odds of an accent and of a boundary."""

    def __init__(self, tags: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.events = nn.ModuleList(EventDetector(tags, dropout) for _ in range(2))

    def forward(self, frames: Tensor, measures: Tensor, tags: Tensor) -> Tensor:
        """Return 1 x words x (accent, boundary). All inputs have a first axis of 1 too."""
        inputs = frames[0].transpose(1, 2), measures[0], tags[0]
        return torch.cat([detect(*inputs) for detect in self.events], 1)[None]

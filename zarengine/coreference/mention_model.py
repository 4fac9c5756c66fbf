"""The coreference model. Each word says whether it heads a mention, and where that mention starts and ends."""

from typing import Any

import torch
from torch import Tensor, nn

from zarengine.coreference.discourse import MARKS
from zarengine.coreference.mention_pairs import FACTORS
from zarengine.models.encoder import build_encoder, visible_tokens
from zarengine.models.folder import HeadShape, ModelFolder
from zarengine.models.layers import BidirectionalLayer, rows_at
from zarengine.models.scoring import FORBIDDEN

_LONGEST, _PLACES = 96, 24  # words on each side of a head, and those whose distance has its own embedding
_MARK_SCALE = 0.1  # marks learn at the head's rate, and are added to word embeddings, which are small


class Pointer(nn.Module):
    """Scores every word of a window for every word, by a dot product and by their distance."""

    def __init__(self, width: int, dot: int = 64) -> None:
        super().__init__()
        self.inner, self.sides = nn.Linear(width, width // 2), nn.Linear(width // 2, 2 * dot + 2 * _PLACES + 1)
        self.sizes = [dot, dot, 2 * _PLACES + 1]

    def forward(self, states: Tensor, ahead: Tensor, allowed: Tensor) -> Tensor:
        """Return windows x words x words scores. `ahead` says how far each column's word is after the row's."""
        query, key, places = self.sides(self.inner(states).relu()).split(self.sizes, -1)
        index = (ahead.clamp(-_PLACES, _PLACES) + _PLACES)[None].expand(states.shape[0], -1, -1)
        scores = (query * self.sizes[0] ** -0.5) @ key.transpose(1, 2) + places.gather(2, index)
        return torch.where(allowed, scores.float(), FORBIDDEN)


class MentionScorer(nn.Module):
    """The parameters of zarengine.kernels.scorer for pairs of mentions, and what prosody adds to a mention's state."""

    def __init__(self, hidden: int, dot: int) -> None:
        super().__init__()
        self.dot, self.width = dot, 2 * hidden + 2 * dot + 1
        places, likenesses, speakers = FACTORS
        shapes = [(places, 1, 1), (1, likenesses, 1), (1, 1, speakers)]
        self.factors = nn.ParameterList(torch.randn(*shape, hidden) * 0.4 for shape in shapes)
        self.weights = nn.Parameter(torch.randn(1, hidden) * hidden**-0.5)
        self.bias = nn.Parameter(torch.zeros(places, likenesses, 1))
        self.prosody = nn.Parameter(torch.zeros(2, 2, self.width))
        """For accent and nuclear accent, their absence and presence."""

    def tables(self) -> tuple[Tensor, Tensor, Tensor]:
        """Return the table, weights and bias that the formula takes."""
        table = self.factors[0] + self.factors[1] + self.factors[2]
        return table.flatten(0, 2), self.weights, self.bias.expand(*FACTORS).reshape(-1, 1)


class CoreferenceModel(nn.Module):
    """Subwords to words, two BiLSTMs, pointers to a mention's edges, and a projection for the scorer."""

    def __init__(self, encoder: Any, shape: HeadShape, dropout: float = 0.0) -> None:
        super().__init__()
        self.encoder, width = encoder, shape.width
        embedded = encoder.get_input_embeddings().embedding_dim
        self.marks = nn.ModuleList(nn.Embedding(size, embedded, padding_idx=0) for size in MARKS)
        self.tags = nn.ModuleList(nn.Embedding(size, width, padding_idx=0) for size in MARKS)
        for parameter in (*self.marks.parameters(), *self.tags.parameters()):
            nn.init.zeros_(parameter)  # a mark that training never saw changes nothing
        self.merge = nn.Linear(2 * encoder.config.hidden_size, width)
        self.norm, self.dropout = nn.LayerNorm(width), nn.Dropout(dropout)
        self.layers = nn.ModuleList(BidirectionalLayer(width, dropout) for _ in range(2))
        self.is_head = nn.Sequential(nn.Linear(width, width // 2), nn.ReLU(), nn.Linear(width // 2, 1))
        self.to_first, self.to_last = Pointer(width), Pointer(width)
        self.scorer = MentionScorer(shape.hidden, shape.dot)
        self.join, self.project = nn.Linear(3 * width, width), nn.Linear(width, self.scorer.width)
        nn.init.normal_(self.project.weight[2 * shape.hidden :], std=0.2 * width**-0.5)

    def read(self, tokens: Tensor, marks: Tensor, words: Tensor, lengths: Tensor | None) -> Tensor:
        """Return the words' states. A padded batch has `lengths`: each window's tokens and words."""
        mask = None if lengths is None else visible_tokens(tokens, lengths[:, 0])
        added = sum(embedding(marks[:, :, column]) for column, embedding in enumerate(self.marks))
        embedded = self.encoder.get_input_embeddings()(tokens) + _MARK_SCALE * added
        encoded = self.encoder(inputs_embeds=embedded, attention_mask=mask)[0]
        first, last = words[:, :, 0], words[:, :, 1]
        states = self.merge(self.dropout(torch.cat([rows_at(encoded, first), rows_at(encoded, last)], -1)))
        for column, embedding in enumerate(self.tags):
            states = states + embedding(rows_at(marks, first)[:, :, column])
        states = self.dropout(self.norm(states))
        for layer in self.layers:
            states = layer(states, None if lengths is None else lengths[:, 1])
        return self.dropout(states)

    @staticmethod
    def reach(words: Tensor) -> tuple[Tensor, Tensor]:
        """Return how far each word is after each other, and which pairs can be in one mention."""
        place = torch.arange(words.shape[1], device=words.device)
        ahead, stretch = place[None] - place[:, None], words[:, :, 2]
        return ahead, (stretch[:, None] == stretch[:, :, None]) & (ahead.abs() <= _LONGEST)

    def edges(self, states: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
        """Return the scores of each word's first and last words."""
        ahead, near = self.reach(words)
        return self.to_first(states, ahead, near & (ahead <= 0)), self.to_last(states, ahead, near & (ahead >= 0))

    def describe(self, states: Tensor, first: Tensor, last: Tensor) -> Tensor:
        """Return the state of the mention that each word would head."""
        joined = self.join(torch.cat([states, rows_at(states, first), rows_at(states, last)], -1))
        return states + self.dropout(joined.relu())

    def forward(self, tokens: Tensor, marks: Tensor, words: Tensor, lengths: Tensor | None = None) -> Tensor:
        """Return per word the log odds that it is a head, its mention's first and last word, and the scorer's state."""
        states = self.read(tokens, marks, words, lengths)
        first, last = (scores.argmax(-1) for scores in self.edges(states, words))
        found = [self.is_head(states), first[:, :, None], last[:, :, None]]
        return torch.cat([part.float() for part in (*found, self.project(self.describe(states, first, last)))], -1)


def build_module(folder: ModelFolder) -> CoreferenceModel:
    """Return a model of a folder's shape, with random weights."""
    return CoreferenceModel(build_encoder(folder.config.encoder), folder.config.head)

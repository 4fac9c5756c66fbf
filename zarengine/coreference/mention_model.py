"""The coreference network. Each word says whether it heads a mention, and where that mention starts and ends."""

from typing import Any

import torch
from torch import Tensor, nn

from zarengine.coreference.discourse import MARKS
from zarengine.coreference.mention_pairs import FACTORS, LIKENESSES, PLACES, VOICES
from zarengine.models.encoder import build_encoder, visible_tokens
from zarengine.models.folder import HeadShape, ModelFolder
from zarengine.models.layers import BidirectionalLayer, rows_at
from zarengine.models.scoring import FORBIDDEN

_LONGEST_SIDE = 96  # words of a mention on each side of its head
_DISTANCES = 24  # on each side, the distances that have a score of their own
_MARK_SCALE = 0.1  # marks learn at the head's rate, and are added to word embeddings, which are small


class Pointer(nn.Module):
    """Scores every word of a window for every word, by a dot product and by their distance."""

    def __init__(self, width: int, dot: int = 64) -> None:
        super().__init__()
        self.dot = dot
        self.sizes = [dot, dot, 2 * _DISTANCES + 1]
        self.inner = nn.Linear(width, width // 2)
        self.sides = nn.Linear(width // 2, sum(self.sizes))

    def forward(self, states: Tensor, ahead: Tensor, allowed: Tensor) -> Tensor:
        """Return windows x words x words scores. `ahead` says how far each column's word is after the row's."""
        query, key, by_distance = self.sides(self.inner(states).relu()).split(self.sizes, -1)
        distance = (ahead.clamp(-_DISTANCES, _DISTANCES) + _DISTANCES)[None].expand(states.shape[0], -1, -1)
        scores = (query * self.dot**-0.5) @ key.transpose(1, 2) + by_distance.gather(2, distance)
        return torch.where(allowed, scores.float(), FORBIDDEN)


class MentionScorer(nn.Module):
    """The parameters of zarengine.kernels.scorer for pairs of mentions, and what prosody adds to a mention's state."""

    def __init__(self, hidden: int, dot: int) -> None:
        super().__init__()
        self.dot = dot
        self.width = 2 * hidden + 2 * dot + 1
        shapes = [(PLACES, 1, 1), (1, LIKENESSES, 1), (1, 1, VOICES)]
        self.factors = nn.ParameterList(torch.randn(*shape, hidden) * 0.4 for shape in shapes)
        self.weights = nn.Parameter(torch.randn(1, hidden) * hidden**-0.5)
        self.bias = nn.Parameter(torch.zeros(PLACES, LIKENESSES, 1))
        self.prosody = nn.Parameter(torch.zeros(2, 2, self.width))
        """What is added to a mention's state: (accent, nuclear accent) x (absent, present) x width."""

    def tables(self) -> tuple[Tensor, Tensor, Tensor]:
        """Return the table, weights and bias that the scorer's formula takes."""
        by_place, by_likeness, by_voices = self.factors
        table = by_place + by_likeness + by_voices
        return table.flatten(0, 2), self.weights, self.bias.expand(*FACTORS).reshape(-1, 1)


class CoreferenceModel(nn.Module):
    """Subwords to words, two BiLSTMs, pointers to a mention's edges, and a projection for the scorer."""

    def __init__(self, encoder: Any, shape: HeadShape, dropout: float = 0.0) -> None:
        super().__init__()
        width = shape.width
        embedding_width = encoder.get_input_embeddings().embedding_dim
        self.encoder = encoder
        # The marks are told twice: `marks` to the encoder, and `tags` to the layers above it.
        self.marks = nn.ModuleList(nn.Embedding(size, embedding_width, padding_idx=0) for size in MARKS)
        self.tags = nn.ModuleList(nn.Embedding(size, width, padding_idx=0) for size in MARKS)
        for parameter in (*self.marks.parameters(), *self.tags.parameters()):
            nn.init.zeros_(parameter)  # a mark that training never saw changes nothing
        self.merge = nn.Linear(2 * encoder.config.hidden_size, width)
        self.norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(dropout)
        self.layers = nn.ModuleList(BidirectionalLayer(width, dropout) for _ in range(2))
        self.is_head = nn.Sequential(nn.Linear(width, width // 2), nn.ReLU(), nn.Linear(width // 2, 1))
        self.to_first = Pointer(width)
        self.to_last = Pointer(width)
        self.scorer = MentionScorer(shape.hidden, shape.dot)
        self.join = nn.Linear(3 * width, width)
        self.project = nn.Linear(width, self.scorer.width)
        nn.init.normal_(self.project.weight[2 * shape.hidden :], std=0.2 * width**-0.5)

    def read(self, tokens: Tensor, marks: Tensor, words: Tensor, lengths: Tensor | None) -> Tensor:
        """Return the words' states for some `Passage`s. Padded ones have `lengths`: each one's tokens and words."""
        token_counts, word_counts = (None, None) if lengths is None else lengths.unbind(1)
        first_token, last_token, _ = words.unbind(2)
        mask = None if token_counts is None else visible_tokens(tokens, token_counts)
        marked = sum(embedding(marks[:, :, column]) for column, embedding in enumerate(self.marks))
        embedded = self.encoder.get_input_embeddings()(tokens) + _MARK_SCALE * marked
        encoded = self.encoder(inputs_embeds=embedded, attention_mask=mask)[0]

        edges = torch.cat([rows_at(encoded, first_token), rows_at(encoded, last_token)], -1)
        states = self.merge(self.dropout(edges))
        word_marks = rows_at(marks, first_token)
        for column, embedding in enumerate(self.tags):
            states = states + embedding(word_marks[:, :, column])
        states = self.dropout(self.norm(states))
        for layer in self.layers:
            states = layer(states, word_counts)
        return self.dropout(states)

    @staticmethod
    def reach(words: Tensor) -> tuple[Tensor, Tensor]:
        """Return how far each word is after each other word, and which pairs of words can be in one mention."""
        _, _, stretch = words.unbind(2)
        place = torch.arange(words.shape[1], device=words.device)
        ahead = place[None] - place[:, None]
        return ahead, (stretch[:, None] == stretch[:, :, None]) & (ahead.abs() <= _LONGEST_SIDE)

    def edges(self, states: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
        """Return, for the mention that each word would head, the scores of its first word and of its last."""
        ahead, near = self.reach(words)
        return self.to_first(states, ahead, near & (ahead <= 0)), self.to_last(states, ahead, near & (ahead >= 0))

    def describe(self, states: Tensor, first: Tensor, last: Tensor) -> Tensor:
        """Return the state of the mention that each word would head."""
        joined = self.join(torch.cat([states, rows_at(states, first), rows_at(states, last)], -1))
        return states + self.dropout(joined.relu())

    def forward(self, tokens: Tensor, marks: Tensor, words: Tensor, lengths: Tensor | None = None) -> Tensor:
        """Return a row per word: the log odds that it is a head, its mention's first and last word, and its state."""
        states = self.read(tokens, marks, words, lengths)
        to_first, to_last = self.edges(states, words)
        first = to_first.argmax(-1)
        last = to_last.argmax(-1)
        projected = self.project(self.describe(states, first, last))
        columns = (self.is_head(states), first[:, :, None], last[:, :, None], projected)
        return torch.cat([column.float() for column in columns], -1)


def build_module(folder: ModelFolder) -> CoreferenceModel:
    """Return a model of a folder's shape, with random weights."""
    return CoreferenceModel(build_encoder(folder.config.encoder), folder.config.head)

"""The fused model: one encoder pass gives every word its queries and its candidate states."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from zarengine.kernels.pairs import DISTANCES, FEATURES, MATCHES, SIDES
from zarengine.models.encoder import build_encoder, visible_tokens
from zarengine.models.folder import HeadShape, ModelFolder
from zarengine.models.layers import BidirectionalLayer, rows_at
from zarengine.models.scoring import FORBIDDEN, pair_network, score_options
from zarengine.schema.relations import CONJUNCT, COREFERENCE, HEAD, RELATIONS, SPECIALS
from zarengine.text.tags import FORM_COUNT, POS_COUNT


class Stages(NamedTuple):
    """A batch on its way through the model."""

    layers: tuple[Tensor, ...]
    """The tokens after each layer of the encoder, where these were asked for."""
    nodes: Tensor
    """After both BiLSTMs."""
    states: Tensor
    """What the scorer takes."""


class PairScorer(nn.Module):
    """The scorer's parameters. See zarengine.kernels.scorer for the formula."""

    allowed: Tensor

    def __init__(self, hidden: int, dot: int) -> None:
        super().__init__()
        self.dot, self.pair_network = dot, pair_network
        self.width = 2 * hidden + len(RELATIONS) * (2 * dot + SPECIALS)
        self.place = nn.Parameter(torch.randn(SIDES, DISTANCES, 1, hidden) * 0.3)
        self.side = nn.Parameter(torch.randn(SIDES, 1, 1, hidden) * 0.3)
        self.match = nn.Parameter(torch.randn(1, 1, MATCHES, hidden) * 0.3)
        self.weights = nn.Parameter(torch.randn(len(RELATIONS), hidden) * hidden**-0.5)
        allowed = torch.ones(SIDES, DISTANCES * MATCHES, len(RELATIONS), dtype=torch.bool)
        allowed[0, :, COREFERENCE] = False  # antecedents come first
        allowed[1:, :, [HEAD, CONJUNCT]] = False  # heads come later in the sentence
        self.register_buffer("allowed", allowed.reshape(FEATURES, -1), persistent=False)

    def tables(self) -> tuple[Tensor, Tensor, Tensor]:
        """Return the table, weights and bias that the formula takes."""
        table = (self.place + self.side + self.match).flatten(0, 2)
        return table, self.weights, torch.where(self.allowed, 0.0, FORBIDDEN)

    def forward(self, states: Tensor, pairs: Tensor) -> Tensor:
        """Score every option."""
        return score_options(states, pairs, *self.tables(), self.dot, self.pair_network)


class FusedModel(nn.Module):
    """Subwords to words, a BiLSTM over all words, one over content words, and a projection for the scorer."""

    def __init__(self, encoder: Any, shape: HeadShape, lemmas: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.encoder, self.hidden = encoder, shape.hidden
        self.merge = nn.Linear(2 * encoder.config.hidden_size, shape.width)
        self.tags = nn.ModuleList(nn.Embedding(size, shape.width) for size in (POS_COUNT, FORM_COUNT, lemmas + 1))
        for embedding, scale in zip(self.tags.parameters(), (0.2, 0.2, 0.05), strict=True):
            nn.init.normal_(embedding, std=scale)
        self.norm, self.dropout = nn.LayerNorm(shape.width), nn.Dropout(dropout)
        self.over_words, self.over_nodes = (BidirectionalLayer(shape.width, dropout) for _ in range(2))
        self.scorer = PairScorer(shape.hidden, shape.dot)
        self.project = nn.Linear(shape.width, self.scorer.width)
        nn.init.normal_(self.project.weight[2 * shape.hidden :], std=0.3 * shape.width**-0.5)
        self.select = nn.Linear(encoder.config.hidden_size, 2 * shape.dot) if shape.selection else None

    def forward(self, tokens: Tensor, words: Tensor, nodes: Tensor, lengths: Tensor | None = None) -> Tensor:
        """Return the nodes' states. A padded batch has `lengths`: each window's tokens, words and nodes."""
        return self.stages(tokens, words, nodes, lengths).states

    def stages(
        self, tokens: Tensor, words: Tensor, nodes: Tensor, lengths: Tensor | None, layers: bool = False
    ) -> Stages:
        """Return them with what leads to them."""
        mask = word_counts = node_counts = None
        if lengths is not None:
            token_counts, word_counts, node_counts = lengths.unbind(1)
            mask = visible_tokens(tokens, token_counts)
        output = self.encoder(input_ids=tokens, attention_mask=mask, output_hidden_states=layers)
        encoded, (first, last, *tags) = output[0], (words[:, :, column] for column in range(5))
        states = self.merge(self.dropout(torch.cat([rows_at(encoded, first), rows_at(encoded, last)], -1)))
        for embedding, ids in zip(self.tags, tags, strict=True):
            states = states + embedding(ids)
        states = self.over_words(self.dropout(self.norm(states)), word_counts)
        read = self.over_nodes(rows_at(states, nodes), node_counts)
        states = self.project(self.dropout(read))
        if self.select is not None:
            # PZERO's head starts off the dot products of the relations that look for an antecedent.
            sides = self.select(rows_at(rows_at(encoded, last), nodes)).chunk(2, -1)
            parts = [side * float(relation <= COREFERENCE) for side in sides for relation in range(len(RELATIONS))]
            states = states + nn.functional.pad(torch.cat(parts, -1), (2 * self.hidden, len(RELATIONS) * SPECIALS))
        return Stages(output.hidden_states[1:] if layers else (), read, states)


def build_module(folder: ModelFolder) -> FusedModel:
    """Return a model of a folder's shape, with random weights."""
    return FusedModel(build_encoder(folder.config.encoder), folder.config.head, len(folder.tensors["lemmas"]))

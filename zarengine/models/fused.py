"""The fused model: one encoder pass gives every word its queries and its candidate states."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from zarengine.models.encoder import visible_tokens
from zarengine.models.folder import HeadShape
from zarengine.models.scoring import PairScorer
from zarengine.schema.relations import COREFERENCE, RELATIONS, SPECIALS
from zarengine.text.tags import FORM_COUNT, POS_COUNT


def rows_at(states: Tensor, index: Tensor) -> Tensor:
    """Return `states[window, index[window]]`. A batch of one takes the form that exports to the cheapest graph."""
    if torch.jit.is_tracing():
        return states.index_select(1, index[0])
    return states[torch.arange(len(states), device=states.device)[:, None], index]


class Stages(NamedTuple):
    """A batch on its way through the model."""

    layers: tuple[Tensor, ...]
    """The tokens after each layer of the encoder, where these were asked for."""
    nodes: Tensor
    """After both BiLSTMs."""
    states: Tensor
    """What the scorer takes."""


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

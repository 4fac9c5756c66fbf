"""The fused model: one encoder pass gives every word its queries and its candidate states."""

from math import prod
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from zarengine.japanese import memory
from zarengine.japanese.answering import NOTES, scorer_width
from zarengine.japanese.features import WordColumn
from zarengine.japanese.voices import VOICE_COUNT
from zarengine.kernels.pairs import DISTANCES, FEATURES, MATCHES, SIDES
from zarengine.models.encoder import build_encoder, visible_tokens
from zarengine.models.folder import HeadShape, ModelFolder
from zarengine.models.layers import BidirectionalLayer, rows_at
from zarengine.models.scoring import FORBIDDEN, pair_network, score_options
from zarengine.schema.relations import CONJUNCT, COREFERENCE, HEAD, RELATIONS, SPECIALS
from zarengine.text.tags import FORM_COUNT, POS_COUNT

_MEMORY_SCALE = 4  # the memory's embeddings start at zero beside trained ones, and so must learn faster


class Stages(NamedTuple):
    """A batch on its way through the model."""

    layers: tuple[Tensor, ...]
    """The tokens after each layer of the encoder, where these were asked for."""
    nodes: Tensor
    """The nodes after both BiLSTMs."""
    states: Tensor
    """The network's output for each node: what the scorer takes, then any NOTES."""


class PairScorer(nn.Module):
    """The scorer's parameters. See zarengine.kernels.scorer for the formula."""

    allowed: Tensor
    """Pair features x relations: whether such a candidate can be the answer."""

    def __init__(self, shape: HeadShape) -> None:
        super().__init__()
        hidden = shape.hidden
        self.dot = shape.dot
        self.width = scorer_width(hidden, shape.dot)
        self.pair_network = pair_network
        self.place = nn.Parameter(torch.randn(SIDES, DISTANCES, 1, hidden) * 0.3)
        self.side = nn.Parameter(torch.randn(SIDES, 1, 1, hidden) * 0.3)
        self.match = nn.Parameter(torch.randn(1, 1, MATCHES, hidden) * 0.3)
        self.weights = nn.Parameter(torch.randn(len(RELATIONS), hidden) * hidden**-0.5)

        allowed = torch.ones(SIDES, DISTANCES * MATCHES, len(RELATIONS), dtype=torch.bool)
        allowed[0, :, COREFERENCE] = False  # antecedents come first
        allowed[1:, :, [HEAD, CONJUNCT]] = False  # heads come later in the sentence
        allowed = allowed.reshape(FEATURES, -1)
        self.memory = None
        if shape.memory:
            self.memory = nn.ParameterList(torch.zeros(size, hidden) for size in memory.SHAPE)
            allowed = torch.cat([allowed, allowed[-1:].expand(prod(memory.SHAPE), -1)])
        self.register_buffer("allowed", allowed, persistent=False)

    def tables(self) -> tuple[Tensor, Tensor, Tensor]:
        """Return the table, weights and bias that the formula takes."""
        table = self.place + self.side + self.match
        rows = table.flatten(0, 2)
        if self.memory is not None:
            # A remembered candidate is the farthest kind within a window, plus what the memory knows of it.
            role, age, count, match = self.memory
            farthest = table[-1, -1, : len(match)]
            known = role[:, None, None, None] + age[:, None, None] + count[:, None] + match
            remembered = farthest + _MEMORY_SCALE * known
            rows = torch.cat([rows, remembered.flatten(0, 3)])
        return rows, self.weights, torch.where(self.allowed, 0.0, FORBIDDEN)

    def forward(self, states: Tensor, pairs: Tensor, remembered: Tensor | None = None) -> Tensor:
        """Return windows x nodes x relations x options scores.

        The options are the SPECIALS, any `remembered` candidates, then the window's nodes. `remembered` is windows x
        candidates indexes into all windows' nodes, and `pairs` then has a column for each before those of the nodes.
        """
        states = states[..., : self.width]
        if remembered is not None:
            states = torch.cat([states.flatten(0, 1)[remembered], states], 1)
        return score_options(states, pairs, *self.tables(), self.dot, self.pair_network)


class FusedModel(nn.Module):
    """Subwords to words, a BiLSTM over all words, one over content words, and a projection for the scorer."""

    def __init__(self, encoder: Any, shape: HeadShape, lemmas: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.encoder = encoder
        self.hidden = shape.hidden
        self.merge = nn.Linear(2 * encoder.config.hidden_size, shape.width)
        self.tags = nn.ModuleList(nn.Embedding(size, shape.width) for size in (POS_COUNT, FORM_COUNT, lemmas + 1))
        for embedding, scale in zip(self.tags.parameters(), (0.2, 0.2, 0.05), strict=True):
            nn.init.normal_(embedding, std=scale)
        self.norm = nn.LayerNorm(shape.width)
        self.dropout = nn.Dropout(dropout)
        self.over_words = BidirectionalLayer(shape.width, dropout)
        self.over_nodes = BidirectionalLayer(shape.width, dropout)
        self.scorer = PairScorer(shape)
        self.project = nn.Linear(shape.width, self.scorer.width)
        nn.init.normal_(self.project.weight[2 * shape.hidden :], std=0.3 * shape.width**-0.5)
        self.select = nn.Linear(encoder.config.hidden_size, 2 * shape.dot) if shape.selection else None
        self.notes = None
        if shape.memory:
            # Zeros, so that a trained model which is given a memory starts from the answers that it had.
            self.tags.append(nn.Embedding.from_pretrained(torch.zeros(VOICE_COUNT, shape.width), freeze=False))
            self.notes = nn.Sequential(
                nn.Linear(shape.width, shape.hidden), nn.ReLU(), nn.Linear(shape.hidden, prod(NOTES))
            )

    def forward(self, tokens: Tensor, words: Tensor, nodes: Tensor, lengths: Tensor | None = None) -> Tensor:
        """Return the nodes' states. A padded batch has `lengths`: each window's tokens, words and nodes."""
        return self.stages(tokens, words, nodes, lengths).states

    def stages(
        self, tokens: Tensor, words: Tensor, nodes: Tensor, lengths: Tensor | None, layers: bool = False
    ) -> Stages:
        """Return the nodes' states, and with `layers` also the encoder's inner states, for distillation."""
        mask = word_counts = node_counts = None
        if lengths is not None:
            token_counts, word_counts, node_counts = lengths.unbind(1)
            mask = visible_tokens(tokens, token_counts)
        output = self.encoder(input_ids=tokens, attention_mask=mask, output_hidden_states=layers)
        first_tokens = rows_at(output[0], words[:, :, int(WordColumn.FIRST_TOKEN)])
        last_tokens = rows_at(output[0], words[:, :, int(WordColumn.LAST_TOKEN)])

        word_states = self.merge(self.dropout(torch.cat([first_tokens, last_tokens], -1)))
        for column, embedding in enumerate(self.tags, int(WordColumn.POS)):
            word_states = word_states + embedding(words[:, :, column])
        word_states = self.over_words(self.dropout(self.norm(word_states)), word_counts)
        node_states = self.over_nodes(rows_at(word_states, nodes), node_counts)

        dropped = self.dropout(node_states)
        states = self.project(dropped)
        if self.select is not None:
            states = states + self._selection(self.select(rows_at(last_tokens, nodes)))
        if self.notes is not None:
            states = torch.cat([states, self.notes(dropped)], -1)
        return Stages(output.hidden_states[1:] if layers else (), node_states, states)

    def _selection(self, selected: Tensor) -> Tensor:
        """Return what PZERO's head adds to the dot products of the relations that look for an antecedent."""
        relations = range(len(RELATIONS))
        parts = [side * float(relation <= COREFERENCE) for side in selected.chunk(2, -1) for relation in relations]
        return nn.functional.pad(torch.cat(parts, -1), (2 * self.hidden, len(RELATIONS) * SPECIALS))


def notes_of(states: Tensor) -> Tensor:
    """Return the NOTES in the output of a model that has a memory."""
    return states[..., -prod(NOTES) :].unflatten(-1, NOTES).float()


def build_module(folder: ModelFolder) -> FusedModel:
    """Return a model of a folder's shape, with random weights."""
    return FusedModel(build_encoder(folder.config.encoder), folder.config.head, len(folder.tensors["lemmas"]))

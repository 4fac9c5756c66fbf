"""An encoder of BERT's kind as a chain of residual blocks, each of which may be narrower than it was published."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn


class Block(NamedTuple):
    """An attention block or a feed-forward block. `output(units(states, mask), states)` gives the next states.

    A *unit* is one value of the block's inner layer: one dimension of a head, or one feed-forward neuron.
    """

    inputs: list[nn.Linear]
    """The layers that compute the units, each with a row per unit."""
    units: Callable[[Tensor, Tensor], Tensor]
    """A function from the states and the attention mask to the units' values."""
    output: Any
    """The module that maps the units back. Its `dense` has a column per unit."""
    step: int
    """How many units pruning drops at a time: as many as a head has."""

    @property
    def has_heads(self) -> bool:
        """Whether the block is attention, in which the units of a head only work together."""
        return len(self.inputs) > 1

    @property
    def width(self) -> int:
        """The number of units."""
        return self.output.dense.in_features

    def keep(self, units: Tensor) -> None:
        """Keep the units with these numbers, and drop the rest."""
        for linear in self.inputs:
            linear.weight = nn.Parameter(linear.weight.detach()[units])
            linear.bias = nn.Parameter(linear.bias.detach()[units])
            linear.out_features = len(units)
        dense = self.output.dense
        dense.weight = nn.Parameter(dense.weight.detach()[:, units].contiguous())
        dense.in_features = len(units)


def blocks(encoder: Any) -> list[Block]:
    """Return an encoder's blocks, from the lowest."""
    return [block for layer in encoder.encoder.layer for block in _blocks_of(layer)]


def _blocks_of(layer: Any) -> tuple[Block, Block]:
    heads = layer.attention.self
    attention = Block(
        inputs=[heads.query, heads.key, heads.value],
        units=lambda states, mask: heads(states, mask)[0],
        output=layer.attention.output,
        step=heads.attention_head_size,
    )
    feed_forward = Block(
        inputs=[layer.intermediate.dense],
        units=lambda states, _: layer.intermediate(states),
        output=layer.output,
        step=heads.attention_head_size,
    )
    return attention, feed_forward


def narrow(encoder: Any) -> Any:
    """Give a new encoder the block widths that pruning recorded in its configuration, if any, and return it."""
    widths = getattr(encoder.config, "block_widths", None)
    if widths:
        for block, width in zip(blocks(encoder.base_model), widths, strict=False):
            block.keep(torch.arange(width))
    return encoder

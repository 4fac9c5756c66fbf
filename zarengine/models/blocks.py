"""An encoder of BERT's kind as a chain of residual blocks, each of which may be narrower than it was published."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn


class Block(NamedTuple):
    """Attention or a feed-forward pair: `output(units(states, mask), states)` gives the next states."""

    inputs: list[nn.Linear]
    """Each has a row per unit."""
    units: Callable[[Tensor, Tensor], Tensor]
    output: Any
    """Its `dense` has a column per unit."""
    step: int
    """How many units go at a time: as many as a head has."""

    @property
    def has_heads(self) -> bool:
        """Whether it is attention, whose units only work together."""
        return len(self.inputs) > 1

    @property
    def width(self) -> int:
        """The number of units."""
        return self.output.dense.in_features

    def keep(self, units: Tensor) -> None:
        """Drop all other units."""
        for linear in self.inputs:
            linear.weight, linear.bias = (nn.Parameter(part.detach()[units]) for part in (linear.weight, linear.bias))
            linear.out_features = len(units)
        dense = self.output.dense
        dense.weight, dense.in_features = nn.Parameter(dense.weight.detach()[:, units].contiguous()), len(units)


def blocks(encoder: Any) -> list[Block]:
    """Return an encoder's blocks, from the lowest."""
    return [block for layer in encoder.encoder.layer for block in _blocks_of(layer)]


def _blocks_of(layer: Any) -> tuple[Block, Block]:
    attention = layer.attention.self
    projections, step = [attention.query, attention.key, attention.value], attention.attention_head_size
    return (
        Block(projections, lambda x, mask: attention(x, mask)[0], layer.attention.output, step),
        Block([layer.intermediate.dense], lambda x, _: layer.intermediate(x), layer.output, step),
    )


def narrow(encoder: Any) -> Any:
    """Give a new encoder the widths that its configuration names, if it is that of a pruned one."""
    if widths := getattr(encoder.config, "block_widths", None):
        for block, width in zip(blocks(encoder.base_model), widths, strict=False):
            block.keep(torch.arange(width))
    return encoder

"""Makes a trained encoder narrower, by dropping the heads and feed-forward units that its answers least depend on.

The method is that of the Optimal Brain Surgeon with Kronecker factors. Dropping some of a block's units costs the
part of their output that the block's other units cannot predict, weighted by how much the model's answers care about
each direction of that output. The cheapest per weight go first, wherever they are. Then, from the lowest block up,
least squares brings what is left as close to the whole encoder's states as it can.
"""

import copy
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from zarengine.models.blocks import Block, blocks
from zarengine.models.encoder import visible_tokens
from zarengine.models.scoring import FORBIDDEN

Batch = Sequence[Tensor]
"""What `pad_windows` gives."""
Step = tuple[Tensor, float]
"""Some units, and what dropping them costs once those of the earlier steps are gone."""
_DAMPING = 0.01


class _Statistics:
    """The covariances of a block's units and of its output's gradients. A token weighs as much as its gradient."""

    def __init__(self) -> None:
        self.units = self.gradients = self.mean = torch.zeros(())
        self.weights = list[Tensor]()

    def watch(self, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        units = inputs[0].detach().flatten(0, 1).to(output.dtype)
        output.requires_grad_().register_hook(lambda gradients: self._add(units, gradients.flatten(0, 1)))

    def _add(self, units: Tensor, gradients: Tensor) -> None:
        weights = gradients.float().norm(dim=1)
        if not self.weights:
            self.mean = (weights / weights.sum()).to(units.dtype) @ units
        self.weights.append(weights)
        roots = (weights[:, None] + 1e-20).sqrt().to(units.dtype)
        units, gradients = (units - self.mean) * roots, gradients / roots
        self.units = self.units + (units.T @ units).float()
        self.gradients = self.gradients + (gradients.T @ gradients).float()

    def factors(self) -> tuple[Tensor, Tensor]:
        weights = torch.cat(self.weights)
        return _damped(self.units / weights.sum()), _damped(self.gradients) * weights.square().sum() / weights.sum()


def _damped(covariance: Tensor, damping: float = _DAMPING) -> Tensor:
    return covariance + torch.diag(covariance.diag() + covariance.diag().mean() + 1e-20) * damping


def prune(model: Any, batches: Sequence[Batch], share: float, bf16: bool) -> None:
    """Keep about a `share` of the weights in the layers of a fused model's encoder, judging by some batches."""
    whole = copy.deepcopy(model).requires_grad_(False)
    for module in whole.modules():
        module.training = isinstance(module, nn.LSTM)  # cuDNN differentiates them only so
    whole.encoder.to(torch.bfloat16 if bf16 else torch.float32)

    def precision() -> Any:
        return torch.autocast(batches[0][0].device.type, torch.bfloat16, bf16, cache_enabled=False)

    statistics = _observe(whole, batches, precision)
    with torch.no_grad():
        parts = blocks(model.encoder)
        steps = [rank_units(part, *found.factors()) for part, found in zip(parts, statistics, strict=True)]
        for part, units in zip(parts, _choose(parts, steps, share), strict=True):
            part.keep(units)
        model.encoder.config.block_widths = [part.width for part in parts]
        with precision():
            _repair(model.encoder.eval(), whole.encoder, batches, [found.weights for found in statistics])


def _observe(model: Any, batches: Sequence[Batch], precision: Callable[[], Any]) -> list[_Statistics]:
    statistics = [_Statistics() for _ in blocks(model.encoder)]
    with ExitStack() as hooks:
        for part, found in zip(blocks(model.encoder), statistics, strict=True):
            hooks.enter_context(part.output.dense.register_forward_hook(found.watch))
        for tokens, words, nodes, lengths, pairs in batches:
            with precision():
                scores = model.scorer(model(tokens, words, nodes, lengths), pairs)
            # The covariance of this gradient is the Fisher information, which needs no labels. Softening the scores
            # makes up for the model's being too sure on text that it was trained on.
            logs = (scores[visible_tokens(nodes, lengths[:, 2])] / 1.5).log_softmax(-1)
            (logs * (logs.detach() / 2).exp() * torch.randn_like(logs).sign()).sum().backward()
    return statistics


def rank_units(block: Block, units: Tensor, gradients: Tensor) -> list[Step]:
    """Return the steps that take a block down to one head, or as many units, each the cheapest that is left."""
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(units))
    columns = torch.linalg.cholesky(gradients).T @ block.output.dense.weight
    left, steps = torch.arange(block.width, device=columns.device), list[Step]()

    def cost(chosen: Tensor) -> float:
        return float((torch.linalg.solve(inverse[chosen][:, chosen], columns.T[chosen]) * columns.T[chosen]).sum())

    while len(left) > block.step:
        places = torch.arange(len(left), device=left.device)
        if block.has_heads:
            chosen = min(places.view(-1, block.step), key=cost)
        else:
            chosen = (columns.square().sum(0) / inverse.diag()).argsort()[: block.step]
        steps.append((left[chosen], cost(chosen)))
        rest = places[~torch.isin(places, chosen)]
        predicted = torch.linalg.solve(inverse[chosen][:, chosen], inverse[chosen][:, rest])
        columns = columns[:, rest] - columns[:, chosen] @ predicted
        inverse, left = inverse[rest][:, rest] - inverse[rest][:, chosen] @ predicted, left[rest]
    return steps


def _choose(parts: Sequence[Block], steps: Sequence[list[Step]], share: float) -> list[Tensor]:
    """Return the units that each block keeps."""
    matrices = [len(part.inputs) + 1 for part in parts]
    costs = [np.maximum.accumulate([cost for _, cost in own]) / size for own, size in zip(steps, matrices, strict=True)]
    excess = (1 - share) * sum(part.width * size for part, size in zip(parts, matrices, strict=True))
    kept = [torch.ones(part.width, dtype=torch.bool) for part in parts]
    for _, block, at in sorted((cost, block, at) for block, own in enumerate(costs) for at, cost in enumerate(own)):
        if excess > 0:
            kept[block][units := steps[block][at][0].cpu()] = False
            excess -= len(units) * matrices[block]
    return [mask.nonzero()[:, 0] for mask in kept]


def _repair(encoder: Any, whole: Any, batches: Sequence[Batch], weights: Sequence[list[Tensor]]) -> None:
    masks = [~visible_tokens(tokens, lengths[:, 0])[:, None, None] * FORBIDDEN for tokens, _, _, lengths, _ in batches]
    ours = theirs = [whole.embeddings(input_ids=batch[0]) for batch in batches]
    for part, original, own in zip(blocks(encoder), blocks(whole), weights, strict=True):
        for linear in part.inputs:
            _refit(linear, ours, (linear(b) - linear(a) for a, b in zip(ours, theirs, strict=True)), own)
        units, dense = list(map(part.units, ours, masks)), part.output.dense
        sums = [original.output.dense(original.units(x, mask)) + x for x, mask in zip(theirs, masks, strict=True)]
        _refit(dense, units, (y - x - dense(u) for y, x, u in zip(sums, ours, units, strict=True)), own)
        ours, theirs = list(map(part.output, units, ours)), list(map(original.output.LayerNorm, sums))


def _refit(linear: nn.Linear, inputs: Sequence[Tensor], errors: Iterable[Tensor], weights: Sequence[Tensor]) -> None:
    """Add to a layer what ridge regression predicts of its errors."""
    covariance = cross = torch.zeros(())
    for states, error, weight in zip(inputs, errors, weights, strict=True):
        roots = weight.sqrt()[:, None]
        rows = nn.functional.pad(states.flatten(0, 1), (0, 1), value=1) * roots
        covariance, cross = (
            covariance + (rows.T @ rows).float(),
            cross + (rows.T @ (error.flatten(0, 1) * roots)).float(),
        )
    change = torch.linalg.solve(_damped(covariance, _DAMPING / 3), cross)
    linear.weight.add_(change[:-1].T)
    linear.bias.add_(change[-1])

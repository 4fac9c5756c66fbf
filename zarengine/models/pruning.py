"""Makes a trained encoder narrower, by dropping the heads and feed-forward units that its answers least depend on.

The method is that of the Optimal Brain Surgeon with Kronecker factors. Dropping some of a block's units costs the
part of their output that the block's other units cannot predict, weighted by how much the model's answers care about
each direction of that output. The cheapest per weight go first, wherever they are. Then, from the lowest block up,
least squares brings what is left as close to the whole encoder's states as it can.
"""

import copy
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from zarengine.models.blocks import Block, blocks
from zarengine.models.encoder import visible_tokens
from zarengine.models.scoring import FORBIDDEN

Batch = Sequence[Tensor]
"""The fused model's inputs for some padded windows: tokens, words, nodes, lengths and pairs."""
_DAMPING = 0.01
_TEMPERATURE = 1.5  # makes up for the model's being too sure on text that it was trained on


class Step(NamedTuple):
    """One step in narrowing a block."""

    units: Tensor
    cost: float
    """Of dropping the units, once those of the earlier steps are gone."""


class _Statistics:
    """The covariances of a block's units and of its output's gradients. A token weighs as much as its gradient."""

    def __init__(self) -> None:
        self.unit_products = torch.zeros(())
        self.gradient_products = torch.zeros(())
        self.unit_mean = torch.zeros(())
        self.token_weights: list[Tensor] = []  # for each batch

    def watch(self, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        """Count a batch in when its gradients come. This is a forward hook for the block's output layer."""
        units = inputs[0].detach().flatten(0, 1).to(output.dtype)
        output.requires_grad_().register_hook(lambda gradients: self._add(units, gradients.flatten(0, 1)))

    def _add(self, units: Tensor, gradients: Tensor) -> None:
        weights = gradients.float().norm(dim=1)
        if not self.token_weights:  # the first batch's mean is near enough
            self.unit_mean = (weights / weights.sum()).to(units.dtype) @ units
        self.token_weights.append(weights)
        roots = (weights[:, None] + 1e-20).sqrt().to(units.dtype)
        units = (units - self.unit_mean) * roots
        gradients = gradients / roots
        self.unit_products = self.unit_products + (units.T @ units).float()
        self.gradient_products = self.gradient_products + (gradients.T @ gradients).float()

    def covariances(self) -> tuple[Tensor, Tensor]:
        """Return the two Kronecker factors: of the units, and of the gradients."""
        weights = torch.cat(self.token_weights)
        of_units = _damped(self.unit_products / weights.sum())
        of_gradients = _damped(self.gradient_products) * weights.square().sum() / weights.sum()
        return of_units, of_gradients


def _damped(covariance: Tensor, damping: float = _DAMPING) -> Tensor:
    """Add to a covariance's diagonal. That of a small sample, rounded to bf16, needs more to be positive definite."""
    diagonal = torch.diag(covariance.diag() + covariance.diag().mean() + 1e-20)
    while damping < 1 and torch.linalg.cholesky_ex(covariance + diagonal * damping).info:
        damping *= 3
    return covariance + diagonal * damping


def prune(model: Any, batches: Sequence[Batch], share: float, bf16: bool) -> None:
    """Keep about a `share` of the weights in the layers of a fused model's encoder, judging by some batches."""
    whole = copy.deepcopy(model).requires_grad_(False)
    for module in whole.modules():
        module.training = isinstance(module, nn.LSTM)  # cuDNN differentiates an LSTM only in training mode
    whole.encoder.to(torch.bfloat16 if bf16 else torch.float32)
    precision = torch.autocast(whole.encoder.device.type, torch.bfloat16, enabled=bf16, cache_enabled=False)
    statistics = _observe(whole, batches, precision)
    with torch.no_grad():
        chain = blocks(model.encoder)
        steps = [rank_units(block, *seen.covariances()) for block, seen in zip(chain, statistics, strict=True)]
        for block, units in zip(chain, _units_to_keep(chain, steps, share), strict=True):
            block.keep(units)
        model.encoder.config.block_widths = [block.width for block in chain]
        with precision:
            _repair(model.encoder.eval(), whole.encoder, batches, [seen.token_weights for seen in statistics])


def _observe(model: Any, batches: Sequence[Batch], precision: torch.autocast) -> list[_Statistics]:
    """Return the statistics of each of the encoder's blocks over some batches."""
    statistics = [_Statistics() for _ in blocks(model.encoder)]
    with ExitStack() as hooks:
        for block, seen in zip(blocks(model.encoder), statistics, strict=True):
            hooks.enter_context(block.output.dense.register_forward_hook(seen.watch))
        for tokens, words, nodes, lengths, pairs in batches:
            with precision:
                scores = model.scorer(model(tokens, words, nodes, lengths), pairs)
            _, _, node_counts = lengths.unbind(1)
            logs = (scores[visible_tokens(nodes, node_counts)] / _TEMPERATURE).log_softmax(-1)
            # The covariance of this sum's gradient is the Fisher information, which needs no labels.
            root_probabilities = (logs.detach() / 2).exp()
            signs = torch.randn_like(logs).sign()
            (logs * root_probabilities * signs).sum().backward()
    return statistics


def rank_units(block: Block, units: Tensor, gradients: Tensor) -> list[Step]:
    """Return the steps that take a block down to one head, or as many units, each the cheapest that is left.

    `units` and `gradients` are the covariances of the block's units and of its output's gradients.
    """
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(units))
    columns = torch.linalg.cholesky(gradients).T @ block.output.dense.weight
    left = torch.arange(block.width, device=columns.device)
    steps = []

    def cost(chosen: Tensor) -> float:
        outputs = columns.T[chosen]
        return float((torch.linalg.solve(inverse[chosen][:, chosen], outputs) * outputs).sum())

    while len(left) > block.step:
        places = torch.arange(len(left), device=left.device)
        if block.has_heads:
            chosen = min(places.view(-1, block.step), key=cost)
        else:
            costs_alone = columns.square().sum(0) / inverse.diag()
            chosen = costs_alone.argsort()[: block.step]
        steps.append(Step(left[chosen], cost(chosen)))

        # The other units take over what they can predict of the chosen ones.
        rest = places[~torch.isin(places, chosen)]
        predicted = torch.linalg.solve(inverse[chosen][:, chosen], inverse[chosen][:, rest])
        columns = columns[:, rest] - columns[:, chosen] @ predicted
        inverse = inverse[rest][:, rest] - inverse[rest][:, chosen] @ predicted
        left = left[rest]
    return steps


def _units_to_keep(chain: Sequence[Block], steps: Sequence[list[Step]], share: float) -> list[Tensor]:
    """Take the steps that are cheapest per weight, in any block, and return the units that each block has left."""
    matrices = [len(block.inputs) + 1 for block in chain]  # each has a row or a column per unit
    offers = []
    for number, own_steps in enumerate(steps):
        costs = np.maximum.accumulate([step.cost for step in own_steps])  # a block's steps must stay in order
        offers += [(cost / matrices[number], number, at) for at, cost in enumerate(costs)]

    excess = (1 - share) * sum(block.width * count for block, count in zip(chain, matrices, strict=True))
    kept = [torch.ones(block.width, dtype=torch.bool) for block in chain]
    for _, number, at in sorted(offers):
        if excess <= 0:
            break
        units = steps[number][at].units.cpu()
        kept[number][units] = False
        excess -= len(units) * matrices[number]
    return [mask.nonzero().flatten() for mask in kept]


def _repair(pruned: Any, whole: Any, batches: Sequence[Batch], token_weights: Sequence[list[Tensor]]) -> None:
    """Refit each block of the pruned encoder, from the lowest, so that its states are near the whole encoder's."""
    masks = []
    whole_states = []
    for tokens, _, _, lengths, _ in batches:
        token_counts, _, _ = lengths.unbind(1)
        masks.append(~visible_tokens(tokens, token_counts)[:, None, None] * FORBIDDEN)
        whole_states.append(whole.embeddings(input_ids=tokens))
    states = whole_states

    for block, whole_block, weights in zip(blocks(pruned), blocks(whole), token_weights, strict=True):
        for linear in block.inputs:
            errors = (linear(wanted) - linear(own) for own, wanted in zip(states, whole_states, strict=True))
            _refit(linear, states, errors, weights)

        units = list(map(block.units, states, masks))
        whole_sums = [  # the residual sums, before the layer norm
            whole_block.output.dense(whole_block.units(inputs, mask)) + inputs
            for inputs, mask in zip(whole_states, masks, strict=True)
        ]
        errors = (
            wanted - inputs - block.output.dense(own_units)
            for wanted, inputs, own_units in zip(whole_sums, states, units, strict=True)
        )
        _refit(block.output.dense, units, errors, weights)
        states = list(map(block.output, units, states))
        whole_states = list(map(whole_block.output.LayerNorm, whole_sums))


def _refit(linear: nn.Linear, inputs: Sequence[Tensor], errors: Iterable[Tensor], weights: Sequence[Tensor]) -> None:
    """Add to a layer what weighted ridge regression predicts of its errors. Each sequence has an item per batch."""
    covariance = torch.zeros(())
    cross_covariance = torch.zeros(())
    for states, error, weight in zip(inputs, errors, weights, strict=True):
        roots = weight.sqrt()[:, None]
        rows = nn.functional.pad(states.flatten(0, 1), (0, 1), value=1) * roots  # the last column is for the bias
        covariance = covariance + (rows.T @ rows).float()
        cross_covariance = cross_covariance + (rows.T @ (error.flatten(0, 1) * roots)).float()
    change = torch.linalg.solve(_damped(covariance, _DAMPING / 3), cross_covariance)
    linear.weight.add_(change[:-1].T)
    linear.bias.add_(change[-1])

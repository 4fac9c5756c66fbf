"""The fused scorer in plain PyTorch: what training differentiates, and the reference for the kernels.

zarengine.kernels.scorer has the formula, and says what a row of `states` holds.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from zarengine.kernels.pairs import UNREACHABLE
from zarengine.kernels.scorer import Choices
from zarengine.schema.relations import SPECIALS

FORBIDDEN = -1e4  # finite, so that a query with no candidates has finite gradients


def pair_network(query: Tensor, candidate: Tensor, table: Tensor, weights: Tensor, pairs: Tensor) -> Tensor:
    """Return the formula's first term, as windows x queries x candidates x relations."""
    units = nn.functional.embedding(_table_rows(pairs), table.to(query.dtype))
    units = units.add_(query[:, :, None]).add_(candidate[:, None]).relu_()
    return (units @ weights.T).float()


def _table_rows(pairs: Tensor) -> Tensor:
    """Return the pairs' features as indexes. An unreachable pair takes any row, since its score is never used."""
    return pairs.long().masked_fill(pairs == UNREACHABLE, 0)


def score_options(
    states: Tensor,
    pairs: Tensor,
    table: Tensor,
    weights: Tensor,
    bias: Tensor,
    dot: int,
    network: Callable[..., Tensor] = pair_network,
) -> Tensor:
    """Return windows x queries x relations x (specials + candidates) scores. The queries are the last nodes."""
    relations, hidden = weights.shape
    sizes = [hidden, hidden, relations * dot, relations * dot]
    query, candidate, query_dot, candidate_dot, specials = states.split([*sizes, states.shape[-1] - sum(sizes)], -1)
    queries = slice(-pairs.shape[1], None)
    query_dot = query_dot.unflatten(-1, (relations, -1))[:, queries]
    candidate_dot = candidate_dot.unflatten(-1, (relations, -1))
    specials = specials.unflatten(-1, (relations, -1))[:, queries]

    scores = network(query[:, queries], candidate, table, weights, pairs)
    scores = scores + nn.functional.embedding(_table_rows(pairs), bias)
    scores = scores.transpose(2, 3) + torch.einsum("bird,bjrd->birj", query_dot, candidate_dot)
    scores = scores.masked_fill((pairs == UNREACHABLE)[:, :, None], FORBIDDEN)
    return torch.cat([specials.float(), scores], -1)


def choose(scores: Tensor, specials: int = SPECIALS) -> Choices:
    """Reduce the scores of all options to what the kernel returns. Option 0 is "none"."""
    probabilities = scores.softmax(-1)[..., 1:]
    best = scores[..., 1:].argmax(-1, keepdim=True)
    return Choices(
        best=(best[..., 0].int() + 1 - specials).cpu().numpy(),
        best_probability=probabilities.gather(-1, best)[..., 0].cpu().numpy(),
        any_probability=probabilities.sum(-1).cpu().numpy(),
    )

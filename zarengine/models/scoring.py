"""The fused scorer in plain PyTorch: what training differentiates, and the reference for the kernel."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from zarengine.kernels.pairs import UNREACHABLE
from zarengine.kernels.scorer import Choices
from zarengine.schema.relations import SPECIALS

FORBIDDEN = -1e4  # finite, so that a query with no candidates has finite gradients


def pair_network(query: Tensor, candidate: Tensor, table: Tensor, weights: Tensor, pairs: Tensor) -> Tensor:
    """Return the formula's first term, as windows x queries x candidates x relations."""
    units = nn.functional.embedding(pairs.long().masked_fill(pairs == UNREACHABLE, 0), table.to(query.dtype))
    return (units.add_(query[:, :, None]).add_(candidate[:, None]).relu_() @ weights.T).float()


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
    query, candidate, *rest = states.split([*sizes, states.shape[-1] - sum(sizes)], -1)
    query_dot, candidate_dot, specials = (part.unflatten(-1, (relations, -1)) for part in rest)
    query, query_dot, specials = (part[:, -pairs.shape[1] :] for part in (query, query_dot, specials))
    unreachable = pairs == UNREACHABLE
    features = pairs.long().masked_fill(unreachable, 0)
    scores = network(query, candidate, table, weights, pairs) + nn.functional.embedding(features, bias)
    scores = scores.transpose(2, 3) + torch.einsum("bird,bjrd->birj", query_dot, candidate_dot)
    return torch.cat([specials.float(), scores.masked_fill(unreachable[:, :, None], FORBIDDEN)], -1)


def choose(scores: Tensor, specials: int = SPECIALS) -> Choices:
    """Reduce scores to what the kernel returns."""
    probabilities = scores.softmax(-1)[..., 1:]
    best = scores[..., 1:].argmax(-1, keepdim=True)
    found = (best[..., 0].int() + 1 - specials, probabilities.gather(-1, best)[..., 0], probabilities.sum(-1))
    return Choices(*(values.cpu().numpy() for values in found))

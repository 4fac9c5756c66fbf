"""The fused scorer in plain PyTorch: what training differentiates, and the reference for the kernel."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from zarengine.kernels.pairs import DISTANCES, FEATURES, MATCHES, SIDES, UNREACHABLE
from zarengine.kernels.scorer import Choices
from zarengine.schema.relations import CONJUNCT, COREFERENCE, HEAD, RELATIONS, SPECIALS

FORBIDDEN = -1e4  # finite, so that a query with no candidates has finite gradients


def pair_network(query: Tensor, candidate: Tensor, table: Tensor, weights: Tensor, pairs: Tensor) -> Tensor:
    """Return the formula's first term, as windows x queries x candidates x relations."""
    units = nn.functional.embedding(pairs.long().masked_fill(pairs == UNREACHABLE, 0), table.to(query.dtype))
    return (units.add_(query[:, :, None]).add_(candidate[:, None]).relu_() @ weights.T).float()


class PairScorer(nn.Module):
    """The scorer's parameters. See zarengine.kernels.scorer for the formula."""

    allowed: Tensor

    def __init__(self, hidden: int, dot: int) -> None:
        super().__init__()
        self.dot, self.network = dot, pair_network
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
        return score_options(states, pairs, *self.tables(), self.dot, self.network)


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

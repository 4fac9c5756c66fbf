import pytest
import torch

from zarengine.kernels.pairs import FEATURES, UNREACHABLE
from zarengine.models.cpu import PairNetwork
from zarengine.models.scoring import pair_network


@pytest.mark.parametrize(
    ("queries", "candidates", "relations", "hidden"), [(1, 1, 1, 16), (5, 9, 8, 48), (20, 20, 3, 7)]
)
def test_scores_and_gradients_agree_with_the_reference(queries, candidates, relations, hidden):
    torch.manual_seed(queries)
    shapes = [(2, queries, hidden), (2, candidates, hidden), (FEATURES, hidden), (relations, hidden)]
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    reachable = torch.rand(2, queries, candidates) < 0.7
    pairs = torch.randint(FEATURES, reachable.shape).byte().masked_fill(~reachable, UNREACHABLE)
    ours, theirs = PairNetwork.apply(*inputs, pairs), pair_network(*inputs, pairs) * reachable[..., None]
    upstream = torch.randn_like(ours) * (torch.rand_like(ours) < 0.8)
    found, expected = ((scores, torch.autograd.grad(scores, inputs, upstream)) for scores in (ours, theirs))
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from zarengine.kernels.pairs import FEATURES, UNREACHABLE, pair_features, pair_features_reference
from zarengine.kernels.scorer import Scorer
from zarengine.models.scoring import choose, score_options


def node_keys(random, count):
    sentence = np.cumsum(random.random(count) < 0.2).astype(np.int32)
    return sentence, random.integers(4, size=count, dtype=np.uint64), random.integers(2, size=count, dtype=np.uint64)


@given(st.integers(0, 2**32), st.integers(0, 90))
def test_pair_features_equal_their_reference(seed, count):
    keys = node_keys(np.random.default_rng(seed), count)
    pairs = pair_features(*keys)
    np.testing.assert_array_equal(pairs, pair_features_reference(*keys))
    assert ((pairs < FEATURES) | (pairs == UNREACHABLE)).all()


@given(st.integers(0, 2**32), st.integers(1, 40), st.integers(1, 11), st.sampled_from([16, 48]), st.integers(2, 6))
def test_every_vector_width_equals_pytorch(seed, count, relations, hidden, specials):
    random, dot = np.random.default_rng(seed), 32
    shapes = [(count, 2 * hidden + relations * (2 * dot + specials)), (FEATURES, hidden), (relations, hidden)]
    states, table, weights = (random.normal(size=shape).astype(np.float32) for shape in shapes)
    bias = np.where(random.random((FEATURES, relations)) < 0.3, -1e4, 0).astype(np.float32)
    pairs, first = pair_features(*node_keys(random, count)), int(random.integers(count))
    tensors = map(torch.from_numpy, (states[None], pairs[None], table, weights, bias))
    expected = choose(score_options(*tensors, dot)[0, first:], specials)

    scorer = Scorer(table, weights, bias, dot, specials)
    for scorer.lanes in [lanes for lanes in (4, 8, 16) if lanes <= scorer.lanes]:
        found = scorer(states, pairs, first, count)
        np.testing.assert_array_equal(found.best, expected.best)
        np.testing.assert_allclose(found.best_probability, expected.best_probability, atol=1e-4)
        np.testing.assert_allclose(found.any_probability, expected.any_probability, atol=1e-4)


def test_shapes_that_would_read_past_an_array_are_refused():
    table, weights, bias = (np.zeros(shape, np.float32) for shape in ((FEATURES, 16), (2, 16), (FEATURES, 2)))
    with pytest.raises(ValueError, match="fit"):
        Scorer(table, weights, bias, dot=10, specials=5)
    with pytest.raises(ValueError, match="fit"):
        Scorer(table, weights, bias, 16, 5)(np.zeros((3, 20), np.float32), np.zeros((3, 3), np.uint8), 0, 3)

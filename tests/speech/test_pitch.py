from itertools import pairwise, product

import numpy as np
import pytest

from zarengine.speech.prosody.acoustics import F0, frame_features
from zarengine.speech.prosody.pitch import RATE, best_path, correlations, correlations_reference


@pytest.mark.parametrize("length", [336, 415, 416, 2000])
def test_correlations_agree_with_the_reference(length):
    samples = np.random.default_rng(length).normal(0.3, 1, length).astype(np.float32)
    np.testing.assert_allclose(correlations(samples), correlations_reference(samples), atol=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_the_path_is_the_best_of_all_paths(seed):
    random, alike = np.random.default_rng(seed), np.zeros((5, 136), np.float32)
    lags, heights = random.choice(np.arange(20, 130, 4), (5, 2), replace=False), random.uniform(0.3, 1, (5, 2))
    np.put_along_axis(alike, lags, heights, 1)

    def merit(path):
        hertz = [RATE / lags[frame, state - 1] * (state > 0) for frame, state in enumerate(path)]
        own = [
            heights[at, state - 1] + 0.025 * np.log2(hertz[at] / 128) if state else 0.45
            for at, state in enumerate(path)
        ]
        moves = [0.7 * abs(np.log2(a / b)) if a and b else 0.25 * (a != b) for a, b in pairwise(hertz)]
        return sum(own) - sum(moves), hertz

    np.testing.assert_allclose(
        best_path(alike, np.zeros(5))[0], max(map(merit, product(range(3), repeat=5)))[1], rtol=1e-4
    )


@pytest.mark.parametrize("harmonics", [range(1, 8), range(3, 8)], ids=["whole", "without its fundamental"])
def test_a_glide_is_tracked_however_it_comes_in_blocks(harmonics):
    hertz = np.geomspace(70, 400, 20 * RATE)
    phase = 2 * np.pi * hertz.cumsum() / RATE
    samples = (sum(np.sin(n * phase) / n for n in harmonics) / 4).astype(np.float32)[:, None]
    whole, pieces = frame_features([samples]), frame_features(np.array_split(samples, 37))
    assert whole.shape == pieces.shape == (1, 2001, 5)
    np.testing.assert_allclose(whole, pieces, atol=0.01)
    np.testing.assert_allclose(whole[0, 3:-4, F0], hertz[::80][3:-3], rtol=0.01)

from types import SimpleNamespace

import numpy as np
import torch

from zarengine.models.export import trace
from zarengine.models.onnx_network import open_session
from zarengine.models.packing import compress, expand
from zarengine.models.quantised import quantise


def test_a_few_huge_inputs_do_not_use_up_the_eight_bits():
    torch.manual_seed(0)
    states = torch.randn(1, 50, 64) * torch.tensor([200.0, 80] + [1] * 62)

    def error(sample):
        model = torch.nn.Sequential(torch.nn.Linear(64, 32)).requires_grad_(False)
        model[0].weight[:, :2] /= 100
        model.encoder, expected = SimpleNamespace(config=SimpleNamespace(model_type="none")), model(states).numpy()
        quantise(model, [[sample]])
        (found,) = open_session(trace(model, {"x": states}).SerializeToString(), {}).run(None, {"x": states.numpy()})
        return np.std(found - expected) / np.std(expected)

    assert error(states) < 0.1 < 0.3 < error(torch.ones(1, 1, 64))


def test_compression_loses_nothing():
    rows = np.random.default_rng(0).normal(0, 8, (300, 70)).round().astype(np.int8)
    stored = compress(tensors := {"rows": rows, "bias": np.ones(3, np.float32)})
    assert sum(array.nbytes for array in stored.values()) < 0.7 * rows.nbytes
    expand(stored)
    np.testing.assert_equal(stored, tensors)

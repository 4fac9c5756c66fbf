"""The GPU path on the CPU, with the kernel in Triton's interpreter."""

import numpy as np
import pytest
import torch

from zarengine.japanese.answering import WindowAnswerer
from zarengine.japanese.features import featuriser_of
from zarengine.kernels.pairs import FEATURES, UNREACHABLE
from zarengine.models.folder import open_model
from zarengine.models.scoring import choose, score_options
from zarengine.models.torch_network import TorchNetwork, load_module

pytest.importorskip("triton", reason="Triton is built for Linux only")
from zarengine.japanese.gpu import GpuAnswerer
from zarengine.kernels.gpu_scorer import best_answers


@pytest.mark.parametrize(("nodes", "relations", "specials", "hidden", "dot"), [(3, 8, 5, 48, 16), (35, 2, 1, 16, 48)])
def test_the_kernel_agrees_with_the_reference(nodes, relations, specials, hidden, dot):
    torch.manual_seed(nodes)
    states = torch.randn(2, nodes, 2 * hidden + relations * (2 * dot + specials)) / 2
    pairs = (
        torch.randint(FEATURES, (2, nodes, nodes)).byte().masked_fill(torch.rand(2, nodes, nodes) < 0.3, UNREACHABLE)
    )
    tables = (
        torch.randn(FEATURES, hidden),
        torch.randn(relations, hidden) / 4,
        -1e4 * (torch.rand(FEATURES, relations) < 0.2),
    )
    expected = choose(score_options(states, pairs, *tables, dot), specials)
    for ours, theirs in zip(best_answers(states, pairs, *tables, dot), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_batches_give_the_answers_of_single_windows_even_when_memory_runs_out():
    folder = open_model("ja")
    model, features = (
        load_module(folder),
        featuriser_of(folder)(["姉は本を買った。読んだ。", "雨だ。", "", "駅で待つ。", "寝た。"]),
    )
    expected, sizes = (
        WindowAnswerer(
            TorchNetwork(model), folder.scorer_tables(), folder.config.head.dot, bool(folder.config.head.memory)
        )(features).choices,
        [],
    )

    def small_memory(_, inputs):
        sizes.append(len(inputs[0]))
        if sizes[-1] > 2:
            raise torch.OutOfMemoryError

    model.register_forward_pre_hook(small_memory)
    for ours, theirs in zip(
        GpuAnswerer(model, folder.config.vocabulary.padding)(features).choices, expected, strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)
    assert max(sizes) > 2

"""The GPU path on the CPU, with the kernel in Triton's interpreter."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from zarengine.japanese.answering import WindowAnswerer
from zarengine.japanese.features import Featuriser, pad_windows
from zarengine.japanese.fused import FusedModel
from zarengine.kernels.pairs import FEATURES, UNREACHABLE
from zarengine.models.encoder import load_encoder, run_in_bf16
from zarengine.models.export import scorer_tables
from zarengine.models.folder import HeadShape
from zarengine.models.scoring import choose, score_options
from zarengine.models.tokenizer import load_splitter
from zarengine.models.torch_network import TorchNetwork

pytest.importorskip("triton", reason="Triton is built for Linux only")
from zarengine.japanese.gpu import GpuAnswerer, plan_passes
from zarengine.kernels.gpu_scorer import best_answers


@pytest.mark.parametrize(("nodes", "relations", "specials", "hidden", "dot"), [(3, 8, 5, 48, 16), (67, 2, 1, 16, 48)])
def test_the_kernel_agrees_with_the_reference(nodes, relations, specials, hidden, dot):
    torch.manual_seed(nodes)
    windows = 2 if nodes < 10 else 1  # the interpreter is slow
    states = torch.randn(windows, nodes, 2 * hidden + relations * (2 * dot + specials)) / 2
    pairs = (
        torch.randint(FEATURES, (windows, nodes, nodes))
        .byte()
        .masked_fill(torch.rand(windows, nodes, nodes) < 0.3, UNREACHABLE)
    )
    tables = (
        torch.randn(FEATURES, hidden),
        torch.randn(relations, hidden) / 4,
        -1e4 * (torch.rand(FEATURES, relations) < 0.2),
    )
    expected = choose(score_options(states, pairs, *tables, dot), specials)
    for ours, theirs in zip(best_answers(states, pairs, *tables, dot), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_the_kernel_compiles_for_real_gpus_and_spills_no_registers(tmp_path):
    script = Path(__file__).parents[2] / "benchmarks" / "gpu.py"
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    report = subprocess.check_output([sys.executable, script, "compile", "--here"], env=environment, text=True)
    assert re.fullmatch(r"sm_80: \d+ registers, 0 bytes spilled; sm_90: \d+ registers, 0 bytes spilled\n", report)


@pytest.fixture
def tiny(encoders):
    """A random model with a memory, texts of one window and of several, and its answers on the CPU's path."""
    torch.manual_seed(0)
    name = str(encoders("xlm-roberta"))
    shape = HeadShape(width=32, hidden=32, dot=16, memory=2)
    model = FusedModel(load_encoder(name), shape, lemmas=0).eval()
    featuriser = Featuriser(load_splitter(name), np.zeros(0, np.uint64), window=16, context=4, memory=2)
    features = featuriser(
        ["姉は本を買った。兄が駅で待つ。雨が降った。皿を落とした。先生は見た。", "雨だ。", "", "寝た。"]
    )
    assert any(len(memory.nodes) for memory in features.memories)
    tables = list(scorer_tables(model).values())
    return model, features, WindowAnswerer(TorchNetwork(model), tables, shape.dot, with_notes=True)(features)


@pytest.mark.parametrize("room", [16, 1])
def test_passes_give_the_answers_of_single_windows_even_when_memory_runs_out(tiny, room):
    model, features, expected = tiny
    shapes = []

    def small_memory(_, inputs):
        shapes.append(inputs[0].shape)
        if len(inputs[0]) > room:
            raise torch.OutOfMemoryError

    model.register_forward_pre_hook(small_memory)
    found = GpuAnswerer(model, padding=1)(features)
    for ours, theirs in zip([*found.choices, found.notes], [*expected.choices, expected.notes], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-3)
    assert (shapes[0], shapes[-1]) == ((16, 32), (room, 32))


def test_an_encoder_in_bf16_gives_nearly_the_same_states(tiny):
    model, features, _ = tiny
    inputs = [torch.from_numpy(array) for array in pad_windows([features.window(0), features.window(1)], 1)[:4]]
    expected = model(*inputs)
    run_in_bf16(model.encoder)
    assert 0 < (model(*inputs) - expected).abs().max() < 0.1


def test_passes_hold_each_window_once_and_are_few_and_full():
    lengths = np.random.default_rng(0).integers(3, 257, 2000)
    passes = list(plan_passes(lengths, 1 << 16))
    assert sorted(np.concatenate(passes)) == list(range(len(lengths)))
    sizes = [len(members) * lengths[members].max() for members in passes]
    assert max(sizes) <= 1 << 16
    assert len(passes) <= 7
    assert sum(sizes) < 1.3 * lengths.sum()

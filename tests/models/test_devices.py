"""The choice of device. A file stands for the driver, and torch is told what GPU it has."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from zarengine.models import devices
from zarengine.models.folder import open_model
from zarengine.models.network import Placement
from zarengine.resolve.resolving import ResolveOptions, ResolveStage

pytest.importorskip("triton", reason="Triton is built for Linux only")


@pytest.fixture
def gpu(monkeypatch, tmp_path):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    monkeypatch.setattr(devices, "_DRIVERS", [tmp_path])
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (9, 0))
    return monkeypatch


@pytest.mark.parametrize(
    ("options", "device"),
    [({}, "cuda"), ({"device": "cpu"}, "cpu"), ({"backend": "onnx"}, "cpu"), ({"language": "en"}, "cpu")],
)
def test_japanese_goes_to_the_gpu_unless_told_otherwise(gpu, options, device):
    stage = ResolveStage(ResolveOptions(**options))
    assert stage.needs_gpu == (device == "cuda")
    assert stage.settings()["backend"] == ("torch" if device == "cuda" else "onnx")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda patch: patch.setenv("CUDA_VISIBLE_DEVICES", ""),
        lambda patch: patch.setattr(devices, "_DRIVERS", []),
        lambda patch: patch.setattr(torch.cuda, "is_available", lambda: False),
        lambda patch: patch.setattr(torch.cuda, "get_device_capability", lambda: (6, 1)),
    ],
)
def test_a_gpu_that_cannot_be_used_leaves_the_cpu(gpu, spoil):
    spoil(gpu)
    assert devices.place(open_model("ja"), Placement()).device == "cpu"


@pytest.mark.skipif(not Path("/dev/nvidiactl").exists(), reason="there is no GPU")
def test_a_real_gpu_gives_the_answers_of_the_cpu():
    script = """
import zarengine
text = "姉は駅で切符を買った。改札で落とした。"
found = [zarengine.load("ja", device=device)(text).predicates[-1].arguments for device in ("cpu", "cuda")]
assert [argument.text for argument in found[0]] == [argument.text for argument in found[1]]
"""
    plain = {
        name: value for name, value in os.environ.items() if name not in ("TRITON_INTERPRET", "CUDA_VISIBLE_DEVICES")
    }
    subprocess.run([sys.executable, "-c", script], env=plain, check=True)

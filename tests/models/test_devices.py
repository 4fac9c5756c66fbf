"""The choice of device. A file stands for the driver, and torch is told what GPU it has."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pytest
import torch

from zarengine.corpus.reader import ReadOptions, whole_files
from zarengine.models import devices
from zarengine.models.folder import open_model
from zarengine.models.network import Placement
from zarengine.resolve import resolving
from zarengine.resolve.resolving import ResolveOptions, ResolveStage
from zarengine.runtime import job
from zarengine.runtime.inputs import find_inputs
from zarengine.runtime.processing import Processor
from zarengine.runtime.shards import Shard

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


TEXT = "姉は駅で切符を買った。改札で落とした。"


def test_a_failing_gpu_that_we_chose_gives_way_to_the_cpu_with_one_line(gpu, run):
    gpu.setattr(torch.nn.Module, "to", lambda *_: fail("Failed to find C compiler.\nMore."))
    result = run("resolve", "--text", TEXT)
    assert (result.status, result.rows) == (0, run("resolve", "--text", TEXT, "--device", "cpu").rows)
    line = "zarengine: Cannot use the device cuda: Failed to find C compiler. Running on the CPU instead."
    assert result.err.splitlines()[:-1] == [line]  # the last is the summary


def fail(message):
    raise RuntimeError(message)


def test_a_failing_device_that_the_user_named_stops_the_run(run):
    """Torch's `meta` device takes a model, and fails only once it has to answer."""
    result = run("resolve", "--text", "Ann left. She ran.", "--model", "en", "--device", "meta")
    (line,) = result.err.splitlines()
    assert (result.status, result.rows) == (2, [])
    assert "Cannot use the device meta" in line


@pytest.mark.parametrize("name", ["ja", "en"])
def test_the_trial_accepts_other_rounding_and_refuses_wrong_answers(name):
    folder = open_model(name)
    expected = devices.trial_answers(devices.open_resolver(folder, Placement(device="cpu")))
    other = devices.open_resolver(folder, Placement("torch", "cpu:0"))  # not plainly the CPU, so it is tried
    with torch.nn.modules.module.register_module_forward_hook(spoil_lstms):
        wrong = devices.trial_answers(other)
    with pytest.raises(ValueError, match="differ from the CPU"):
        devices.check_agreement(expected, wrong)


def spoil_lstms(module, _, output):
    return (output[0].flip(1) * -3, None) if isinstance(module, torch.nn.LSTM) else None


def test_a_device_that_fails_later_stops_the_run_and_makes_no_row(run, jsonl, tmp_path):
    source = jsonl([{"text": "Ann left. She ran."}])
    arguments = ("resolve", source, "-o", tmp_path / "out", "--model", "en")
    with pytest.MonkeyPatch.context() as patch:

        def open_and_then_fail(folder, asked):
            resolver = devices.open_resolver(folder, replace(asked, device="cpu", backend="torch"))
            resolver.network.device = torch.device("meta")
            return resolver

        patch.setattr(resolving, "open_resolver", open_and_then_fail)
        result = run(*arguments, "--device", "cuda")
    assert (result.status, "Cannot use the device meta" in result.err) == (2, True)
    assert not list((tmp_path / "out").glob("*.parquet"))
    assert run(*arguments, "--device", "cpu").status == 0


def test_a_gpu_gets_larger_batches_with_the_same_records(gpu, jsonl):
    class Echo:
        needs_gpu = False

        def __call__(self, records):
            return records

    files, _ = find_inputs([str(jsonl([{"text": f"{number} {TEXT}"} for number in range(3000)]))], None, ReadOptions())
    stage = Echo()
    found = []
    for stage.needs_gpu in (False, True):
        pieces = list(Processor(stage, ReadOptions())([Shard(0, whole_files(files))]))
        found.append((len(pieces), pa.Table.from_batches([piece.batch for piece in pieces])))
    (usual, records), (joined, same_records) = found
    assert (joined, same_records) == (-(-usual // 4), records)
    assert usual > 4


@pytest.mark.parametrize(("records", "streams_on_ray"), [(1000, True), (1, False)])
def test_a_large_input_feeds_a_gpu_from_several_cores(monkeypatch, jsonl, records, streams_on_ray):
    monkeypatch.setattr(job, "_WORTH_RAY_FOR_GPU", 1000)
    monkeypatch.setattr(job, "_LARGEST_STREAMED", 3 << 20)
    source = jsonl([{"text": "a" * (4_000_000 // records)}] * records)
    files, _ = find_inputs([str(source)], None, ReadOptions())
    on_gpu, on_cpu = (job.Job(SimpleNamespace(needs_gpu=needs), files, workers=2) for needs in (True, False))
    assert (on_gpu._cluster(for_folder=True), on_cpu._cluster(for_folder=True)) == ("local", None)
    assert bool(on_gpu._cluster(for_folder=False)) == streams_on_ray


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

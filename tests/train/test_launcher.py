import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from safetensors.numpy import load_file

# Batches of 7 leave a last update of 3, and 60 tokens a pass need several passes, some of them empty on one rank.
CHANGES = ["optimiser.epochs=2", "optimiser.batch=7", "optimiser.head_rate=2e-3", "data.joined=0", "validate_every=100"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def launch(recipe, output, *changes, place=("--num_accelerators=2",), port=None):
    launcher = [Path(sys.executable).with_name("deepspeed"), *place, "--master_addr=127.0.0.1"]
    command = [
        *launcher,
        f"--master_port={port or free_port()}",
        "--module",
        "zarengine.train",
        recipe,
        f"output={output}",
    ]
    return subprocess.Popen(
        [*command, *CHANGES, "optimiser.tokens=60", *changes], env=os.environ | {"OMP_NUM_THREADS": "1"}
    )


def assert_same_weights(first, second):
    ours, theirs = (load_file(f"{output}.training/best.safetensors") for output in (first, second))
    # Adam magnifies rounding noise where the true gradient is zero, as it is for the attention keys' biases.
    for name in (name for name in theirs if not name.endswith("key.bias")):
        assert np.abs(ours[name] - theirs[name]).mean() < 2e-5, name


@pytest.fixture(scope="module")
def alone(run, recipe, tmp_path_factory):
    output = tmp_path_factory.mktemp("alone") / "model"
    assert run("train", recipe, f"output={output}", *CHANGES).status == 0
    return output


def test_two_ranks_with_a_users_zero_2_json_equal_one_rank(recipe, alone, tmp_path):
    config = {"zero_optimization": {"stage": 2}, "train_batch_size": 999}
    (tmp_path / "ds.json").write_text(json.dumps(config))
    assert launch(recipe, tmp_path / "model", f"deepspeed.config={tmp_path / 'ds.json'}").wait() == 0
    assert_same_weights(tmp_path / "model", alone)


def test_two_nodes_of_a_hostfile_equal_one_rank(recipe, alone, tmp_path):
    (tmp_path / "hosts").write_text("localhost slots=1\n127.0.0.1 slots=1\n")
    place, port = (f"--hostfile={tmp_path / 'hosts'}", "--no_ssh"), free_port()
    nodes = [launch(recipe, tmp_path / "model", place=(*place, f"--node_rank={n}"), port=port) for n in range(2)]
    assert [node.wait(120) for node in nodes] == [0, 0]
    assert_same_weights(tmp_path / "model", alone)


@pytest.mark.parametrize("zero", [2, 3])
def test_two_ranks_that_are_killed_and_resumed_equal_one_rank(run, recipe, alone, tmp_path, zero):
    arguments = (recipe, tmp_path / "model", f"deepspeed.zero={zero}", "checkpoint_minutes=0")
    process = launch(*arguments)
    while process.poll() is None and not list(tmp_path.glob("model.training/checkpoints/update-[3-7]-*")):
        time.sleep(0.005)
    for member in [*psutil.Process(process.pid).children(recursive=True)[::-1], process]:
        member.kill()
    process.wait()
    assert not (tmp_path / "model").exists()
    assert launch(*arguments).wait() == 0
    assert_same_weights(tmp_path / "model", alone)
    assert run("resolve", "--text", "本を買った。", "--model", tmp_path / "model").status == 0


@pytest.mark.parametrize("change", ["deepspeed.zero=1", "deepspeed.zero=3", "deepspeed.checkpoint_activations=true"])
def test_one_rank_learns_the_same_however_it_saves_memory(run, recipe, alone, tmp_path, change):
    assert run("train", recipe, f"output={tmp_path / 'model'}", *CHANGES, change).status == 0
    assert_same_weights(tmp_path / "model", alone)


@pytest.mark.parametrize("task", ["fused", "as-pzero"])
def test_bf16_with_zero_3_has_the_loss_of_fp32(run, recipe, tmp_path, task):
    losses, common = [], (f"task={task}", "optimiser.updates=5", "optimiser.head_rate=2e-3")
    for precision, zero in (("bf16", 3), ("fp32", 0)):
        changes = (f"optimiser.precision={precision}", f"deepspeed.zero={zero}", f"output={tmp_path / precision}")
        assert run("train", recipe, *common, *changes).status == 0
        losses.append(json.loads((tmp_path / f"{precision}.training/metrics.jsonl").read_text().split("\n")[0])["loss"])
    assert losses[0] != losses[1] == pytest.approx(losses[0], rel=0.02)

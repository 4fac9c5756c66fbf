"""Faults, on a real Ray with two nodes on loopback."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow.parquet as pq
import pytest
import ray
from ray.cluster_utils import Cluster
from safetensors.numpy import load_file

import zarengine
from zarengine.corpus.reader import ReadOptions
from zarengine.resolve.resolving import ResolveOptions, ResolveStage
from zarengine.runtime.actors import first_pool
from zarengine.runtime.cluster import private_environment
from zarengine.runtime.inputs import find_inputs
from zarengine.runtime.job import Job

NODE = {"num_cpus": 1, "object_store_memory": 200 << 20}


@pytest.fixture(scope="module")
def cluster():
    with (
        TemporaryDirectory(prefix="zar-", ignore_cleanup_errors=True) as scratch,
        private_environment(scratch),
    ):
        found = Cluster(initialize_head=True, head_node_args=NODE | {"include_dashboard": False})
        found.add_node(**NODE)
        ray.init(found.address, log_to_driver=False)
        yield found
        ray.shutdown()
        found.shutdown()


@pytest.fixture
def undisturbed(run, corpus, tmp_path):
    run("resolve", corpus, "-o", tmp_path / "undisturbed.parquet")
    return pq.read_table(tmp_path / "undisturbed.parquet")


def job_with(hook, corpus, cluster):
    """A job whose workers call the hook with the ids that they are about to resolve."""

    class Hooked(ResolveStage):
        def __call__(self, records):
            hook([row["id"] for row in records.to_pylist() if not row["error"]])
            return super().__call__(records)

    return Job(Hooked(ResolveOptions()), find_inputs([str(corpus)], None, ReadOptions())[0], address=cluster.address)


def test_every_stage_and_output_equals_the_one_in_process(run, cluster, corpus, undisturbed, gold_file, tmp_path):
    on_ray = ("--address", cluster.address)
    assert run("resolve", corpus, "-o", tmp_path / "out", *on_ray).status == 0
    assert pq.read_table(tmp_path / "out") == undisturbed
    assert run("resolve", corpus, *on_ray).rows == run("resolve", corpus).rows
    assert "--text-field" in run("resolve", corpus, "--text-field", "body", *on_ray).err
    for command, source in (("mine", corpus), ("augment", gold_file)):
        run(command, source, "-o", here := tmp_path / command)
        run(command, source, "-o", there := tmp_path / f"{command}-ray", *on_ray)
        shards = [[path.read_bytes() for path in sorted(folder.glob("part-*"))] for folder in (here, there)]
        assert shards[0] == shards[1] != []


def test_an_actor_that_is_killed_costs_nothing(cluster, corpus, undisturbed, tmp_path):
    def die_once(ids):
        if any(name.endswith("2.jsonl:1") for name in ids) and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    job_with(die_once, corpus, cluster).write(str(tmp_path / "out"))
    assert (tmp_path / "died").exists()
    assert pq.read_table(tmp_path / "out") == undisturbed


def test_a_record_that_always_kills_its_worker_is_isolated(cluster, corpus, undisturbed, tmp_path):
    def die(ids):
        if any(name.endswith("2.jsonl:2") for name in ids):
            os.kill(os.getpid(), signal.SIGKILL)

    (job := job_with(die, corpus, cluster)).write(str(tmp_path / "out"))
    rows, expected = pq.read_table(tmp_path / "out").to_pylist(), undisturbed.to_pylist()
    assert job.tally.rejected == {"Crashed its worker": 1}
    assert (rows[5]["text"], rows[:5], rows[6:]) == (expected[5]["text"], expected[:5], expected[6:])


def test_a_node_that_is_killed_costs_nothing(cluster, corpus, undisturbed, tmp_path):
    (node,) = cluster.worker_nodes
    doomed = node.node_id

    def hang_there(ids):
        if ray.get_runtime_context().get_node_id() == doomed:
            (tmp_path / "busy").touch()
            time.sleep(60)
        while not (tmp_path / "busy").exists():
            time.sleep(0.05)

    job = job_with(hang_there, corpus, cluster)
    job.progress = lambda records, size: (
        records and cluster.worker_nodes and cluster.remove_node(node, allow_graceful=False)
    )
    job.write(str(tmp_path / "out"))
    assert not cluster.worker_nodes
    cluster.add_node(**NODE)
    assert pq.read_table(tmp_path / "out") == undisturbed


def test_a_driver_that_is_killed_is_resumed_with_other_workers(run, cluster, jsonl, stories, tmp_path):
    source, out = jsonl({"text": text, "filler": "x" * 8000} for text in stories * 60), tmp_path / "out"
    with subprocess.Popen(
        [sys.executable, "-m", "zarengine", "resolve", source, "-o", out, "--address", cluster.address]
    ) as driver:
        while driver.poll() is None and not list(out.glob("part-*")):
            time.sleep(0.02)
        driver.kill()
    assert '"complete": false' in (out / "_manifest.json").read_text()
    assert "were done before" in run("resolve", source, "-o", out, "--address", cluster.address, "--workers", 1).err
    run("resolve", source, "-o", tmp_path / "one.parquet")
    assert pq.read_table(out) == pq.read_table(tmp_path / "one.parquet")


def test_a_full_disk_stops_the_run_and_loses_nothing(run, cluster, corpus, undisturbed, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=48k", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        full = run("resolve", corpus, "-o", disk / "out", "--address", cluster.address)
        assert (full.status, "No space left" in full.err) == (2, True)
        subprocess.run(["mount", "-o", "remount,size=10m", disk], check=True)
        assert run("resolve", corpus, "-o", disk / "out", "--address", cluster.address).status == 0
        assert pq.read_table(disk / "out") == undisturbed
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_the_resolver_in_ray_data(cluster, resolver, stories):
    dataset = ray.data.from_items([{"text": text} for text in stories])
    rows = dataset.map_batches(
        zarengine.Resolver, batch_format="pyarrow", compute=ray.data.ActorPoolStrategy(size=1)
    ).take_all()
    assert {row["text"]: row["predicates"] for row in rows} == {text: resolver(text)["predicates"] for text in stories}


def test_ray_train_on_two_nodes_learns_what_one_process_does(run, cluster, recipe, tmp_path):
    assert run("train", recipe, f"output={tmp_path / 'ray'}", "--address", cluster.address, "--workers", 2).status == 0
    run("train", recipe, f"output={tmp_path / 'here'}")
    ours, theirs = (load_file(Path(tmp_path, f"{name}.training", "best.safetensors")) for name in ("ray", "here"))
    np.testing.assert_allclose(ours["model.project.weight"], theirs["model.project.weight"], atol=1e-3)


@pytest.mark.parametrize(
    ("resources", "needs_gpu", "asked", "pool"),
    [
        ({"CPU": 8}, False, None, (8, 0)),
        ({}, False, None, (1, 0)),
        ({"CPU": 8}, True, 96, (96, 1 / 12)),
        ({"CPU": 96, "GPU": 1}, True, 96, (96, 1 / 12)),
        ({"CPU": 8, "GPU": 2}, True, None, (8, 1 / 4)),
    ],
)
def test_the_first_pool(resources, needs_gpu, asked, pool):
    assert first_pool(resources, needs_gpu, asked) == pool


def test_the_pool_asks_for_more_room_and_uses_a_node_that_joins(cluster, corpus, undisturbed, tmp_path):
    def wait_for_three_nodes(ids):
        (tmp_path / f"node-{ray.get_runtime_context().get_node_id()}").touch()
        while len(list(tmp_path.glob("node-*"))) < 3:
            time.sleep(0.05)

    with ThreadPoolExecutor(1) as driver:
        done = driver.submit(job_with(wait_for_three_nodes, corpus, cluster).write, str(tmp_path / "out"))
        while len(list(tmp_path.glob("node-*"))) < 2 and not done.done():
            time.sleep(0.05)
        node = cluster.add_node(**NODE)
        try:
            done.result(120)
        finally:
            (tmp_path / "node-none").touch()
            cluster.remove_node(node, allow_graceful=False)
    assert pq.read_table(tmp_path / "out") == undisturbed

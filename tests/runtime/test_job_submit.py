"""`ray job submit` as docs/scale.md shows it, on a cluster whose Python has Ray and no zarengine."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pyarrow.parquet as pq
import pytest

from zarengine.runtime.cluster import private_environment

# `ray start` adds no second node while Ray is kept to loopback.
CLUSTER = """
import sys, time
from ray.cluster_utils import Cluster
node = {"num_cpus": 1, "object_store_memory": 200 << 20, "dashboard_agent_listen_port": 0}
cluster = Cluster(True, head_node_args=node | {"include_dashboard": True, "dashboard_port": int(sys.argv[1])})
cluster.add_node(**node)
print("ready", flush=True)
time.sleep(900)
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.mark.job
def test_a_job_brings_the_wheel_to_two_bare_nodes(run, jsonl, stories, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "bare"], check=True)
    subprocess.run([tmp_path / "bare/bin/pip", "install", "-q", "ray[default]"], check=True)
    wheel_command = ["-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path / "dist", Path(__file__).parents[2]]
    subprocess.run([sys.executable, *wheel_command], check=True)
    (wheel,) = (tmp_path / "dist").iterdir()
    source, ray = jsonl({"text": text, "filler": "x" * 2000} for text in stories * 100), tmp_path / "bare/bin/ray"
    dashboard = free_port()
    with TemporaryDirectory(prefix="zar-", ignore_cleanup_errors=True) as scratch, private_environment(scratch) as real:
        environment = os.environ | {
            "RAY_TMPDIR": scratch,
            "RAY_AUTH_MODE": "token",
            "PIP_CACHE_DIR": f"{real['HOME']}/.cache/pip",
        }
        options = {"env": environment | {"PATH": f"{tmp_path}/bare/bin:/usr/bin:/bin"}, "cwd": tmp_path}
        submit = [ray, "job", "submit", f"--address=http://127.0.0.1:{dashboard}", "--working-dir=dist"]
        needs = json.dumps({"pip": [f"${{RAY_RUNTIME_ENV_CREATE_WORKING_DIR}}/{wheel.name}"]})
        nodes = subprocess.Popen(
            [tmp_path / "bare/bin/python", "-c", CLUSTER, str(dashboard)], stdout=subprocess.PIPE, **options
        )
        try:
            assert b"ready\n" in iter(nodes.stdout.readline, b"")
            job = [*submit, "--runtime-env-json", needs, "--", "zarengine", "resolve", source, "-o", tmp_path / "out"]
            subprocess.run(job, check=True, timeout=600, **options)
            logs = Path(scratch, "ray/session_latest/logs").glob("worker-*.out")
            assert any(":actor_name:Worker" in log.read_text() for log in logs)
        finally:
            for process in [*psutil.Process(nodes.pid).children(recursive=True), nodes]:
                process.kill()
    assert pq.read_table(tmp_path / "out").to_pylist() == run("resolve", source).rows

"""`ray job submit` as docs/scale.md shows it, on a cluster whose Python has Ray and no zarengine."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pyarrow.parquet as pq
import pytest

from zarengine.runtime.cluster import private_environment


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
    port, dashboard, nodes = free_port(), free_port(), []
    with TemporaryDirectory(prefix="zar-", ignore_cleanup_errors=True) as scratch, private_environment(scratch) as real:
        environment = os.environ | {"RAY_TMPDIR": scratch, "PIP_CACHE_DIR": f"{real['HOME']}/.cache/pip"}
        options = {"env": environment | {"PATH": f"{tmp_path}/bare/bin:/usr/bin:/bin"}, "cwd": tmp_path}
        start = [
            ray,
            "start",
            "--block",
            "--num-cpus=1",
            "--node-ip-address=127.0.0.1",
            "--dashboard-agent-listen-port=0",
        ]
        submit = [ray, "job", "submit", f"--address=http://127.0.0.1:{dashboard}", "--working-dir=dist"]
        needs = json.dumps({"pip": [f"${{RAY_RUNTIME_ENV_CREATE_WORKING_DIR}}/{wheel.name}"]})
        try:
            for role in (
                ["--head", f"--port={port}", f"--dashboard-port={dashboard}"],
                [f"--address=127.0.0.1:{port}"],
            ):
                nodes.append(subprocess.Popen([*start, *role], **options))
                time.sleep(15)
            job = [*submit, "--runtime-env-json", needs, "--", "zarengine", "resolve", source, "-o", tmp_path / "out"]
            subprocess.run(job, check=True, timeout=600, **options)
            # Each node has one core, so two workers have run on two nodes.
            logs = Path(scratch, "ray/session_latest/logs").glob("worker-*.out")
            assert sum(":actor_name:Worker" in log.read_text() for log in logs) == 2
        finally:
            for node in nodes:
                for process in [*psutil.Process(node.pid).children(recursive=True), node]:
                    process.kill()
    assert pq.read_table(tmp_path / "out").to_pylist() == run("resolve", source).rows

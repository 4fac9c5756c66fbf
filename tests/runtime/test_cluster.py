import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pyarrow.parquet as pq
import pytest

from zarengine.runtime import stage


@pytest.fixture
def traced(tmp_path):
    """Run Python with an empty home folder, and return the addresses that it used and what it left in that folder.

    It gets a network namespace of its own, so that nothing could get out even if it tried.
    """
    isolated = ["unshare", "--net", "--pid", "--kill-child", "--mount-proc"]
    if not all(map(shutil.which, ("strace", "unshare", "ip"))) or subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("needs strace, ip and the right to make a network namespace")
    (home := tmp_path / "home").mkdir()
    ours = ("RAY_", "AWS_", "GLOO_", "NCCL_", "ORT_", "HF_", "XDG_", "CI")
    plain = {name: value for name, value in os.environ.items() if not name.startswith(ours)}

    def call(*arguments, **variables):
        tracer = [
            "strace",
            "-f",
            "--seccomp-bpf",
            "-qq",
            "-e",
            "connect,bind,sendto,sendmmsg",
            "-o",
            tmp_path / "trace",
        ]
        line = [*isolated, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *tracer, sys.executable, *arguments]
        subprocess.run(line, env=plain | {"HOME": str(home), **variables}, check=True, timeout=300)
        trace = (tmp_path / "trace").read_text(errors="replace")
        addresses = re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', trace)
        return {address.removeprefix("::ffff:") for address in addresses} - {"::1"}, list(home.iterdir())

    return call


def test_resolving_contacts_nothing_and_stores_nothing(traced):
    # ONNX Runtime's telemetry, if it is on, makes its first call after some seconds.
    assert traced("-c", "import time, zarengine; zarengine.load('ja')('本を買った。'); time.sleep(12)") == (set(), [])


def test_a_ray_that_we_start_keeps_to_loopback_and_leaves_the_home_folder_alone(traced, corpus, tmp_path):
    assert traced("-m", "zarengine", "resolve", corpus, "-o", tmp_path / "out", "--address=local") == (
        {"127.0.0.1"},
        [],
    )
    assert len(pq.read_table(tmp_path / "out")) == 10


def test_a_program_can_start_one_twice(traced, corpus, tmp_path):
    script = (
        "import sys, zarengine\nfor end in 'ab': zarengine.mine_corpus(sys.argv[1], sys.argv[2] + end, address='local')"
    )
    assert traced("-c", script, corpus, tmp_path / "mined-") == ({"127.0.0.1"}, [])
    assert (tmp_path / "mined-b/part-000000.arrow").exists()


def test_ray_train_keeps_to_loopback_too(traced, recipe, tmp_path):
    command = ("-m", "zarengine", "train", recipe, f"output={tmp_path / 'out'}", "--address=local", "--workers=2")
    assert traced(*command, XDG_CACHE_HOME=str(tmp_path / "cache")) == ({"127.0.0.1"}, [])
    assert (tmp_path / "out/graph.onnx").exists()


def test_a_small_job_never_imports_ray(corpus, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "zarengine", "resolve", corpus, "-o", tmp_path / "out"]
    imported = re.findall(r"\| +(\w+)", subprocess.run(command, capture_output=True, text=True, check=True).stderr)
    assert "onnxruntime" in imported
    assert not {"ray", "torch"} & set(imported)


def test_a_private_ray_starts_under_a_long_tmpdir_and_goes_with_its_killed_driver(tmp_path):
    (long := tmp_path / ("long" * 30)).mkdir()
    script = """from zarengine.runtime.cluster import connected
with connected("local", 1):
    print(flush=True)
    input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(long)}, **pipes) as driver:
        assert driver.stdout.readline() == b"\n"
        left = psutil.Process(driver.pid).children(recursive=True)
        (scratch,) = {process.environ().get("RAY_TMPDIR") for process in left} - {None}
        driver.kill()

    def is_running(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + 30
    while left and time.monotonic() < deadline:
        left = list(filter(is_running, left))
        time.sleep(0.05)
    assert (left, os.path.exists(scratch)) == ([], False)


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/slice/job", {"slice/cpu.max": "50000 100000", "slice/job/cpu.max": "max 100000"}, 1),
        ("2:cpu,cpuacct:/docker/a", {"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"}, 4),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_a_containers_limit_decides_the_cores(tmp_path, monkeypatch, membership, files, cores):
    for name, content in (files | {"own": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content + "\n")
    monkeypatch.setattr(stage, "_CGROUPS", tmp_path)
    monkeypatch.setattr(stage, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert stage.usable_cores() == cores

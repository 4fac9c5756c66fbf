import os
import re
import shutil
import subprocess
import sys

import pyarrow.parquet as pq
import pytest


@pytest.mark.parametrize("command", ["resolve", "train"])
def test_a_ray_that_we_start_keeps_to_loopback_and_leaves_the_home_folder_alone(corpus, recipe, tmp_path, command):
    """It runs in a network namespace of its own, so that nothing could get out even if it tried."""
    if not all(map(shutil.which, ("strace", "unshare", "ip"))) or subprocess.run(["unshare", "-n", "true"]).returncode:
        pytest.skip("needs strace, ip and the right to make a network namespace")
    (home := tmp_path / "home").mkdir()
    plain = {name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "AWS_", "GLOO_"))}
    arguments = (
        [corpus, "-o", tmp_path / "out"]
        if command == "resolve"
        else [recipe, f"output={tmp_path / 'out'}", "--workers=2"]
    )
    traced = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "connect,bind,sendto,sendmmsg", "-o", tmp_path / "trace"]
    line = [*traced, sys.executable, "-m", "zarengine", command, *arguments, "--address", "local"]
    isolated = ["unshare", "--net", "--pid", "--kill-child", "--mount-proc", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    subprocess.run([*isolated, *line], env=plain | {"HOME": str(home), "OMP_NUM_THREADS": "1"}, check=True, timeout=200)
    addresses = set(
        re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', (tmp_path / "trace").read_text(errors="replace"))
    )
    assert {"127.0.0.1"} <= {address.removeprefix("::ffff:") for address in addresses} <= {"127.0.0.1", "::1"}
    assert not list(home.iterdir())
    assert (
        len(pq.read_table(tmp_path / "out")) == 10 if command == "resolve" else (tmp_path / "out/graph.onnx").exists()
    )


def test_a_small_job_never_imports_ray(corpus, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "zarengine", "resolve", corpus, "-o", tmp_path / "out"]
    imported = re.findall(r"\| +(\w+)", subprocess.run(command, capture_output=True, text=True, check=True).stderr)
    assert "onnxruntime" in imported
    assert not {"ray", "torch"} & set(imported)

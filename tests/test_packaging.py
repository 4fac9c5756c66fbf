"""Each way of installing, outside the checkout. `make test-job` runs these."""

import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BUILD = "import setuptools.build_meta as backend, sys; backend.build_sdist(sys.argv[1])"


def call(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def floors():
    """Return the oldest release of each dependency that pyproject.toml allows."""
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    return [dependency.replace(">=", "==") for dependency in dependencies]


@pytest.mark.job
@pytest.mark.parametrize(("source", "version"), [("wheel", None), ("sdist", "3.12"), ("git", None), ("floors", None)])
def test_resolve_runs_after_an_install(source, version, tmp_path):
    if not (python := shutil.which(f"python{version}") if version else sys.executable):
        pytest.skip(f"python{version} is not on the PATH")
    call(python, "-m", "venv", tmp_path / "env")
    pip, target = tmp_path / "env/bin/pip", f"git+{ROOT.as_uri()}"
    if source == "wheel":
        call(pip, "wheel", "--no-deps", "-w", tmp_path / "dist", target)
    elif source == "sdist":
        call("git", "clone", "-q", ROOT, tmp_path / "clone")
        call(pip, "install", "setuptools", "cython")
        call(tmp_path / "env/bin/python", "-c", BUILD, tmp_path / "dist", cwd=tmp_path / "clone")
    if source == "floors":
        call(pip, "install", target, *floors())
    else:
        call(pip, "install", target if source == "git" else next((tmp_path / "dist").iterdir()))

    records = '{"text": "姉は本を買った。"}\n{"text": "Tom ran. He fell."}\n'.encode()
    command = tmp_path / "env/bin/zarengine"
    call(command, "restore", "-", "-o", "results.jsonl", input=records, cwd=tmp_path)
    japanese, english = map(json.loads, call(command, "resolve", "-", input=records, cwd=tmp_path).splitlines())
    assert japanese["predicates"][0]["arguments"][0]["text"] == "姉"
    assert english["clusters"][0]["mentions"][1]["text"] == "He"
    call(command, "resolve", "results.jsonl", "-o", "again.parquet", cwd=tmp_path)
    call(command, "mine", "-", "-o", "mined", input="寺と寺を見た。".encode(), cwd=tmp_path)
    assert b"<script>" in call(command, "view", "results.jsonl", cwd=tmp_path)

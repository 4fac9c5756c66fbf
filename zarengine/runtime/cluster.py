"""Connects to a Ray cluster, or starts one that is private to this machine."""

import logging
import os
import secrets
import site
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from zarengine.runtime import janitor
from zarengine.runtime.stage import usable_cores
from zarengine.schema.errors import ZarError, require_extra

LOCAL = "local"
# It guards a private Ray from other users of the machine. Ray reads it only once in a process.
_TOKEN = secrets.token_hex(32)
_LONGEST_TMPDIR = 20  # bytes: a socket's path may have 103, and our folder and Ray's own names take the rest


@contextmanager
def connected(address: str, cores: int | None = None, logs: bool = False) -> Iterator[Any]:
    """Yield the `ray` module, connected. `local` starts a private Ray with so many cores, and stops it afterwards."""
    require_extra("ray", "Running on Ray")
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield sys.modules["ray"]
        return
    quiet = {"logging_level": logging.ERROR, "log_to_driver": logs}
    with ExitStack() as stack:
        if address == LOCAL:
            scratch = stack.enter_context(_watched_folder())
            with private_environment(scratch) as real:
                import ray

                cores = cores or usable_cores()
                ray.init(LOCAL, num_cpus=cores, include_dashboard=False, runtime_env={"env_vars": real}, **quiet)
        else:
            import ray

            try:
                ray.init(address, **quiet)
            except (ConnectionError, ValueError) as error:
                raise ZarError(f"No Ray cluster answers at {address}. Check it, or give --address local.") from error
        stack.callback(ray.shutdown)
        yield ray


def job_address() -> str | None:
    """Return the address of the cluster if this process was started by `ray job submit`."""
    return "auto" if "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ else None


@contextmanager
def private_environment(scratch: str) -> Iterator[dict[str, str]]:
    """Make Ray processes that start meanwhile stay on loopback. Yield what their workers need of the real environment.

    Even with usage statistics off, Ray's head asks cloud metadata addresses where it is, unless the home folder holds
    a bootstrap file. So it gets a home folder of its own.
    """
    Path(scratch, "ray_bootstrap_config.yaml").write_text("{}")
    changes = {
        "HOME": scratch,
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN", _TOKEN),
        "RAY_TMPDIR": scratch,
        "SPT_NOENV": "1",  # or a process that renames itself overwrites the variables by which the janitor knows it
    }
    _keep_imported_ray_to_loopback()
    real = {"HOME": str(Path.home())}
    before = {name: os.environ[name] for name in changes if name in os.environ}
    os.environ.update(changes)
    try:
        yield real
    finally:
        for name in changes:
            os.environ.pop(name, None)
        os.environ.update(before)


def _keep_imported_ray_to_loopback() -> None:
    """Ray reads its one switch for loopback when it is imported, and has no public way to set it afterwards."""
    if "ray" not in sys.modules:
        return
    constants: Any = sys.modules.get("ray._private.ray_constants")
    if not hasattr(constants, "ENABLE_RAY_CLUSTER"):
        raise ZarError("This release of Ray cannot be kept to this machine once it is imported. Import it later.")
    constants.ENABLE_RAY_CLUSTER = False


@contextmanager
def _watched_folder() -> Iterator[str]:
    """Yield a folder for a private Ray. It goes, and Ray's processes with it, however this process ends."""
    fits = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TMPDIR
    scratch = tempfile.mkdtemp(prefix="zar-", dir=None if fits else "/tmp")
    command = [sys.executable, "-I", "-S", janitor.__file__, scratch]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True)
    try:
        yield scratch
    finally:
        process.communicate(b"\n")

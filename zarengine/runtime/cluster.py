"""Connects to a Ray cluster, or starts one that is private to this machine."""

import logging
import os
import secrets
import site
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from zarengine.schema.errors import ZarError, require_extra

LOCAL = "local"
# It guards a private Ray from other users of the machine. Ray reads it only once in a process.
_TOKEN = secrets.token_hex(32)


@contextmanager
def private_environment(scratch: str) -> Iterator[dict[str, str]]:
    """Make Ray processes that start meanwhile stay on loopback. Yield what their workers need of the real environment.

    Even with usage statistics off, Ray's head asks cloud metadata addresses where it is, unless the home folder holds
    a bootstrap file. So it gets a home folder of its own.
    """
    Path(scratch, "ray_bootstrap_config.yaml").write_text("{}")
    changes = {"HOME": scratch, "PYTHONUSERBASE": site.getuserbase(), "RAY_USAGE_STATS_ENABLED": "0"}
    changes |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    changes["RAY_AUTH_TOKEN"] = os.environ.get("RAY_AUTH_TOKEN", _TOKEN)
    if (constants := sys.modules.get("ray._private.ray_constants")) is not None:
        constants.ENABLE_RAY_CLUSTER = False  # type: ignore[attr-defined]
    before, home = {name: os.environ.get(name) for name in changes}, str(Path.home())
    os.environ.update(changes)
    try:
        yield {"HOME": home}
    finally:
        for name, value in before.items():
            os.environ.pop(name) if value is None else os.environ.update({name: value})


@contextmanager
def connected(address: str, cores: int | None = None, logs: bool = False) -> Iterator[Any]:
    """Yield the `ray` module, connected. `local` starts a private Ray with so many cores, and stops it afterwards."""
    require_extra("ray", "Running on Ray")
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield sys.modules["ray"]
        return
    quiet = {"logging_level": logging.ERROR, "log_to_driver": logs}
    with TemporaryDirectory(prefix="zar-", ignore_cleanup_errors=True) as scratch:
        if address == LOCAL:
            with private_environment(scratch) as real:
                import ray

                own = {"num_cpus": cores, "include_dashboard": False, "_temp_dir": scratch}
                ray.init(LOCAL, runtime_env={"env_vars": real}, **own, **quiet)
        else:
            import ray

            try:
                ray.init(address, **quiet)
            except (ConnectionError, ValueError) as error:
                raise ZarError(f"No Ray cluster answers at {address}. Check it, or give --address local.") from error
        try:
            yield ray
        finally:
            ray.shutdown()


def job_address() -> str | None:
    """Return the address of the cluster if this process was started by `ray job submit`."""
    return "auto" if "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ else None

"""A small program that clears up after a private Ray, whose agents and files would outlive a driver that is killed.

Its standard input is a pipe from the driver. A byte comes when the driver is done with Ray, and the pipe closes if the
driver dies. It imports nothing of ours.
"""

import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path


def clear_up(scratch: str) -> None:
    """End the processes that were started with `scratch` as Ray's folder, and remove that folder."""
    mark = os.fsencode(f"RAY_TMPDIR={scratch}")
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if mark in (process / "environ").read_bytes().split(b"\0"):
                os.kill(int(process.name), signal.SIGKILL)
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    sys.stdin.buffer.read(1)
    clear_up(sys.argv[1])

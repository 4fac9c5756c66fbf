"""Where a model runs when the user does not say."""

import os
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from zarengine.models.folder import ModelFolder
from zarengine.models.network import Placement
from zarengine.schema.errors import lacking

_DRIVERS = (Path("/dev/nvidiactl"), Path("/dev/dxg"))  # the second is WSL's
_OLDEST = (8, 0)  # the compute capability that Triton asks for


def place(folder: ModelFolder, asked: Placement) -> Placement:
    """Fill in the device: the one that was named, or else a GPU for a family that prefers one, where there is one."""
    if asked.device:
        return asked
    on_gpu = folder.family.prefers_gpu and asked.backend != "onnx" and _has_gpu()
    return replace(asked, device="cuda" if on_gpu else "cpu")


def _has_gpu() -> bool:
    """Importing torch takes seconds, so that comes last. A Ray worker has only the GPUs that it was given."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") == "" or not any(driver.exists() for driver in _DRIVERS):
        return False
    if "RAY_RAYLET_PID" in os.environ and "ray" in sys.modules and not sys.modules["ray"].get_gpu_ids():
        return False
    if lacking("train") or not find_spec("triton"):
        return False
    import torch

    return torch.cuda.is_available() and torch.cuda.get_device_capability() >= _OLDEST

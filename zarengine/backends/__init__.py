"""Runs a model folder on ONNX Runtime or torch."""

import os

from zarengine.backends.base import Backend
from zarengine.models.folder import ModelFolder
from zarengine.schema.errors import ZarError, require_extra


def usable_cores() -> int:
    """Return the number of cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_backend(folder: ModelFolder, backend: str | None, device: str | None, workers: int | None) -> Backend:
    """Return ONNX Runtime on the CPU, unless torch or another device is asked for."""
    if workers is not None and workers < 1:
        raise ZarError(f"Cannot run on {workers} workers. Give 1 or more.")
    on_cpu = device in (None, "cpu")
    if backend in (None, "onnx") and on_cpu:
        from zarengine.backends.onnx import OnnxBackend

        return OnnxBackend(folder, workers or usable_cores())
    if backend not in (None, "torch"):
        raise ZarError(
            f"There is no back end {backend} for the device {device or 'cpu'}. Give onnx (CPU only) or torch."
        )
    require_extra("train", "The torch back end")
    from zarengine.backends.torch import TorchBackend, load_model

    return TorchBackend(load_model(folder, device or "cpu"))

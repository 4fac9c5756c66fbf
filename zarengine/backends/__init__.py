"""Runs a model folder on ONNX Runtime or torch."""

import os

from zarengine.backends.base import Backend
from zarengine.models.folder import ModelFolder
from zarengine.runtime.stage import usable_cores
from zarengine.schema.errors import ZarError, require_extra

# ONNX Runtime reports to Microsoft, and stores a device id, unless this is set before it loads. Its API call for the
# purpose comes too late.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def open_backend(folder: ModelFolder, backend: str | None, device: str | None, workers: int | None) -> Backend:
    """Return ONNX Runtime on the CPU, unless torch or another device is asked for."""
    if workers is not None and workers < 1:
        raise ZarError(f"Cannot run on {workers} workers. Give 1 or more.")
    has_graph = folder.config.architecture == "fused" and device in (None, "cpu")
    if backend in (None, "onnx") and has_graph:
        from zarengine.backends.onnx import OnnxBackend

        return OnnxBackend(folder, workers or usable_cores())
    if backend not in (None, "torch"):
        raise ZarError(
            f"The back end {backend} cannot run this. onnx runs fused models on the CPU; otherwise give torch."
        )
    require_extra("train", "The torch back end")
    import torch

    from zarengine.backends.torch import load_model, torch_backend

    if workers:
        torch.set_num_threads(workers)
    return torch_backend(load_model(folder, device or "cpu"), folder.featuriser)

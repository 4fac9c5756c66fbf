"""Runs a model folder on ONNX Runtime or torch."""

import os
from typing import Any

from zarengine.backends.base import Backend, Network
from zarengine.models.folder import ModelFolder
from zarengine.runtime.stage import count_workers
from zarengine.schema.errors import ZarError, require_extra

# ONNX Runtime reports to Microsoft, and stores a device id, unless this is set before it loads. Its API call for the
# purpose comes too late.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def choose_backend(folder: ModelFolder, backend: str | None, device: str | None) -> str:
    """Return onnx, unless torch or another device is asked for, or the model has no graph."""
    has_graph = bool(folder.config.graph_tensors) and device in (None, "cpu")
    if backend not in (None, "torch") and not (backend == "onnx" and has_graph):
        raise ZarError(f"The back end {backend} cannot run this. onnx runs on the CPU, and not AS models; give torch.")
    return backend or ("onnx" if has_graph else "torch")


def _torch_model(folder: ModelFolder, device: str | None, workers: int | None) -> Any:
    require_extra("train", "The torch back end")
    import torch

    from zarengine.backends.torch import load_model

    if workers:
        torch.set_num_threads(workers)
    return load_model(folder, device or "cpu")


def open_backend(
    folder: ModelFolder, backend: str | None = None, device: str | None = None, workers: int | None = None
) -> Backend:
    """Return what runs a Japanese model."""
    if choose_backend(folder, backend, device) == "onnx":
        from zarengine.backends.onnx import OnnxBackend

        return OnnxBackend(folder, count_workers(workers))
    model = _torch_model(folder, device, workers)
    from zarengine.backends.torch import torch_backend

    return torch_backend(model, folder.featuriser)


def open_network(
    folder: ModelFolder, backend: str | None = None, device: str | None = None, workers: int | None = None
) -> Network:
    """Return what runs a coreference model."""
    if choose_backend(folder, backend, device) == "onnx":
        from zarengine.backends.onnx import OnnxNetwork

        return OnnxNetwork(folder.graph, folder.graph_tensors(), count_workers(workers), folder.path)
    model = _torch_model(folder, device, workers)
    from zarengine.backends.torch import TorchNetwork

    return TorchNetwork(model)

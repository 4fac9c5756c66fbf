"""The one interface through which every family runs its network, on ONNX Runtime or on torch."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from zarengine.models.folder import ModelFolder
from zarengine.runtime.stage import count_workers
from zarengine.schema.errors import ZarError, require_extra

# ONNX Runtime reports to Microsoft, and stores a device id, unless this is set before it loads. Its API call for the
# purpose comes too late.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Placement:
    """Where a network runs. None means the default."""

    backend: str | None = None
    """onnx or torch."""
    device: str | None = None
    workers: int | None = None


class Network(ABC):
    """Runs a model on one input at a time, so that no output depends on the rest of a batch."""

    @abstractmethod
    def run(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        """Return the output for one input. Neither has a batch axis."""

    def map(self, function: Callable[[T], U], items: Sequence[T]) -> Iterable[U]:
        """Apply a function that calls `run` to some items, in order, on as many threads as suit this network."""
        return map(function, items)

    def __call__(self, inputs: Sequence[Sequence[np.ndarray]]) -> Iterable[np.ndarray]:
        """Return the output for each input, in order."""
        return self.map(self.run, inputs)


def choose_backend(folder: ModelFolder, placement: Placement) -> str:
    """Return onnx, unless torch or another device is asked for, or the model has no graph."""
    graph_can_run = bool(folder.config.graph_tensors) and placement.device in (None, "cpu")
    possible = ("onnx", "torch") if graph_can_run else ("torch",)
    if placement.backend not in (None, *possible):
        raise ZarError(
            f"The back end {placement.backend} cannot run this. onnx runs on the CPU, and not AS models; give torch."
        )
    return placement.backend or possible[0]


def open_network(folder: ModelFolder, placement: Placement) -> Network:
    """Return a model folder's network, ready to run."""
    if choose_backend(folder, placement) == "onnx":
        from zarengine.models.onnx_network import OnnxNetwork

        return OnnxNetwork(folder.graph, folder.graph_tensors(), count_workers(placement.workers), folder.path)
    require_extra("train", "The torch back end")
    from zarengine.models.torch_network import open_torch_network

    return open_torch_network(folder, placement)

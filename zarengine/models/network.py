"""The one interface through which every family runs its network, on ONNX Runtime or on torch."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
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


class DeviceError(ZarError):
    """A GPU, or another device than the CPU, failed. As a `ZarError` it stops a run, and never becomes a row."""

    def __init__(self, failure: str) -> None:
        super().__init__(failure)
        self.failure = failure

    def __str__(self) -> str:
        return f"{self.failure} Mend that, or run on the CPU with --device cpu or an empty CUDA_VISIBLE_DEVICES."


@contextmanager
def using_device(device: object) -> Iterator[None]:
    """Raise whatever goes wrong in the block as a `DeviceError`, unless the device is the CPU.

    After most of its errors a GPU fails on all later work too, so no record can be blamed.
    """
    try:
        yield
    except Exception as error:  # torch, Triton and the C compiler have no common base for their errors
        if str(device) == "cpu" or isinstance(error, ZarError):
            raise
        cause = str(error).strip().partition("\n")[0].rstrip(".")[:300] or type(error).__name__
        raise DeviceError(f"Cannot use the device {device}: {cause}.") from error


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

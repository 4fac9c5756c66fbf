"""The fast path: ONNX Runtime for the network and the SIMD kernel for the scorer, one window per core."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np
import onnxruntime

from zarengine.backends.base import FusedBackend
from zarengine.kernels.scorer import Choices, Scorer
from zarengine.models.folder import ModelFolder, damaged
from zarengine.schema.relations import SPECIALS
from zarengine.text.features import Window

T = TypeVar("T")
U = TypeVar("U")


def open_session(graph: bytes, tensors: dict[str, np.ndarray]) -> onnxruntime.InferenceSession:
    """Return a single-threaded session, which several threads may call. The graph takes `tensors` by name."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # it would keep a plan for every combination of lengths
    options.enable_cpu_mem_arena = False  # its one pool passes buffers from core to core, and loses their caches
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(tensor) for tensor in tensors.values()]
    options.add_external_initializers(list(tensors), values)
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"], enable_fallback=False)


class OnnxNetwork:
    """Runs a graph on each of some inputs by itself, on `workers` threads."""

    def __init__(self, graph: bytes, tensors: dict[str, np.ndarray], workers: int, path: Path) -> None:
        try:
            self.session = open_session(graph, tensors)
        except Exception as error:  # ONNX Runtime's errors have no common base
            raise damaged(path, error) from error
        self._tensors = tensors  # the session reads them in place
        self._names = [found.name for found in self.session.get_inputs()]
        self._workers, self._pools = workers, dict[int, ThreadPoolExecutor]()

    def run_all(self, function: Callable[[T], U], items: Iterable[T]) -> Iterable[U]:
        """Map on this process's threads: those of a parent do not survive a fork."""
        if self._workers == 1:
            return map(function, items)
        if (process := os.getpid()) not in self._pools:
            self._pools[process] = ThreadPoolExecutor(self._workers, "zarengine-model")
        return self._pools[process].map(function, items)

    def run(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        """Return the output for one input."""
        return self.session.run(None, {name: array[None] for name, array in zip(self._names, arrays, strict=True)})[0][
            0
        ]

    def __call__(self, inputs: Sequence[Sequence[np.ndarray]]) -> Iterable[np.ndarray]:
        """Return the outputs, in order."""
        return (self.run_all if len(inputs) > 1 else map)(self.run, inputs)


class OnnxBackend(FusedBackend):
    """Runs the fused model on `workers` threads."""

    def __init__(self, folder: ModelFolder, workers: int) -> None:
        self.network = OnnxNetwork(folder.graph, folder.graph_tensors(), workers, folder.path)
        try:
            table, weights, bias = folder.scorer_tables()
            self.scorer = Scorer(table, weights, bias, folder.config.head.dot, SPECIALS)
        except ValueError as error:
            raise damaged(folder.path, error) from error

    def run_all(self, function: Callable[[int], None], items: Iterable[int]) -> Iterable[None]:
        """Map on the network's threads."""
        return self.network.run_all(function, items)

    def states(self, window: Window) -> np.ndarray:
        """Return the states of a window's nodes."""
        return self.network.run(window[:3])

    def answer(self, window: Window) -> Choices:
        """Answer a window's own queries."""
        return self.scorer(self.states(window), window.pairs, window.queries.start, window.queries.stop)

"""The fast path: a network on ONNX Runtime, with one input on each core."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from zarengine.models.folder import damaged
from zarengine.models.network import Network, T, U


def open_session(graph: bytes, tensors: dict[str, np.ndarray]) -> Any:
    """Return a single-threaded session, which several threads may call. The graph takes `tensors` by name."""
    import onnxruntime  # only now, after zarengine.models.network has turned its telemetry off

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # it would keep a plan for every combination of lengths
    options.enable_cpu_mem_arena = False  # its one pool passes buffers from core to core, and loses their caches
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(tensor) for tensor in tensors.values()]
    options.add_external_initializers(list(tensors), values)
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"], enable_fallback=False)


class OnnxNetwork(Network):
    """Runs a graph on `workers` threads. `path` is the model's folder, for messages."""

    def __init__(self, graph: bytes, tensors: dict[str, np.ndarray], workers: int, path: Path) -> None:
        try:
            self.session = open_session(graph, tensors)
        except Exception as error:  # ONNX Runtime's errors have no common base
            raise damaged(path, error) from error
        self._tensors = tensors  # the session reads them in place
        self._input_names = [found.name for found in self.session.get_inputs()]
        self._workers = workers
        self._pools: dict[int, ThreadPoolExecutor] = {}

    def run(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        """Return the output for one input."""
        feed = {name: array[None] for name, array in zip(self._input_names, arrays, strict=True)}
        (output,) = self.session.run(None, feed)
        return output[0]

    def map(self, function: Callable[[T], U], items: Sequence[T]) -> Iterable[U]:
        """Map on this process's own threads, since those of a parent do not survive a fork."""
        if self._workers == 1 or len(items) <= 1:
            return map(function, items)
        process = os.getpid()
        if process not in self._pools:
            self._pools[process] = ThreadPoolExecutor(self._workers, "zarengine-model")
        return self._pools[process].map(function, items)

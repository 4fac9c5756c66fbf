"""The fast path: ONNX Runtime for the network and the SIMD kernel for the scorer, one window per core."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime

from zarengine.backends.base import FusedBackend
from zarengine.kernels.scorer import Choices, Scorer
from zarengine.models.folder import ModelFolder, damaged
from zarengine.schema.relations import SPECIALS
from zarengine.text.features import Window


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


class OnnxBackend(FusedBackend):
    """Runs a model folder on `workers` threads."""

    def __init__(self, folder: ModelFolder, workers: int) -> None:
        try:
            self.session = open_session(folder.graph, folder.graph_tensors())
            table, weights, bias = folder.scorer_tables()
            self.scorer = Scorer(table, weights, bias, folder.config.head.dot, SPECIALS)
        except Exception as error:  # ONNX Runtime's errors have no common base
            raise damaged(folder.path, error) from error
        self._tensors = folder.tensors  # the session reads them in place
        self._workers, self._pools = workers, dict[int, ThreadPoolExecutor]()

    def run_all(self, function: Callable[[int], None], items: Iterable[int]) -> Iterable[None]:
        """Map on this process's threads: those of a parent do not survive a fork."""
        if self._workers == 1:
            return map(function, items)
        if (process := os.getpid()) not in self._pools:
            self._pools[process] = ThreadPoolExecutor(self._workers, "zarengine-model")
        return self._pools[process].map(function, items)

    def states(self, window: Window) -> np.ndarray:
        """Return the states of a window's nodes."""
        inputs = {"tokens": window.tokens[None], "words": window.words[None], "nodes": window.nodes[None]}
        return self.session.run(["states"], inputs)[0][0]

    def answer(self, window: Window) -> Choices:
        """Answer a window's own queries."""
        return self.scorer(self.states(window), window.pairs, window.queries.start, window.queries.stop)

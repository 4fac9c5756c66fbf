"""The fused model on a GPU: batches of windows of like length, in half precision, scored by the Triton kernel."""

from collections.abc import Sequence
from contextlib import nullcontext
from threading import Lock

import numpy as np
import torch

from zarengine.japanese.answering import empty_choices, number_through
from zarengine.japanese.features import Features, Window, pad_windows
from zarengine.japanese.fused import FusedModel
from zarengine.kernels.gpu_scorer import best_answers
from zarengine.kernels.scorer import Choices

_TOKENS = 1 << 16  # in a batch, padding included
_SPREAD = 1.25  # of the lengths in a batch


class GpuAnswerer:
    """Two threads may call it: one pads its batches while the other's run."""

    def __init__(self, model: FusedModel, padding: int) -> None:
        self.model, self.padding, self.device = model, padding, next(model.parameters()).device
        self.precision = None
        if self.device.type == "cuda":
            self.precision = (
                torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
            )
        self.tokens, self._running = _TOKENS, Lock()

    def __call__(self, features: Features) -> Choices:
        """Answer the queries of all nodes."""
        choices, lengths = empty_choices(features), features.plan[:, 1] - features.plan[:, 0] + 2
        order, first = np.argsort(lengths, kind="stable"), 0
        lengths = lengths[order]
        while first < len(order):
            longest = int(_SPREAD * lengths[first]) + 8
            last = min(int(np.searchsorted(lengths, longest, "right")), first + max(1, self.tokens // longest))
            self._fill(choices, [features.window(index) for index in order[first:last]])
            first = last
        return number_through(choices, features)

    def _fill(self, choices: Choices, windows: Sequence[Window]) -> None:
        """Answer some windows. If memory runs out, they are halved, and so are later batches."""
        try:
            found = self._answer(pad_windows(windows, self.padding))
        except torch.OutOfMemoryError:
            if len(windows) == 1:
                raise
            found = None  # the retry comes after this block, whose traceback holds the tensors
        if found is None:
            self.tokens = min(self.tokens, len(windows) // 2 * len(windows[-1].tokens))
            self._fill(choices, windows[: len(windows) // 2])
            self._fill(choices, windows[len(windows) // 2 :])
            return
        for row, window in enumerate(windows):
            for whole, part in zip(choices, found, strict=True):
                whole[window.rows] = part[row, window.queries]

    @torch.no_grad()
    def _answer(self, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
        with self._running, torch.cuda.device(self.device) if self.precision else nullcontext():
            *inputs, pairs = (torch.from_numpy(array).to(self.device) for array in arrays)
            with torch.autocast(self.device.type, self.precision, enabled=self.precision is not None):
                states = self.model(*inputs)
            return [
                part.cpu().numpy()
                for part in best_answers(states, pairs, *self.model.scorer.tables(), self.model.scorer.dot)
            ]

"""The fused model on a GPU: batches of windows of like length, in half precision, scored by the Triton kernel."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from threading import Lock
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from zarengine.japanese.answering import Findings, empty_findings, store
from zarengine.japanese.features import Features, Window, pad_windows
from zarengine.japanese.fused import FusedModel
from zarengine.kernels.gpu_scorer import best_answers
from zarengine.kernels.pairs import UNREACHABLE
from zarengine.kernels.ragged import pad
from zarengine.kernels.scorer import Choices

_TOKENS = 1 << 16  # in a batch, padding included
_SPREAD = 1.25  # of the lengths in a batch


class _Encoded(NamedTuple):
    """A batch of windows, and the network's output for them, which stays on the device."""

    windows: Sequence[Window]
    output: Tensor


class GpuAnswerer:
    """Encodes all windows, and then scores them, since a window needs the states of the nodes that it remembers.

    Two threads may call it: one pads its batches while the other's run.
    """

    def __init__(self, model: FusedModel, padding: int) -> None:
        self.model = model
        self.padding = padding
        self.device = next(model.parameters()).device
        self.precision = None
        if self.device.type == "cuda":
            has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
            self.precision = torch.bfloat16 if has_bf16 else torch.float16
        self.tokens = _TOKENS
        self._running = Lock()

    @torch.no_grad()
    def __call__(self, features: Features) -> Findings:
        """Answer the queries of all nodes."""
        findings = empty_findings(features, self.model.notes is not None)
        if not len(features.plan):
            return findings
        with torch.cuda.device(self.device) if self.precision else nullcontext():
            batches = [encoded for windows in self._batches(features) for encoded in self._encode(windows)]
            remembered = np.unique(np.concatenate([memory.nodes for memory in features.memories]))
            carried = self._carry(batches, remembered)
            for batch in batches:
                self._score(batch, remembered, carried, findings)
        return findings

    def _batches(self, features: Features) -> Iterator[list[Window]]:
        order = np.argsort(features.plan.lengths, kind="stable")
        lengths = features.plan.lengths[order]
        first = 0
        while first < len(order):
            longest = int(_SPREAD * lengths[first]) + 8
            last = min(int(np.searchsorted(lengths, longest, "right")), first + max(1, self.tokens // longest))
            yield [features.window(index) for index in order[first:last]]
            first = last

    def _encode(self, windows: Sequence[Window]) -> list[_Encoded]:
        """Encode some windows. If memory runs out, they are halved, and so are later batches."""
        padded = pad_windows(windows, self.padding)
        try:
            with self._running, torch.autocast(self.device.type, self.precision, enabled=self.precision is not None):
                inputs = (padded.tokens, padded.words, padded.nodes, padded.lengths)
                return [_Encoded(windows, self.model(*map(self._on_device, inputs)))]
        except torch.OutOfMemoryError:
            if len(windows) == 1:
                raise
        # The retry comes after that block, whose traceback holds the tensors.
        half = len(windows) // 2
        self.tokens = min(self.tokens, half * len(windows[-1].tokens))
        return self._encode(windows[:half]) + self._encode(windows[half:])

    def _carry(self, batches: Sequence[_Encoded], remembered: np.ndarray) -> Tensor:
        """Return the state of each remembered node, from the window that answers for it."""
        carried = batches[0].output.new_zeros((len(remembered), self.model.scorer.width))
        for windows, output in batches:
            slots, rows, nodes = [], [], []
            for row, window in enumerate(windows):
                own = np.arange(*np.searchsorted(remembered, [window.rows.start, window.rows.stop]))
                slots.append(own)
                rows.append(np.full(len(own), row))
                nodes.append(remembered[own] - window.first_node)
            slot, row_of, node = (self._on_device(np.concatenate(part)) for part in (slots, rows, nodes))
            carried[slot] = output[row_of, node, : self.model.scorer.width]
        return carried

    def _score(self, batch: _Encoded, remembered: np.ndarray, carried: Tensor, findings: Findings) -> None:
        """Answer a batch's windows. Each one's candidates are padded remembered nodes, then its own."""
        windows, output = batch
        scorer = self.model.scorer
        slots = pad([np.searchsorted(remembered, window.remembered) for window in windows])
        extra = slots.shape[1]
        size = extra + output.shape[1]
        pairs = np.full((len(windows), size, size), UNREACHABLE, np.uint8)
        for own_pairs, window in zip(pairs, windows, strict=True):
            own = slice(extra, extra + len(window.nodes))
            own_pairs[own, : len(window.remembered)] = window.remembered_pairs
            own_pairs[own, own] = window.pairs
        with self._running:
            states = torch.cat([carried[self._on_device(slots)], output[..., : scorer.width]], 1)
            found = best_answers(states, self._on_device(pairs), *scorer.tables(), scorer.dot)
            parts = [part[:, extra:].cpu().numpy() for part in found]
            notes = output[..., scorer.width :].float().cpu().numpy()
        for row, window in enumerate(windows):
            candidates = np.concatenate([remembered[slots[row]], window.first_node + np.arange(len(window.nodes))])
            choices = Choices(*(part[row, window.queries] for part in parts))
            store(findings, window, choices, candidates, notes[row, window.queries])

    def _on_device(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

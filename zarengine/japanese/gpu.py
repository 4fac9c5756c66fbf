"""The fused model on a GPU: large padded passes, an encoder in bf16, and the Triton scorer.

A window needs the states of the earlier nodes that it remembers. So windows go in *rounds*, in their order in the
text: all of a round's windows are encoded, sorted by length into *passes*, and only then scored. The device holds one
round's states and those of the remembered nodes, however long a document is.
"""

import copy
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
from zarengine.models.encoder import longest_input, run_in_bf16
from zarengine.models.network import using_device
from zarengine.models.torch_network import has_bf16

_TOKENS = 1 << 16  # in a pass, padding included
_PASSES_PER_ROUND = 2  # if all were full
_PADDING = 1 << 13  # tokens that a pass may waste. Starting its 500 operations is reckoned to cost as much.
# Passes have few shapes, so that the GPU's libraries and its allocator can reuse what they chose for each.
_LENGTH_STEP = 32
_ROW_STEP = 16


class _Encoded(NamedTuple):
    """A pass's windows, and the network's output for them, which stays on the device."""

    windows: Sequence[Window]
    output: Tensor


class _Carried(NamedTuple):
    """The nodes of a batch that any window remembers, in order, and their states once they are known."""

    nodes: np.ndarray
    states: Tensor


def plan_passes(lengths: np.ndarray, budget: int) -> Iterator[np.ndarray]:
    """Group windows, longest first, into as few passes of at most `budget` tokens as their padding allows."""
    order = np.argsort(-lengths, kind="stable")
    rounded = lengths + -lengths % _LENGTH_STEP
    while len(order):
        longest = rounded[order[0]]
        fitting = order[: max(1, budget // longest)]
        wasted = np.cumsum(longest - rounded[fitting])
        count = np.searchsorted(wasted, _PADDING, "right")
        yield order[:count]
        order = order[count:]


class GpuAnswerer:
    """Answers with its own copy of a model. Two threads may call it: one pads its passes while the other's run."""

    def __init__(self, model: FusedModel, padding: int) -> None:
        self.device = next(model.parameters()).device
        self.padding = padding
        self.tokens = _TOKENS
        self._running = Lock()
        with using_device(self.device):
            # Moving the copy lays its LSTMs' weights out as cuDNN needs them.
            self.model = copy.deepcopy(model).requires_grad_(False).eval().to(self.device)
            if self.device.type == "cuda" and has_bf16(self.device):
                run_in_bf16(self.model.encoder)
            self._tables = self.model.scorer.tables()

    @torch.no_grad()
    def __call__(self, features: Features) -> Findings:
        """Answer the queries of all nodes."""
        findings = empty_findings(features, self.model.notes is not None)
        if not len(features.plan):
            return findings
        remembered = np.unique(np.concatenate([memory.nodes for memory in features.memories]))
        as_current = torch.cuda.device(self.device) if self.device.type == "cuda" else nullcontext()
        with using_device(self.device), as_current:  # Triton launches on the current device
            carried = _Carried(remembered, torch.zeros(len(remembered), self.model.scorer.width, device=self.device))
            done = 0
            while done < len(features.plan):
                done += self._answer_round(features, done, carried, findings)
        return findings

    def _answer_round(self, features: Features, first: int, carried: _Carried, findings: Findings) -> int:
        """Answer some windows from the `first`, and return how many. If memory runs out, later rounds are halved."""
        budget = self.tokens
        lengths = features.plan.lengths[first:]
        lengths = lengths[: max(1, int(np.searchsorted(lengths.cumsum(), _PASSES_PER_ROUND * budget)))]
        try:
            passes = [
                self._encode([features.window(first + at) for at in members], budget)
                for members in plan_passes(lengths, budget)
            ]
            for encoded in passes:
                self._carry(encoded, carried)
            for encoded in passes:
                self._score(encoded, carried, findings)
        except torch.OutOfMemoryError:
            if budget < 2 * _LENGTH_STEP:  # it was one window alone
                raise
            self.tokens = budget // 2
            return 0
        return len(lengths)

    def _encode(self, windows: Sequence[Window], budget: int) -> _Encoded:
        """Run the network on some windows, padded to one of a few shapes."""
        padded = pad_windows(windows, self.padding)
        longest = longest_input(self.model.encoder)
        tokens = _lengthened(padded.tokens, self.padding)[:, :longest]
        rows = min(len(windows) + -len(windows) % _ROW_STEP, max(len(windows), budget // tokens.shape[1]))
        repeated = np.arange(rows).clip(max=len(windows) - 1)  # spare rows repeat the last window
        inputs = (tokens, _lengthened(padded.words), _lengthened(padded.nodes), padded.lengths)
        with self._running:
            output = self.model(*(self._on_device(array[repeated]) for array in inputs))
        return _Encoded(windows, output[: len(windows), : padded.nodes.shape[1]])

    def _carry(self, encoded: _Encoded, carried: _Carried) -> None:
        """Keep the states of the remembered nodes that a pass's windows answer for."""
        slots = []
        rows = []
        nodes = []
        for row, window in enumerate(encoded.windows):
            own = np.arange(*np.searchsorted(carried.nodes, [window.rows.start, window.rows.stop]))
            slots.append(own)
            rows.append(np.full(len(own), row))
            nodes.append(carried.nodes[own] - window.first_node)
        slot, row_of, node = (self._on_device(np.concatenate(part)) for part in (slots, rows, nodes))
        carried.states[slot] = encoded.output[row_of, node, : self.model.scorer.width]

    def _score(self, encoded: _Encoded, carried: _Carried, findings: Findings) -> None:
        """Answer a pass's windows. Each one's candidates are padded remembered nodes, then its own."""
        windows, output = encoded
        scorer = self.model.scorer
        slots = pad([np.searchsorted(carried.nodes, window.remembered) for window in windows])
        extra = slots.shape[1]
        size = extra + output.shape[1]
        # Only a window's own queries get pairs, so the kernel skips its context.
        pairs = np.full((len(windows), size, size), UNREACHABLE, np.uint8)
        for own_pairs, window in zip(pairs[:, extra:], windows, strict=True):
            queries = window.queries
            own_pairs[queries, : len(window.remembered)] = window.remembered_pairs[queries]
            own_pairs[queries, extra : extra + len(window.nodes)] = window.pairs[queries]
        with self._running:
            states = torch.cat([carried.states[self._on_device(slots)], output[..., : scorer.width]], 1)
            found = best_answers(states, self._on_device(pairs), *self._tables, scorer.dot)
            parts = [part[:, extra:].cpu().numpy() for part in found]
            notes = output[..., scorer.width :].cpu().numpy()
        for row, window in enumerate(windows):
            candidates = np.concatenate([carried.nodes[slots[row]], window.first_node + np.arange(len(window.nodes))])
            choices = Choices(*(part[row, window.queries] for part in parts))
            store(findings, window, choices, candidates, notes[row, window.queries])

    def _on_device(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)


def _lengthened(batch: np.ndarray, value: int = 0) -> np.ndarray:
    """Pad a batch's second axis on to a multiple of `_LENGTH_STEP`."""
    widths = [(0, 0)] * batch.ndim
    widths[1] = (0, -batch.shape[1] % _LENGTH_STEP)
    return np.pad(batch, widths, constant_values=value)

"""Stand-ins for torch layers that export as ONNX Runtime's int8 operators.

They hold their weights under torch's names and in torch's layout, so one file serves both runtimes; ONNX Runtime
rearranges them once, at loading. Activations are quantised per call, and a call is one window, so no document's
answers depend on another's. Their forward passes only give tracing the right shapes.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn

from zarengine.models.encoder import has_plain_attention
from zarengine.models.folder import COLUMNS, SCALE

# Without VNNI, x86 adds pairs of products in 16 bits. Weights of 7 bits cannot overflow there.
_PRODUCT_LIMIT = 63
_TOLERATED = 2  # how far a few inputs may exceed the others
_MIGRATED = 0.6  # the power of that excess which goes into the weights
_VOCABULARY_ROUNDING = 2.5  # a word's error is met once, and a layer's by every word


class _Operator(torch.autograd.Function):
    """An operator of ONNX Runtime's own, with an output shaped like `example`."""

    @staticmethod
    def forward(context: Any, name: str, attributes: dict[str, Any], example: Tensor, *inputs: Tensor | None) -> Tensor:
        return example.clone()

    @staticmethod
    def symbolic(graph: Any, name: str, attributes: dict[str, Any], example: Any, *inputs: Any) -> Any:
        def absent() -> Any:
            value = graph.op("prim::Constant")
            return value.setType(torch._C.OptionalType.ofTensor())

        output = graph.op(f"com.microsoft::{name}", *(absent() if x is None else x for x in inputs), **attributes)
        return output.setType(example.type().with_sizes([None] * example.type().dim()))


def operator(name: str, shape: tuple[int, ...], *inputs: Tensor | None, **attributes: Any) -> Tensor:
    """Put an operator of ONNX Runtime into the traced graph."""
    return _Operator.apply(name, attributes, torch.zeros(tuple(map(int, shape))), *inputs)


class _Quantised(nn.Module):
    def __init__(self, weights: dict[str, Tensor], rounding: float, limit: int = _PRODUCT_LIMIT) -> None:
        super().__init__()
        for name, values in weights.items():
            if values.ndim == 2:
                step = rounding * values.square().mean(1, keepdim=True).sqrt()
                scale = torch.maximum(values.abs().amax(1, keepdim=True).clamp(min=1e-12) / limit, step)
                self.register_buffer(name + SCALE, scale)
                values = (values / scale).round().to(torch.int8)
            self.register_buffer(name, values)


class _Linear(_Quantised):
    """An encoder has a few inputs that are many times larger than the rest, and would use up the 8 bits.

    Given each input's peak, those are scaled down, and their weights up (SmoothQuant, Xiao et al. 2023).
    """

    def __init__(self, weights: dict[str, Tensor], rounding: float, peaks: Tensor) -> None:
        excess = (peaks / peaks.quantile(0.9).clamp(min=1e-6)).clamp(min=1)
        factors = excess**_MIGRATED if excess.max() > _TOLERATED else torch.ones(())
        super().__init__(weights | {"weight": weights["weight"] * factors}, rounding)
        if factors.ndim:
            self.register_buffer("weight" + COLUMNS, 1 / factors)

    def forward(self, states: Tensor) -> Tensor:
        return _multiply(states, [self])


def _multiply(states: Tensor, layers: list[Any]) -> Tensor:
    """Return, side by side, the outputs of layers that have one input. ONNX Runtime joins their weights at loading."""

    def joined(name: str) -> Any:
        parts = [layer._buffers.get(name) for layer in layers]
        return parts[0] if len(parts) == 1 or parts[0] is None else torch.cat(parts)

    if (columns := layers[0]._buffers.get("weight" + COLUMNS)) is not None:
        states = states * columns
    inputs = (states, (weight := joined("weight")).t(), joined("weight" + SCALE).squeeze(1), None, joined("bias"))
    return operator("DynamicQuantizeMatMul", (*states.shape[:-1], len(weight)), *inputs)


class _Attention(nn.Module):
    def __init__(self, attention: Any) -> None:
        super().__init__()
        self.query, self.key, self.value = attention.query, attention.key, attention.value
        self.width = len(self.query.weight)
        self.heads = self.width // attention.attention_head_size

    def forward(self, states: Tensor, *_: Any, **__: Any) -> tuple[Tensor, None]:
        sides = _multiply(states, [self.query, self.key, self.value]).split([self.width] * 3, 2)
        return operator("MultiHeadAttention", sides[0].shape, *sides, num_heads_i=self.heads), None


class _Embedding(_Quantised):
    @property
    def rows(self) -> Tensor:
        return self.get_buffer("weight")

    def forward(self, ids: Tensor) -> Tensor:
        return torch.embedding(self.rows, ids).float() * torch.embedding(self.get_buffer("weight" + SCALE), ids)


class _Lstm(_Quantised):
    def forward(self, states: Tensor) -> tuple[Tensor, None]:
        size = int(self.get_buffer("weight_hh_l0").shape[1])

        def gates(name: str) -> Tensor:  # torch orders them input, forget, cell, output
            values = self.get_buffer(name)
            return torch.cat([values[:size], values[3 * size :], values[size : 3 * size]])

        weights = [gates(f"weight_{side}_l0").t()[None] for side in ("ih", "hh")]
        scales = [gates(f"weight_{side}_l0{SCALE}").t() for side in ("ih", "hh")]
        bias, zero = (
            torch.cat([gates("bias_ih_l0"), gates("bias_hh_l0")])[None],
            torch.zeros(1, 4 * size, dtype=torch.int8),
        )
        inputs = (states.transpose(0, 1), *weights, bias, None, None, None, None, scales[0], zero, scales[1], zero)
        shape = (states.shape[1], 1, 1, size)
        output = operator("DynamicQuantizeLSTM", shape, *inputs, hidden_size_i=size, direction_s="forward")
        return output.reshape(1, -1, size), None


@torch.no_grad()
def _input_peaks(model: nn.Module, samples: Sequence[Sequence[Tensor]]) -> dict[nn.Module, Tensor]:
    peaks: dict[nn.Module, Tensor] = {}

    def watch(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        peaks[layer] = torch.maximum(inputs[0].abs().flatten(0, -2).amax(0), peaks.get(layer, torch.zeros(())))

    with ExitStack() as hooks:
        for layer in model.modules():
            if type(layer) is nn.Linear:
                hooks.enter_context(layer.register_forward_pre_hook(watch))
        for inputs in samples:
            model(*inputs)
    return peaks


def quantise(model: Any, samples: Sequence[Sequence[Tensor]], rounding: float = 0) -> None:
    """Exchange a model's linear layers, LSTMs and large embeddings for int8 ones, in place.

    `samples` are typical inputs. `rounding` is the least step between weights, in standard deviations of their row.
    """
    peaks = _input_peaks(model, samples)
    for module in list(model.modules()):
        for name, child in module.named_children():
            if child in peaks:
                setattr(module, name, _Linear(child.state_dict(), rounding, peaks[child]))
            elif type(child) is nn.LSTM:
                setattr(module, name, _Lstm(child.state_dict(), rounding))
            elif type(child) is nn.Embedding and child.num_embeddings >= 256:
                coarse = rounding * (_VOCABULARY_ROUNDING if child.num_embeddings > 2048 else 0)
                setattr(module, name, _Embedding(child.state_dict(), coarse, limit=127))
    for layer in model.encoder.encoder.layer if has_plain_attention(model.encoder) else ():
        layer.attention.self = _Attention(layer.attention.self)

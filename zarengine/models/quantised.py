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
_LARGE_EMBEDDING = 256  # rows; a smaller embedding stays in float32
_VOCABULARY = 2048  # rows; a larger embedding is taken for a vocabulary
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
    """Holds a layer's weights as buffers: each matrix in int8 with a scale per row, and the rest as they are."""

    def __init__(self, weights: dict[str, Tensor], rounding: float, limit: int = _PRODUCT_LIMIT) -> None:
        super().__init__()
        for name, values in weights.items():
            if values.ndim == 2:
                finest_step = values.abs().amax(1, keepdim=True).clamp(min=1e-12) / limit
                asked_step = rounding * values.square().mean(1, keepdim=True).sqrt()
                scale = torch.maximum(finest_step, asked_step)
                self.register_buffer(name + SCALE, scale)
                values = (values / scale).round().to(torch.int8)
            self.register_buffer(name, values)


class _Linear(_Quantised):
    """A linear layer, smoothed (SmoothQuant, Xiao et al. 2023).

    An encoder has a few inputs that are many times larger than the rest, and would use up the 8 bits. Given each
    input's peak, those are scaled down, and their weights up.
    """

    def __init__(self, weights: dict[str, Tensor], rounding: float, peaks: Tensor) -> None:
        excess = (peaks / peaks.quantile(0.9).clamp(min=1e-6)).clamp(min=1)
        is_smoothed = excess.max() > _TOLERATED
        factors = excess**_MIGRATED if is_smoothed else torch.ones(())
        super().__init__(weights | {"weight": weights["weight"] * factors}, rounding)
        if is_smoothed:
            self.register_buffer("weight" + COLUMNS, 1 / factors)

    def forward(self, states: Tensor) -> Tensor:
        return _multiply(states, [self])


def _multiply(states: Tensor, layers: list[Any]) -> Tensor:
    """Return, side by side, the outputs of layers that have one input. ONNX Runtime joins their weights at loading."""

    def joined(name: str) -> Any:
        parts: list[Any] = [getattr(layer, name, None) for layer in layers]
        return parts[0] if len(parts) == 1 or parts[0] is None else torch.cat(parts)

    smoothing = getattr(layers[0], "weight" + COLUMNS, None)
    if smoothing is not None:
        states = states * smoothing
    weight = joined("weight")
    zero_points = None
    inputs = (states, weight.t(), joined("weight" + SCALE).squeeze(1), zero_points, joined("bias"))
    return operator("DynamicQuantizeMatMul", (*states.shape[:-1], len(weight)), *inputs)


class _Attention(nn.Module):
    """Self-attention whose queries, keys and values come from one product."""

    def __init__(self, attention: Any) -> None:
        super().__init__()
        self.query = attention.query
        self.key = attention.key
        self.value = attention.value
        self.width = len(self.query.weight)
        self.heads = self.width // attention.attention_head_size

    def forward(self, states: Tensor, *_: Any, **__: Any) -> tuple[Tensor, None]:
        query, key, value = _multiply(states, [self.query, self.key, self.value]).split([self.width] * 3, 2)
        return operator("MultiHeadAttention", query.shape, query, key, value, num_heads_i=self.heads), None


class _Embedding(_Quantised):
    """An embedding that scales only the rows that are looked up."""

    def forward(self, ids: Tensor) -> Tensor:
        rows = torch.embedding(self.get_buffer("weight"), ids).float()
        return rows * torch.embedding(self.get_buffer("weight" + SCALE), ids)


class _Lstm(_Quantised):
    """An LSTM of one layer and one direction."""

    def forward(self, states: Tensor) -> tuple[Tensor, None]:
        size = int(self.get_buffer("weight_hh_l0").shape[1])

        def gates(name: str) -> Tensor:
            """Reorder a buffer's gates from torch's input, forget, cell, output to input, output, forget, cell."""
            values = self.get_buffer(name)
            return torch.cat([values[:size], values[3 * size :], values[size : 3 * size]])

        weights = [gates(f"weight_{side}_l0").t()[None] for side in ("ih", "hh")]
        input_scale, hidden_scale = (gates(f"weight_{side}_l0{SCALE}").t() for side in ("ih", "hh"))
        bias = torch.cat([gates("bias_ih_l0"), gates("bias_hh_l0")])[None]
        zero_points = torch.zeros(1, 4 * size, dtype=torch.int8)
        unused = (None, None, None, None)  # the lengths, two initial states and peepholes
        inputs = (states.transpose(0, 1), *weights, bias, *unused, input_scale, zero_points, hidden_scale, zero_points)
        shape = (states.shape[1], 1, 1, size)
        output = operator("DynamicQuantizeLSTM", shape, *inputs, hidden_size_i=size, direction_s="forward")
        return output.reshape(1, -1, size), None


@torch.no_grad()
def _input_peaks(model: nn.Module, samples: Sequence[Sequence[Tensor]]) -> dict[nn.Module, Tensor]:
    """Return, for each linear layer that the samples reach, the greatest magnitude of each of its inputs."""
    peaks: dict[nn.Module, Tensor] = {}

    def watch(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        in_sample = inputs[0].abs().flatten(0, -2).amax(0)
        peaks[layer] = torch.maximum(in_sample, peaks.get(layer, in_sample))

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
            elif type(child) is nn.Embedding and child.num_embeddings >= _LARGE_EMBEDDING:
                is_vocabulary = child.num_embeddings > _VOCABULARY
                own_rounding = rounding * _VOCABULARY_ROUNDING if is_vocabulary else 0
                setattr(module, name, _Embedding(child.state_dict(), own_rounding, limit=127))
    if has_plain_attention(model.encoder):
        for layer in model.encoder.encoder.layer:
            layer.attention.self = _Attention(layer.attention.self)

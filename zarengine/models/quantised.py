"""Stand-ins for torch layers that export as ONNX Runtime's int8 operators.

They hold their weights under torch's names and in torch's layout, so one file serves both runtimes; ONNX Runtime
rearranges them once, at loading. Activations are quantised per call, and a call is one window, so no document's
answers depend on another's. Their forward passes only give tracing the right shapes.
"""

from typing import Any

import torch
from torch import Tensor, nn

from zarengine.models.folder import SCALE

# Without VNNI, x86 adds pairs of products in 16 bits. Weights of 7 bits cannot overflow there.
_PRODUCT_LIMIT = 63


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
    def __init__(self, layer: nn.Module, limit: int = _PRODUCT_LIMIT) -> None:
        super().__init__()
        for name, parameter in layer.named_parameters():
            values = parameter.detach()
            if values.ndim == 2:
                scale = values.abs().amax(1, keepdim=True).clamp(min=1e-12) / limit
                self.register_buffer(name + SCALE, scale)
                values = (values / scale).round().to(torch.int8)
            self.register_buffer(name, values)


class _Linear(_Quantised):
    def forward(self, states: Tensor) -> Tensor:
        return self.multiply(states, self._buffers.get("bias"))

    def multiply(self, states: Tensor, bias: Tensor | None) -> Tensor:
        weight, scale = self.get_buffer("weight"), self.get_buffer("weight" + SCALE)
        inputs = (states, weight.t(), scale.squeeze(1), None, bias)
        return operator("DynamicQuantizeMatMul", (*states.shape[:-1], len(weight)), *inputs)


class _FeedForward(_Linear):
    """In an encoder's feed-forward layers a few tokens have huge values, so each token is given a scale of its own."""

    def forward(self, states: Tensor) -> Tensor:
        # The wide input follows an activation function, which leaves no large negative values.
        is_wide = len(self.get_buffer("weight")) < int(states.shape[-1])
        peak = (states if is_wide else states.abs()).amax(-1, keepdim=True).clamp(min=1)
        product, bias = self.multiply(states * peak.reciprocal(), None) * peak, self._buffers.get("bias")
        return product if bias is None else product + bias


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


def quantise(model: nn.Module, both: bool) -> None:
    """Exchange a model's linear layers, LSTMs and large embeddings for int8 ones, in place.

    The second layer of each feed-forward pair gets scales per token, and with `both`, at some cost, the first too.
    """
    for path, module in list(model.named_modules()):
        for name, child in module.named_children():
            if type(child) is nn.Linear:
                feeds_forward = path.startswith("encoder") and (
                    child.in_features > child.out_features or (both and child.in_features < child.out_features)
                )
                setattr(module, name, (_FeedForward if feeds_forward else _Linear)(child))
            elif type(child) is nn.LSTM:
                setattr(module, name, _Lstm(child))
            elif type(child) is nn.Embedding and child.num_embeddings >= 256:
                setattr(module, name, _Embedding(child, limit=127))

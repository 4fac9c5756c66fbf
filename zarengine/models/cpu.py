"""Exchanges that leave a model's function as it is, and make training it on a CPU much faster."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from zarengine.kernels import pair_network
from zarengine.models.encoder import has_plain_attention


def _attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, *_: Any, **__: Any
) -> tuple[Tensor, None]:
    """Attend in the inputs' own precision. A float32 mask would promote all scores, at four times the cost."""
    scores = (query * query.shape[-1] ** -0.5) @ key.transpose(2, 3)
    if mask is not None:
        scores = scores.add_(mask[:, :, :1].clamp(min=-1e4).to(scores.dtype))
    return (scores.softmax(-1) @ value).transpose(1, 2), None


AttentionInterface.register("cpu", _attention)
AttentionMaskInterface.register("cpu", eager_mask)


class ByteDropout(nn.Dropout):
    """Dropout that takes eight decisions from each random number. Its rate is rounded to 256ths."""

    def forward(self, input: Tensor) -> Tensor:
        """Zero some values at random, and scale up the rest."""
        cut = min(round(self.p * 256), 255)
        if not self.training or not cut:
            return input
        numbers = torch.empty(input.numel() // 8 + 1, dtype=torch.int64, device=input.device).random_(-(2**63), None)
        random_bytes = numbers.view(torch.uint8)[: input.numel()].view(input.shape)
        kept = (random_bytes >= cut).view(torch.uint8)
        return input * kept.to(input.dtype).mul_(256 / (256 - cut))


class PairNetwork(torch.autograd.Function):
    """`pair_network` of zarengine.models.scoring, computed and differentiated by its kernel."""

    @staticmethod
    def forward(context: Any, *tensors: Tensor) -> Tensor:
        """Return the scores, given the query, candidate, table, weights and pairs."""
        *floats, pairs = tensors
        context.arrays = [tensor.detach().float().contiguous().numpy() for tensor in floats]
        context.arrays.append(pairs.numpy())
        return torch.from_numpy(pair_network.forward(*context.arrays))

    @staticmethod
    def backward(context: Any, *upstream: Tensor) -> tuple[Tensor | None, ...]:
        """Return the gradient of each input. The pairs have none."""
        arrays = [*context.arrays, upstream[0].contiguous().numpy()]
        gradients = pair_network.backward(*arrays)
        return *map(torch.from_numpy, gradients), None


def suit_to_cpu(model: nn.Module) -> None:
    """Give a model `ByteDropout`, `PairNetwork` and plain attention, whose backward pass beats the fused one's."""
    modules: list[Any] = list(model.modules())
    for module in modules:
        if hasattr(module, "set_attn_implementation"):
            module.set_attn_implementation("cpu" if has_plain_attention(module) else "eager")
        if hasattr(module, "pair_network"):
            module.pair_network = PairNetwork.apply
        for name, child in module.named_children():
            if type(child) is nn.Dropout:
                setattr(module, name, ByteDropout(child.p))

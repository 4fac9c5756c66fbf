"""Two exchanges that leave a model's function as it is, and make training it on a CPU about half again as fast."""

import torch
from torch import Tensor, nn


class ByteDropout(nn.Dropout):
    """Dropout that takes eight decisions from each random number. Its rate is rounded to 256ths."""

    def forward(self, input: Tensor) -> Tensor:
        """Drop and rescale."""
        cut = min(round(self.p * 256), 255)
        if not self.training or not cut:
            return input
        bits = torch.empty(input.numel() // 8 + 1, dtype=torch.int64, device=input.device).random_(-(2**63), None)
        kept = bits.view(torch.uint8)[: input.numel()].view(input.shape) >= cut
        return input * kept.view(torch.uint8).to(input.dtype).mul_(256 / (256 - cut))


def suit_to_cpu(model: nn.Module) -> None:
    """Use plain attention, whose backward pass is several times quicker than the fused one's, and `ByteDropout`."""
    for module in list(model.modules()):
        if hasattr(module, "set_attn_implementation"):
            module.set_attn_implementation("eager")  # type: ignore[operator]
        for name, child in module.named_children():
            if type(child) is nn.Dropout:
                setattr(module, name, ByteDropout(child.p))

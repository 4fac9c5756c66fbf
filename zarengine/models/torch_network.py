"""A network as training runs it, in PyTorch. On the CPU this is the reference for the fast path."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from zarengine.models.encoder import load_weights, on_device
from zarengine.models.folder import ModelFolder
from zarengine.models.network import Network, Placement, using_device


class TorchNetwork(Network):
    """Runs a torch module on the device that the module is on."""

    def __init__(self, module: Any) -> None:
        self.module = module
        self.device = next(module.parameters()).device

    @torch.no_grad()
    def run(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        """Return the output for one input."""
        with using_device(self.device):
            tensors = [torch.from_numpy(array)[None].to(self.device) for array in arrays]
            return self.module(*tensors)[0].cpu().numpy()


def has_bf16(device: torch.device) -> bool:
    """Say whether a device computes in bfloat16 itself. Emulating that is slower than float32."""
    if device.type != "cuda":
        return torch.cpu._is_avx512_bf16_supported()  # the oldest torch that we take has no public test
    with torch.cuda.device(device):
        return torch.cuda.is_bf16_supported(including_emulation=False)


def load_module(folder: ModelFolder, device: str = "cpu") -> Any:
    """Return a model folder's torch module, ready for inference."""
    module = folder.family.load("module")(folder)
    load_weights(module, folder)
    return on_device(module, device).eval()


def open_torch_network(folder: ModelFolder, placement: Placement) -> TorchNetwork:
    """Return a model folder's network in PyTorch."""
    if placement.workers:
        torch.set_num_threads(placement.workers)
    return TorchNetwork(load_module(folder, placement.device or "cpu"))

"""Models as training runs them, in PyTorch. On the CPU this is the reference for the fast path."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch

from zarengine.backends.base import Backend, FusedBackend
from zarengine.backends.published import PublishedBackend
from zarengine.kernels.scorer import Choices
from zarengine.models.coreference import CoreferenceModel
from zarengine.models.encoder import build_encoder, load_weights, on_device
from zarengine.models.folder import ModelFolder
from zarengine.models.fused import FusedModel
from zarengine.models.published import PUBLISHED
from zarengine.models.scoring import choose
from zarengine.text.features import Featuriser, Window


def load_model(folder: ModelFolder, device: str = "cpu") -> Any:
    """Return a folder's model, ready for inference."""
    config, encoder = folder.config, build_encoder(folder.config.encoder)
    model: torch.nn.Module
    if config.architecture == "fused":
        model = FusedModel(encoder, config.head, len(folder.featuriser.lemmas))
    elif config.architecture == "coreference":
        model = CoreferenceModel(encoder, config.head)
    else:
        model = PUBLISHED[config.architecture](encoder)
    load_weights(model, folder)
    return on_device(model, device).eval()


def torch_backend(model: Any, featuriser: Featuriser) -> Backend:
    """Return the back end for a Japanese model of any architecture."""
    if not isinstance(model, FusedModel):
        return PublishedBackend(model, featuriser)
    if next(model.parameters()).is_cuda and find_spec("triton"):
        from zarengine.backends.gpu import GpuBackend

        return GpuBackend(model, featuriser.splitter.vocabulary.padding)
    return TorchBackend(model)


class TorchNetwork:
    """Runs a model on each of some inputs by itself, on the device that the model is on."""

    def __init__(self, model: torch.nn.Module) -> None:
        self.model, self.device = model, next(model.parameters()).device

    def __call__(self, inputs: Sequence[Sequence[np.ndarray]]) -> Iterator[np.ndarray]:
        """Yield the outputs."""
        for arrays in inputs:
            with torch.no_grad():
                output = self.model(*(torch.from_numpy(array)[None].to(self.device) for array in arrays))
            yield output[0].cpu().numpy()


class TorchBackend(FusedBackend):
    """Runs the fused model on the device that it is on."""

    def __init__(self, model: FusedModel) -> None:
        self.model, self.device = model, next(model.parameters()).device

    @torch.no_grad()
    def answer(self, window: Window) -> Choices:
        """Answer a window's own queries."""
        *inputs, pairs = (torch.from_numpy(array)[None].to(self.device) for array in window[:4])
        return choose(self.model.scorer(self.model(*inputs), pairs)[0, window.queries])

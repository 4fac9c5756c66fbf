"""The reference path: the model as training runs it, in float32 PyTorch."""

from typing import Any

import torch

from zarengine.backends.base import Backend, FusedBackend
from zarengine.backends.published import PublishedBackend
from zarengine.kernels.scorer import Choices
from zarengine.models.encoder import build_encoder, on_device
from zarengine.models.folder import ModelFolder
from zarengine.models.fused import FusedModel
from zarengine.models.published import PUBLISHED
from zarengine.models.scoring import choose
from zarengine.text.features import Featuriser, Window


def load_model(folder: ModelFolder, device: str = "cpu") -> Any:
    """Return a folder's model, ready for inference."""
    config, encoder = folder.config, build_encoder(folder.config.encoder)
    is_fused = config.architecture == "fused"
    model = (
        FusedModel(encoder, config.head, len(folder.featuriser.lemmas))
        if is_fused
        else PUBLISHED[config.architecture](encoder)
    )
    model.load_state_dict({name: torch.from_numpy(folder.floats(name)) for name in model.state_dict()})
    return on_device(model, device).eval()


def torch_backend(model: Any, featuriser: Featuriser) -> Backend:
    """Return the back end for a model of any architecture."""
    return TorchBackend(model) if isinstance(model, FusedModel) else PublishedBackend(model, featuriser)


class TorchBackend(FusedBackend):
    """Runs the fused model on the device that it is on."""

    def __init__(self, model: FusedModel) -> None:
        self.model, self.device = model, next(model.parameters()).device

    @torch.no_grad()
    def answer(self, window: Window) -> Choices:
        """Answer a window's own queries."""
        *inputs, pairs = (torch.from_numpy(array)[None].to(self.device) for array in window[:4])
        return choose(self.model.scorer(self.model(*inputs), pairs)[0, window.queries])

"""The reference path: the model as training runs it, in float32 PyTorch."""

import torch

from zarengine.backends.base import Backend
from zarengine.kernels.scorer import Choices
from zarengine.models.encoder import build_encoder
from zarengine.models.folder import ModelFolder
from zarengine.models.fused import FusedModel
from zarengine.models.scoring import choose
from zarengine.schema.errors import ZarError
from zarengine.text.features import Window


def load_model(folder: ModelFolder, device: str = "cpu") -> FusedModel:
    """Return a folder's model, ready for inference."""
    model = FusedModel(build_encoder(folder.config.encoder), folder.config.head, len(folder.featuriser.lemmas))
    model.load_state_dict({name: torch.from_numpy(folder.floats(name)) for name in model.state_dict()})
    try:
        return model.to(device).eval()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ZarError(f"Cannot use the device {device}: {str(error).splitlines()[0]}. Try --device cpu.") from error


class TorchBackend(Backend):
    """Runs a model on the device that it is on."""

    def __init__(self, model: FusedModel) -> None:
        self.model, self.device = model, next(model.parameters()).device

    @torch.no_grad()
    def answer(self, window: Window) -> Choices:
        """Answer a window's own queries."""
        *inputs, pairs = (torch.from_numpy(array)[None].to(self.device) for array in window[:4])
        return choose(self.model.scorer(self.model(*inputs), pairs)[0, window.queries])

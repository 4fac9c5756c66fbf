"""Contextual augmentation: a masked language model fills in the tokens that MASKING hid."""

import numpy as np
import torch

from zarengine.kernels.ragged import pad
from zarengine.models.encoder import check_window, load_encoder, logits_at, on_device
from zarengine.text.subwords import Splitter

_BATCH = 32


class Filler:
    """Any masked LM. A `temperature` of 0 takes its best token, and any other samples."""

    def __init__(
        self, name: str, splitter: Splitter, temperature: float, window: int, device: str | None, cores: int
    ) -> None:
        torch.set_num_threads(cores)
        self.model = on_device(load_encoder(name, masked_lm=True, whole=True), device or "cpu").eval()
        check_window(self.model.base_model, name, window)
        self.splitter, self.temperature = splitter, temperature

    @torch.no_grad()
    def fill(self, windows: list[np.ndarray], draws: list[np.ndarray]) -> None:
        """Replace the masks in each window of tokens, in place. `draws` holds a uniform number for each token."""
        vocabulary, device = self.splitter.vocabulary, self.model.device
        order = sorted(
            (at for at, tokens in enumerate(windows) if vocabulary.mask in tokens), key=lambda at: len(windows[at])
        )
        for start in range(0, len(order), _BATCH):
            group = order[start : start + _BATCH]
            tokens = torch.from_numpy(pad([windows[at] for at in group], vocabulary.padding)).to(device)
            hidden = tokens == vocabulary.mask
            logits = logits_at(self.model, tokens, tokens != vocabulary.padding, hidden)[
                :, : self.splitter.size
            ].float()
            logits[:, self.splitter.reserved] = -torch.inf
            if self.temperature:
                chance = torch.from_numpy(pad([draws[at] for at in group])).to(logits)[hidden, None]
                running = (logits / self.temperature).softmax(-1).cumsum(-1)
                tokens[hidden] = (running <= chance * running[:, -1:]).sum(-1).clamp(max=logits.shape[1] - 1)
            else:
                tokens[hidden] = logits.argmax(-1)
            for at, row in zip(group, tokens.cpu().numpy(), strict=True):
                windows[at][:] = row[: len(windows[at])]

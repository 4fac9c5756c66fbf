"""Contextual augmentation: a masked language model fills in the tokens that MASKING hid."""

from threading import Lock

import numpy as np
import torch

from zarengine.kernels.ragged import pad
from zarengine.models.encoder import check_window, load_encoder, logits_at, on_device
from zarengine.models.network import using_device
from zarengine.text.subwords import Splitter
from zarengine.text.windows import plan_windows

_BATCH = 32  # windows


class Filler:
    """Any masked LM. A `temperature` of 0 takes its best token, and any other samples."""

    def __init__(
        self,
        name: str,
        splitter: Splitter,
        temperature: float,
        window: int,
        context: int,
        device: str | None,
        cores: int,
    ) -> None:
        torch.set_num_threads(cores)
        self.model = on_device(load_encoder(name, masked_lm=True, whole=True), device or "cpu").eval()
        check_window(self.model.base_model, name, window)
        self.splitter = splitter
        self.temperature = temperature
        self.window = window
        self.context = context
        self._lock = Lock()

    def fill(
        self, ids: np.ndarray, draws: np.ndarray, sentence_bounds: np.ndarray, document_sentences: np.ndarray
    ) -> np.ndarray:
        """Return some documents' tokens with their masks filled in. `draws` holds a uniform number for each token."""
        vocabulary = self.splitter.vocabulary
        plan = plan_windows(sentence_bounds, document_sentences, self.window - 2, self.context).tolist()
        windows = [(start, *own, end) for start, *own, end in plan if vocabulary.mask in ids[start:end]]
        windows.sort(key=lambda window: window[-1] - window[0])
        filled = ids.copy()
        for first in range(0, len(windows), _BATCH):
            group = windows[first : first + _BATCH]
            tokens = [np.r_[vocabulary.start, ids[start:end], vocabulary.separator] for start, *_, end in group]
            chances = [np.r_[0, draws[start:end], 0] for start, *_, end in group]
            with self._lock, using_device(self.model.device):
                answers = self._fill_batch(pad(tokens, vocabulary.padding), pad(chances))
            for row, (start, own_start, own_end, _) in zip(answers[:, 1:], group, strict=True):
                filled[own_start:own_end] = row[own_start - start : own_end - start]
        return filled

    @torch.no_grad()
    def _fill_batch(self, windows: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """Return padded windows with the model's tokens in place of the masks."""
        vocabulary = self.splitter.vocabulary
        tokens = torch.from_numpy(windows).to(self.model.device, torch.long)
        hidden = tokens == vocabulary.mask
        logits = logits_at(self.model, tokens, tokens != vocabulary.padding, hidden)
        logits = logits[:, : self.splitter.size].float()
        logits[:, self.splitter.reserved] = -torch.inf
        if self.temperature:
            cumulative = (logits / self.temperature).softmax(-1).cumsum(-1)
            drawn = torch.from_numpy(draws).to(logits)[hidden, None] * cumulative[:, -1:]
            tokens[hidden] = (cumulative <= drawn).sum(-1).clamp(max=logits.shape[1] - 1)
        else:
            tokens[hidden] = logits.argmax(-1)
        return tokens.cpu().numpy()

"""Further pretraining on mined shards: PZERO, and Cloze as its control."""

import hashlib
from abc import abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from zarengine.japanese.konno.pzero_head import Selection
from zarengine.mine.mined_corpus import MinedCorpus
from zarengine.models.encoder import check_window, load_encoder, logits_at, visible_tokens
from zarengine.models.tokenizer import load_splitter, save_tokenizer
from zarengine.schema.errors import ZarError
from zarengine.schema.relations import IGNORED
from zarengine.train.recipe import Recipe
from zarengine.train.task import Task

_MOST_DEV = 1000  # instances
_DEV_BATCH = 16


class Pretraining(Task):
    """What PZERO and Cloze share. The corpus's last instances are held out for dev: a twentieth, or `_MOST_DEV`."""

    module: Any

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        settings = recipe.encoder
        self.corpus = _open_corpus(recipe)
        masks_several = recipe.task == "pzero" and recipe.pzero.mask_rate > 0
        instances = self.corpus.windows if masks_several else np.arange(len(self.corpus))
        if len(instances) < 2:
            raise ZarError(f"{self.corpus.folder} has too few instances. Mine more text.")
        held_out = max(1, min(_MOST_DEV, len(instances) // 20))
        self.train = instances[:-held_out]
        self.dev = instances[-held_out:]
        self._lengths = self.corpus.lengths[self.train]
        self.fingerprint = hashlib.sha256(self.corpus.lengths.tobytes()).hexdigest()

        self.encoder = load_encoder(settings.name, settings.layers, settings.dropout, masked_lm=recipe.task == "cloze")
        check_window(self.encoder.base_model, settings.name, int(self.corpus.lengths.max()))
        self.encoder.get_input_embeddings().requires_grad_(not settings.freeze_embeddings)

    def lengths(self, epoch: int) -> np.ndarray:
        """Return the length of each window."""
        return self._lengths

    def batch(self, epoch: int, indexes: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
        """Return some windows."""
        return self.assemble(self.train[indexes], random)

    @abstractmethod
    def assemble(self, instances: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
        """Return some of the corpus's instances as a batch."""

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        """Return the loss per mask on dev. The score is the share of masks that are answered rightly."""
        random = np.random.default_rng(0)
        by_length = self.dev[np.argsort(self.corpus.lengths[self.dev])]
        total_loss = 0.0
        right = 0
        masks = 0
        for at in range(0, len(by_length), _DEV_BATCH):
            batch = self.assemble(by_length[at : at + _DEV_BATCH], random)
            tensors = {name: torch.from_numpy(array).to(self.encoder.device) for name, array in batch.items()}
            loss, is_right = self.module.judge(**tensors)
            total_loss += float(loss)
            right += int(is_right.sum())
            masks += len(is_right)
        return {"score": round(100 * right / max(1, masks), 2), "dev_loss": round(total_loss / max(1, masks), 4)}

    def export(self, folder: Path) -> None:
        """Write the encoder and its tokenizer as transformers reads them."""
        self.encoder.save_pretrained(folder)
        save_tokenizer(self.recipe.encoder.name, folder)


def _open_corpus(recipe: Recipe) -> MinedCorpus:
    """Return the recipe's corpus, which must have been mined for its task and with its encoder's tokenizer."""
    if len(recipe.data.train) != 1:
        raise ZarError("Pretraining takes one folder. Set data.train to what `zarengine mine` wrote.")
    (location,) = recipe.data.locate(recipe.data.train)
    corpus = MinedCorpus(location)
    corpus.require_tokenizer(load_splitter(recipe.encoder.name).fingerprint, recipe.encoder.name)
    mined_for = corpus.settings["task"]
    if mined_for != recipe.task:
        raise ZarError(f"{corpus.folder} was mined for {mined_for}. Mine again with --task {recipe.task}.")
    return corpus


class _Judged(nn.Module):
    """A loss whose `judge` also says which masks are answered rightly."""

    judge: Any

    def forward(self, **batch: Tensor) -> Tensor:
        """Return the loss of a batch, summed."""
        loss, _ = self.judge(**batch)
        return loss


class PzeroLoss(_Judged):
    """The KL divergence from the uniform distribution over each mask's targets."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder
        self.selection = Selection(encoder.config.hidden_size)

    def judge(self, tokens: Tensor, lengths: Tensor, masks: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Return the loss, and whether each mask's best token is a target."""
        visible = visible_tokens(tokens, lengths)
        states = self.encoder(input_ids=tokens, attention_mask=visible).last_hidden_state
        windows, places = masks.T
        scores = self.selection(states, visible, windows, places)
        right = torch.zeros_like(scores).index_put_(tuple(targets.T), scores.new_ones(()))
        loss = nn.functional.kl_div(scores, right / right.sum(1, keepdim=True), reduction="sum")
        return loss, right.gather(1, scores.argmax(1, keepdim=True))


class PzeroTask(Pretraining):
    """PZERO pretraining. With `pzero.mask_rate`, an instance is a window with several masks."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.module = PzeroLoss(self.encoder)
        self.module.selection.load(recipe.encoder.name)

    def assemble(self, instances: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
        """Return some windows with noun phrases masked."""
        return self.corpus.pzero(instances, self.recipe.pzero.mask_rate, random)._asdict()

    def export(self, folder: Path) -> None:
        """Write the encoder, its tokenizer and the selection head."""
        super().export(folder)
        self.module.selection.save(folder)


class _SomeRows(nn.Linear):
    """An output layer that scores only the tokens in `kept`, and still holds all its weights."""

    kept: Tensor

    def __init__(self, whole: nn.Linear, kept: np.ndarray) -> None:
        super().__init__(whole.in_features, whole.out_features, device="meta")
        self.weight = whole.weight
        self.bias = whole.bias
        self.register_buffer("kept", torch.from_numpy(kept).long(), persistent=False)

    def forward(self, input: Tensor) -> Tensor:
        """Return the logits of the kept tokens."""
        return nn.functional.linear(input, self.weight[self.kept], None if self.bias is None else self.bias[self.kept])


class ClozeLoss(_Judged):
    """The masked language model's cross-entropy, over all tokens or those that are `kept`."""

    def __init__(self, encoder: Any, kept: np.ndarray | None) -> None:
        super().__init__()
        self.encoder = encoder
        if kept is not None:
            encoder.set_output_embeddings(_SomeRows(encoder.get_output_embeddings(), kept))

    def judge(self, tokens: Tensor, lengths: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Return the loss, and whether each chosen token is the best guess."""
        chosen = labels != IGNORED
        logits = logits_at(self.encoder, tokens, visible_tokens(tokens, lengths), chosen).float()
        right = labels[chosen]
        kept = getattr(self.encoder.get_output_embeddings(), "kept", None)
        if kept is not None and logits.shape[1] == len(kept):  # some heads do not call their output layer
            right = torch.searchsorted(kept, right)
        return nn.functional.cross_entropy(logits, right, reduction="sum"), logits.argmax(1) == right


class ClozeTask(Pretraining):
    """Masked-LM pretraining. With `encoder.trim`, the softmax covers only the tokens that the corpus has."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.module = ClozeLoss(self.encoder, self.corpus.used_tokens() if recipe.encoder.trim else None)

    def assemble(self, instances: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
        """Return some windows with tokens masked."""
        return self.corpus.cloze(instances, random)._asdict()

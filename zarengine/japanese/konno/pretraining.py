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

_DEV, _DEV_BATCH = 1000, 16  # instances


class Pretraining(Task):
    """The last instances are held out for dev: a twentieth, or at most `_DEV`."""

    module: Any

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        settings, task = recipe.encoder, recipe.task
        if len(recipe.data.train) != 1:
            raise ZarError("Pretraining takes one folder. Set data.train to what `zarengine mine` wrote.")
        self.corpus, self.splitter = MinedCorpus(recipe.data.locate(recipe.data.train)[0]), load_splitter(settings.name)
        self.corpus.require_tokenizer(self.splitter.fingerprint, settings.name)
        if (mined := self.corpus.settings["task"]) != task:
            raise ZarError(f"{self.corpus.folder} was mined for {mined}. Mine again with --task {task}.")
        several = task == "pzero" and recipe.pzero.mask_rate
        instances = self.corpus.windows if several else np.arange(len(self.corpus))
        if len(instances) < 2:
            raise ZarError(f"{self.corpus.folder} has too few instances. Mine more text.")
        self.train, self.dev = np.split(instances, [-max(1, min(_DEV, len(instances) // 20))])
        self._lengths = self.corpus.lengths[self.train]
        self.fingerprint = hashlib.sha256(self.corpus.lengths.tobytes()).hexdigest()
        self.encoder = load_encoder(settings.name, settings.layers, settings.dropout, masked_lm=task == "cloze")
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
        random, totals = np.random.default_rng(0), np.zeros(3)
        ordered = self.dev[np.argsort(self.corpus.lengths[self.dev])]
        for instances in np.split(ordered, range(_DEV_BATCH, len(ordered), _DEV_BATCH)):
            arrays = self.assemble(instances, random).items()
            loss, right = self.module.judge(**{name: torch.from_numpy(a).to(self.encoder.device) for name, a in arrays})
            totals += float(loss), int(right.sum()), len(right)
        return {
            "score": round(100 * totals[1] / max(1, totals[2]), 2),
            "dev_loss": round(totals[0] / max(1, totals[2]), 4),
        }

    def export(self, folder: Path) -> None:
        """Write the encoder and its tokenizer as transformers reads them."""
        self.encoder.save_pretrained(folder)
        save_tokenizer(self.recipe.encoder.name, folder)


class _Judged(nn.Module):
    """A loss whose `judge` also says which masks are answered rightly."""

    judge: Any

    def forward(self, **batch: Tensor) -> Tensor:
        """Return the loss of a batch, summed."""
        return self.judge(**batch)[0]


class PzeroLoss(_Judged):
    """The KL divergence from the uniform distribution over each mask's targets."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder, self.selection = encoder, Selection(encoder.config.hidden_size)

    def judge(self, tokens: Tensor, lengths: Tensor, masks: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Return the loss, and whether each mask's best token is a target."""
        visible = visible_tokens(tokens, lengths)
        scores = self.selection(self.encoder(input_ids=tokens, attention_mask=visible)[0], visible, *masks.T)
        right = torch.zeros_like(scores).index_put_(tuple(targets.T), scores.new_ones(()))
        loss = nn.functional.kl_div(scores, right / right.sum(1, keepdim=True), reduction="sum")
        return loss, right.gather(1, scores.argmax(1, keepdim=True))


class PzeroTask(Pretraining):
    """With `pzero.mask_rate`, an instance is a window with several masks."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.module = PzeroLoss(self.encoder)
        self.module.selection.load(recipe.encoder.name)

    def assemble(self, instances: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
        """Mask phrases."""
        return self.corpus.pzero(instances, self.recipe.pzero.mask_rate, random)._asdict()

    def export(self, folder: Path) -> None:
        """Write the selection head too."""
        super().export(folder)
        self.module.selection.save(folder)


class _SomeRows(nn.Linear):
    """An output layer that scores only the tokens in `kept`, and still holds all its weights."""

    kept: Tensor

    def forward(self, input: Tensor) -> Tensor:
        """Return the logits of those tokens."""
        return nn.functional.linear(input, self.weight[self.kept], None if self.bias is None else self.bias[self.kept])


class ClozeLoss(_Judged):
    """The masked language model's cross-entropy, over all tokens or those that are `kept`."""

    def __init__(self, encoder: Any, kept: np.ndarray | None) -> None:
        super().__init__()
        self.encoder = encoder
        if kept is not None:
            encoder.get_output_embeddings().__class__ = _SomeRows
            encoder.get_output_embeddings().register_buffer("kept", torch.from_numpy(kept).long(), persistent=False)

    def judge(self, tokens: Tensor, lengths: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Return the loss, and whether each chosen token is the best guess."""
        logits = logits_at(self.encoder, tokens, visible_tokens(tokens, lengths), labels != IGNORED).float()
        right, kept = labels[labels != IGNORED], getattr(self.encoder.get_output_embeddings(), "kept", None)
        if kept is not None and logits.shape[1] == len(kept):
            right = torch.searchsorted(kept, right)
        return nn.functional.cross_entropy(logits, right, reduction="sum"), logits.argmax(1) == right


class ClozeTask(Pretraining):
    """With `encoder.trim`, the softmax covers only the tokens that the corpus has."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.module = ClozeLoss(self.encoder, self.corpus.used_tokens() if recipe.encoder.trim else None)

    def assemble(self, instances: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
        """Mask tokens."""
        return self.corpus.cloze(instances, random)._asdict()

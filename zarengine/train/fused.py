"""Finetuning the fused model on gold corpora."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from zarengine.augment.masking import choose_tokens, select_pos
from zarengine.backends import open_backend
from zarengine.backends.torch import TorchBackend
from zarengine.models.encoder import check_window, describe_encoder, load_encoder
from zarengine.models.export import export_model
from zarengine.models.folder import Config, HeadShape, open_model
from zarengine.models.fused import FusedModel
from zarengine.models.scoring import FORBIDDEN
from zarengine.models.tokenizer import load_splitter, trim
from zarengine.resolve.calibration import UNCALIBRATED
from zarengine.schema.errors import ZarError
from zarengine.schema.gold import GoldDocument
from zarengine.text.analysis import analyse
from zarengine.text.features import Featuriser
from zarengine.train.card import write_card
from zarengine.train.examples import ACCEPTED, CERTAIN, Example, collate, join_documents, make_examples
from zarengine.train.recipe import Recipe
from zarengine.train.tuning import DevRun

_LABELLED_SHARE = 0.25
_USUAL_THRESHOLD = 0.35


class FusedLoss(nn.Module):
    """Minus the log probability of all right answers together.

    A share of the loss counts only the mention that the corpus names, so that of several coreferent mentions the
    model prefers that one: the overt argument where there is one.
    """

    def __init__(self, model: FusedModel) -> None:
        super().__init__()
        self.model = model

    def forward(
        self,
        tokens: Tensor,
        words: Tensor,
        nodes: Tensor,
        lengths: Tensor,
        pairs: Tensor,
        targets: Tensor,
        soft: Tensor,
    ) -> Tensor:
        """Return the loss of a batch, summed. Windows with `soft` targets take the cross-entropy."""
        scores = self.model.scorer(self.model(tokens, words, nodes, lengths), pairs).log_softmax(-1)
        taught = (scores[soft] * targets[soft]).sum() / CERTAIN
        scores, targets = scores[~soft], targets[~soft]

        def likelihood(right: Tensor) -> Tensor:
            return (scores.masked_fill(~right, FORBIDDEN).logsumexp(-1) * right.any(-1)).sum()

        named = targets == targets.amax(-1, keepdim=True).clamp(min=ACCEPTED)
        return -taught - (1 - _LABELLED_SHARE) * likelihood(targets > 0) - _LABELLED_SHARE * likelihood(named)


class FusedTask:
    """See `Task`."""

    def __init__(self, recipe: Recipe, train: list[GoldDocument], dev: list[GoldDocument]) -> None:
        self.recipe, self.dev, self.maskable = recipe, dev, select_pos(recipe.masking.pos)
        encoder, head = recipe.encoder, recipe.head
        splitter, analysis = load_splitter(encoder.name), analyse([document.text for document in train])
        kept = np.arange(splitter.tokenizer.get_vocab_size())
        if encoder.trim:
            splitter, kept = trim(splitter, np.unique(splitter(analysis).ids).tolist())
        lemmas, counts = np.unique(analysis.words.lemma, return_counts=True)
        self.featuriser = Featuriser(splitter, lemmas[counts >= head.lemma_count], encoder.window, encoder.context)
        documents = join_documents(train, recipe.data.joined, recipe.seed)
        self.examples = make_examples(self.featuriser([document.text for document in documents]), documents)
        if not self.examples:
            raise ZarError("The training corpus has no words. Check data.train.")

        torch.manual_seed(recipe.seed)
        pretrained = load_encoder(encoder.name, encoder.layers, kept, splitter.vocabulary.padding, encoder.dropout)
        check_window(pretrained, encoder.name, encoder.window)
        pretrained.get_input_embeddings().requires_grad_(not encoder.freeze_embeddings)  # type: ignore[operator]
        self.shape = HeadShape(head.width, head.hidden, head.dot)
        self.model = FusedModel(pretrained, self.shape, len(self.featuriser.lemmas), head.dropout)
        self.module: nn.Module = FusedLoss(self.model)
        self.taught: list[Example] = []
        """Passages that a teacher has labelled. Epochs take them in turn, in a fixed random order."""
        self._epoch: tuple[int, list[Example]] = (-1, [])

    def _instances(self, epoch: int) -> list[Example]:
        if self._epoch[0] != epoch:
            count = round(self.recipe.distil.ratio * len(self.examples)) if self.recipe.distil and self.taught else 0
            order = np.random.default_rng(self.recipe.seed).permutation(len(self.taught))
            chosen = order.take(np.arange(epoch * count, (epoch + 1) * count), mode="wrap")
            self._epoch = epoch, self.examples + [self.taught[index] for index in chosen]
        return self._epoch[1]

    def lengths(self, epoch: int) -> np.ndarray:
        """Return the length of each window."""
        return np.array([len(example.window.tokens) for example in self._instances(epoch)])

    def batch(self, epoch: int, indexes: np.ndarray, random: np.random.Generator) -> dict[str, Tensor]:
        """Return some windows, with tokens and lemmas hidden at random."""
        vocabulary = self.featuriser.splitter.vocabulary
        batch = collate([self._instances(epoch)[index] for index in indexes], vocabulary.padding)
        eligible = self.maskable[batch.words[..., 2]] & ~batch.predicates()
        hidden = choose_tokens(batch.words, eligible, random.random(batch.tokens.shape), self.recipe.masking.rate)
        batch.tokens[hidden] = vocabulary.mask
        forgotten = random.random(eligible.shape) < self.recipe.head.lemma_dropout
        batch.words[forgotten | np.take_along_axis(hidden, batch.words[..., 1], 1), 4] = 0
        return {name: torch.from_numpy(array) for name, array in vars(batch).items()}

    def validate(self) -> dict[str, float]:
        """Return F1 on the dev data."""
        run = DevRun(self.dev, self.featuriser, TorchBackend(self.model))
        return run.f1(run.calibration(), _USUAL_THRESHOLD)

    def export(self, folder: Path) -> None:
        """Write the model folder. Scores are calibrated, and the threshold chosen, on the model as it will run."""
        recipe, featuriser = self.recipe, self.featuriser
        described = (describe_encoder(self.model.encoder), self.shape, featuriser.splitter.vocabulary)
        config = Config(
            "ja", *described, featuriser.window, featuriser.context, UNCALIBRATED.tolist(), _USUAL_THRESHOLD
        )
        export_model(self.model, featuriser, config, folder, int8=recipe.weights == "int8")
        written = open_model(folder)
        run = DevRun(self.dev, written.featuriser, open_backend(written, "onnx", None, None))
        calibration = run.calibration()
        threshold = run.best_threshold(calibration)
        shipped = run.f1(calibration, threshold)
        replace(written.config, calibration=calibration.tolist(), threshold=threshold, dev_f1=shipped).save(folder)
        reference = DevRun(self.dev, featuriser, TorchBackend(self.model.eval()))
        figures = {f"{recipe.weights}, ONNX Runtime": shipped, "fp32, PyTorch": reference.f1(calibration, threshold)}
        write_card(folder, recipe, threshold, figures)

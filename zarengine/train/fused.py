"""Finetuning the fused model on gold corpora."""

import hashlib
from functools import lru_cache
from pathlib import Path

import numpy as np
from torch import Tensor, nn

from zarengine.corpus.files import find_files
from zarengine.corpus.reader import FORMATS
from zarengine.evaluate.corpora import read_labelled
from zarengine.models.encoder import load_weights
from zarengine.models.folder import HeadShape, ModelFolder, open_model
from zarengine.models.fused import FusedModel
from zarengine.models.scoring import FORBIDDEN
from zarengine.models.selection import Selection
from zarengine.resolve.calibration import is_learnt
from zarengine.schema.relations import RELATIONS
from zarengine.text.labels import ACCEPTED
from zarengine.train.distil import find_passages, teach
from zarengine.train.engine import uses_bf16
from zarengine.train.examples import CERTAIN, Example, collate, make_targets, predicate_mask
from zarengine.train.finetuning import Finetuning
from zarengine.train.loading import is_recipe, load_recipe
from zarengine.train.recipe import Recipe
from zarengine.train.run import run_recipe

_LABELLED_SHARE = 0.25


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


class FusedTask(Finetuning):
    """An instance is a window: of a labelled document, or of a passage that a teacher has labelled."""

    def __init__(self, recipe: Recipe) -> None:
        if distil := recipe.distil:
            find_files(recipe.data.locate(distil.corpus), FORMATS)
            (load_recipe if is_recipe(distil.teacher) else open_model)(distil.teacher)
        super().__init__(recipe, RELATIONS, recipe.data.joined)
        if (start := self.data.start) and start.config.architecture == "fused":
            self._go_on_from(start)
        else:
            self._start_head()
        self.module = FusedLoss(self.model)
        self.targets = make_targets(self.data.features, self.data.documents)
        self.passages, self.taught = list[str](), list[Example]()
        if distil:
            held_out = self.data.dev + read_labelled(recipe.data.locate(distil.held_out), cached=True)
            self.passages += find_passages(recipe.data.locate(distil.corpus), distil, (d.text for d in held_out))
            self.fingerprint += hashlib.sha256("".join(self.passages).encode()).hexdigest()
            self.fingerprint += "" if is_recipe(distil.teacher) else open_model(distil.teacher).fingerprint()
        self._taught_in = lru_cache(2)(self._choose_taught)

    def _start_head(self) -> None:
        head, selection = self.recipe.head, Selection(self.encoder.config.hidden_size)
        self.shape = HeadShape(head.width, head.hidden, head.dot, selection.load(self.recipe.encoder.name))
        self.model = FusedModel(self.encoder, self.shape, len(self.featuriser.lemmas), head.dropout)
        if self.model.select is not None:
            self.model.select.load_state_dict(dict(zip(("weight", "bias"), selection.narrowed(head.dot), strict=True)))

    def _go_on_from(self, start: ModelFolder) -> None:
        """Take over a model's head, and what its own dev data, which is likely larger, said of its scores."""
        self.shape, self.thresholds = start.config.head, start.config.thresholds
        self.model = FusedModel(self.encoder, self.shape, len(self.featuriser.lemmas), self.recipe.head.dropout)
        load_weights(self.model, start)
        earlier = np.array(start.config.calibration)
        self.prior = np.where(is_learnt(earlier)[:, None, None], earlier, self.prior)

    def prepare(self, work: Path) -> None:
        """Train the teacher if a recipe names it, and let it label the passages."""
        if not (distil := self.recipe.distil):
            return
        name: str | Path = distil.teacher
        if is_recipe(distil.teacher):
            changes = {"output": str(work / "teacher"), "data": self.recipe.data, "seed": self.recipe.seed}
            name = run_recipe(load_recipe(distil.teacher).model_copy(update=changes | {"distil": None}))
        teacher = open_model(name)
        cache = work / f"labels-{hashlib.sha256((teacher.fingerprint() + self.fingerprint).encode()).hexdigest()[:16]}"
        self.taught = teach(teacher, self.featuriser, self.passages, cache, uses_bf16(self.recipe.optimiser))

    def _choose_taught(self, epoch: int) -> list[Example]:
        """Epochs take the passages in turn, in a fixed random order."""
        count = round(self.recipe.distil.ratio * len(self.targets)) if self.recipe.distil and self.taught else 0
        order = np.random.default_rng(self.recipe.seed).permutation(len(self.taught))
        return [self.taught[at] for at in order.take(np.arange(epoch * count, (epoch + 1) * count), mode="wrap")]

    def lengths(self, epoch: int) -> np.ndarray:
        """Return the length of each window."""
        plan, taught = self.data.features.plan, [len(example.window.tokens) for example in self._taught_in(epoch)]
        return np.append(plan[:, 1] - plan[:, 0] + 2, np.array(taught, int))

    def batch(self, epoch: int, indexes: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
        """Return some windows, with tokens and lemmas hidden at random."""
        features, taught, gold = self.data.features_of(epoch), self._taught_in(epoch), len(self.targets)
        examples = [
            Example(features.window(at), self.targets[at]) if at < gold else taught[at - gold] for at in indexes
        ]
        batch = collate(examples, self.vocabulary.padding)
        hidden = self.mask(batch.tokens, batch.words, predicate_mask(examples, batch.words.shape[1]), random)
        forgotten = random.random(batch.words.shape[:2]) < self.recipe.head.lemma_dropout
        batch.words[forgotten | np.take_along_axis(hidden, batch.words[..., 1], 1), 4] = 0
        return vars(batch)

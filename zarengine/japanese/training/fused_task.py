"""Finetuning the fused model on gold corpora."""

import hashlib
from functools import lru_cache, reduce
from operator import add
from pathlib import Path

import numpy as np
from torch import Tensor, nn

from zarengine.japanese.answering import Answerer
from zarengine.japanese.argument_resolver import fused_answerer
from zarengine.japanese.corpora import read_labelled
from zarengine.japanese.fused import FusedModel
from zarengine.japanese.konno.pzero_head import Selection
from zarengine.japanese.labels import ACCEPTED, featurise_gold
from zarengine.japanese.training.distil import Teacher
from zarengine.japanese.training.examples import Examples, collate, predicate_mask
from zarengine.japanese.training.finetuning import Finetuning
from zarengine.japanese.training.joining import DEPTHS, choose_runs, with_depths
from zarengine.japanese.training.raw_text import find_passages
from zarengine.japanese.training.shrinking import shrink
from zarengine.models.calibration import is_learnt
from zarengine.models.encoder import has_plain_attention, load_weights
from zarengine.models.export import scorer_tables
from zarengine.models.families import FAMILIES
from zarengine.models.folder import HeadShape, ModelFolder
from zarengine.models.layers import rows_at
from zarengine.models.scoring import FORBIDDEN
from zarengine.models.torch_network import TorchNetwork
from zarengine.schema.errors import ZarError
from zarengine.schema.gold import GoldDocument
from zarengine.schema.relations import RELATIONS
from zarengine.train.recipe import Recipe

_LABELLED_SHARE = 0.25
_DEPTH_WEIGHT = 0.15
_BESIDE_TEACHER = 0.5  # the weight of the labels
_ENOUGH_DEV = 200  # documents, to choose thresholds anew


class FusedLoss(nn.Module):
    """Minus the log probability of all right answers together.

    A share of the loss counts only the mention that the corpus names, so that of several coreferent mentions the
    model prefers that one: the overt argument where there is one. Each query must also say how many sentences back
    its own document began, since no candidate before that can be right.
    """

    def __init__(self, model: FusedModel, teacher: Teacher | None) -> None:
        super().__init__()
        self.model, self.depth, self.teacher = model, nn.Linear(model.hidden, DEPTHS), teacher
        nn.init.zeros_(self.depth.weight)  # it is not exported, and a random one would disturb a trained model

    def forward(
        self, tokens: Tensor, words: Tensor, nodes: Tensor, lengths: Tensor, pairs: Tensor, targets: Tensor
    ) -> Tensor:
        """Return the loss of a batch, summed."""
        inputs, teacher = (tokens, words, nodes, lengths), self.teacher
        stages = self.model.stages(*inputs, layers=teacher is not None and teacher.is_alike)
        scores = self.model.scorer(stages.states, pairs).log_softmax(-1)
        loss = self._labelled(stages.states, scores, rows_at(words[..., -1], nodes), targets)
        return loss if teacher is None else _BESIDE_TEACHER * loss + teacher.loss(inputs, pairs, stages, scores)

    def _labelled(self, states: Tensor, scores: Tensor, depths: Tensor, targets: Tensor) -> Tensor:
        def likelihood(right: Tensor) -> Tensor:
            return (scores.masked_fill(~right, FORBIDDEN).logsumexp(-1) * right.any(-1)).sum()

        named = targets == targets.amax(-1, keepdim=True).clamp(min=ACCEPTED)
        loss = -(1 - _LABELLED_SHARE) * likelihood(targets > 0) - _LABELLED_SHARE * likelihood(named)
        asked = targets.flatten(2).any(-1).bool()
        guesses = self.depth(states[..., : self.model.hidden][asked])
        return loss + _DEPTH_WEIGHT * nn.functional.cross_entropy(guesses.float(), depths[asked] - 1, reduction="sum")


class FusedTask(Finetuning):
    """An instance is a window: of a labelled document, or of a raw passage that a teacher answers."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe, RELATIONS)
        start = self.data.start if self.data.start and self.data.start.family is FAMILIES["fused"] else None
        if start:
            self._go_on_from(start)
        else:
            self._start_head()
        if recipe.encoder.keep < 1 and not (start and has_plain_attention(self.encoder)):
            raise ZarError("encoder.keep prunes a trained fused model of BERT's kind. Name one in encoder.name.")
        self.fingerprint += start.fingerprint() if start else ""
        self.passages, teacher = list[GoldDocument](), None
        if distil := recipe.distil:
            teacher = Teacher(recipe, start, self.featuriser)
            held_out = self.data.dev + read_labelled(recipe.data.locate(distil.held_out), cached=True)
            texts = list(find_passages(recipe.data.locate(distil.corpus), distil, (d.text for d in held_out)))
            self.passages += (GoldDocument("", text, [], relations=[]) for text in texts)
            self.fingerprint += hashlib.sha256("".join(texts).encode()).hexdigest() + teacher.fingerprint
        self.module = FusedLoss(self.model, teacher)
        self.examples = lru_cache(2)(self._examples)

    def _start_head(self) -> None:
        head, selection = self.recipe.head, Selection(self.encoder.config.hidden_size)
        self.shape = HeadShape(head.width, head.hidden, head.dot, selection.load(self.recipe.encoder.name))
        self.model = FusedModel(self.encoder, self.shape, len(self.featuriser.lemmas), head.dropout)
        if self.model.select is not None:
            self.model.select.load_state_dict(dict(zip(("weight", "bias"), selection.narrowed(head.dot), strict=True)))

    def _go_on_from(self, start: ModelFolder) -> None:
        """Take over a model's head, and what its own dev data, which is likely larger, said of its scores."""
        self.shape = start.config.head
        self.thresholds = start.config.thresholds if len(self.data.dev) < _ENOUGH_DEV else None
        self.model = FusedModel(self.encoder, self.shape, len(self.featuriser.lemmas), self.recipe.head.dropout)
        load_weights(self.model, start)
        earlier = np.array(start.config.calibration)
        self.prior = np.where(is_learnt(earlier)[:, None, None], earlier, self.prior)

    def answerer(self) -> Answerer:
        """Return what answers queries with the weights as they are now."""
        tables = list(scorer_tables(self.model).values())
        return fused_answerer(TorchNetwork(self.model), tables, self.shape.dot, self.vocabulary.padding)

    def prepare(self, work: Path) -> None:
        """Prune the encoder, if the recipe asks for that."""
        if self.recipe.encoder.keep < 1:
            shrink(self.model, self.examples(0), self.vocabulary.padding, self.recipe, work)

    def _passages_in(self, epoch: int) -> list[GoldDocument]:
        """Epochs take the passages in turn, in a fixed random order."""
        count = round(self.recipe.distil.ratio * len(self.data.train)) if self.recipe.distil and self.passages else 0
        order = np.random.default_rng(self.recipe.seed).permutation(len(self.passages))
        return [self.passages[at] for at in order.take(np.arange(epoch * count, (epoch + 1) * count), mode="wrap")]

    def _examples(self, epoch: int) -> Examples:
        data = self.data
        runs = choose_runs(data.train + self._passages_in(epoch), self.recipe.data.joined, [self.recipe.seed, epoch])
        runs += [[document] for document in data.documents[len(data.train) :]]
        documents = [reduce(add, run) for run in runs]
        features = data.with_copies(featurise_gold(self.featuriser, documents), epoch)
        return Examples(with_depths(features, [part for run in runs for part in run]), documents)

    def lengths(self, epoch: int) -> np.ndarray:
        """Return the length of each window."""
        return self.examples(epoch).lengths

    def batch(self, epoch: int, indexes: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
        """Return some windows, with tokens and lemmas hidden at random."""
        examples = [self.examples(epoch)[at] for at in indexes]
        batch = collate(examples, self.vocabulary.padding)
        hidden = self.mask(batch.tokens, batch.words, predicate_mask(examples, batch.words.shape[1]), random)
        forgotten = random.random(batch.words.shape[:2]) < self.recipe.head.lemma_dropout
        batch.words[forgotten | np.take_along_axis(hidden, batch.words[..., 1], 1), 4] = 0
        return vars(batch)

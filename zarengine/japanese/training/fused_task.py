"""Finetuning the fused model on gold corpora, and on raw passages that a teacher answers."""

import hashlib
from dataclasses import replace
from functools import lru_cache, reduce
from operator import add
from pathlib import Path

import numpy as np

from zarengine.japanese.answering import Answerer
from zarengine.japanese.argument_resolver import fused_answerer
from zarengine.japanese.corpora import read_labelled
from zarengine.japanese.features import WordColumn
from zarengine.japanese.fused import FusedModel, build_module
from zarengine.japanese.konno.pzero_head import Selection
from zarengine.japanese.labels import featurise_gold
from zarengine.japanese.training.distil import Teacher
from zarengine.japanese.training.examples import Examples
from zarengine.japanese.training.finetuning import Finetuning
from zarengine.japanese.training.fused_loss import FusedLoss
from zarengine.japanese.training.joining import choose_runs, with_depths
from zarengine.japanese.training.raw_text import find_passages
from zarengine.japanese.training.shrinking import shrink
from zarengine.japanese.tuned import Tuning
from zarengine.models.calibration import is_learnt
from zarengine.models.encoder import has_plain_attention, load_weights
from zarengine.models.export import scorer_tables
from zarengine.models.families import FAMILIES
from zarengine.models.folder import HeadShape, ModelFolder
from zarengine.models.torch_network import TorchNetwork
from zarengine.schema.errors import ZarError
from zarengine.schema.gold import GoldDocument
from zarengine.schema.relations import RELATIONS
from zarengine.train.recipe import PACKAGED, Distil, Recipe

_ENOUGH_DEV = 200  # documents, to choose thresholds and calibrate scores anew
_REHEARSAL = PACKAGED / "rehearsal.txt"  # passages of many kinds, on which a model is held to its first answers


def _unlabelled(texts: list[str]) -> list[GoldDocument]:
    return [GoldDocument("", text, [], relations=[]) for text in texts]


class FusedTask(Finetuning):
    """See `Examples` for what an instance is."""

    can_prune = True
    can_distil = True

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe, RELATIONS)
        start = self.data.start
        if start and start.family is not FAMILIES["fused"]:
            start = None
        if recipe.encoder.keep < 1 and not (start and has_plain_attention(self.encoder)):
            raise ZarError("encoder.keep prunes a trained fused model of BERT's kind. Name one in encoder.name.")
        if start:
            self._go_on_from(start)
        else:
            self._start_head()
        self.passages: list[GoldDocument] = []
        teacher = None
        if recipe.distil:
            teacher = self._hire_teacher(recipe.distil, start)
        elif recipe.encoder.retain and start and bool(start.config.head.memory) == bool(self.shape.memory):
            teacher = Teacher(recipe, start, self.featuriser)
            self.passages = _unlabelled(_REHEARSAL.read_text("utf-8").splitlines())
        self.module = FusedLoss(self.model, teacher)
        self.examples = lru_cache(2)(self._examples)

    def _start_head(self) -> None:
        """Put a new head on the encoder. It takes over PZERO's, if the encoder was pretrained with one."""
        head = self.recipe.head
        selection = Selection(self.encoder.config.hidden_size)
        has_selection = selection.load(self.recipe.encoder.name)
        self.shape = HeadShape(head.width, head.hidden, head.dot, has_selection, self.featuriser.memory)
        self.model = FusedModel(self.encoder, self.shape, len(self.featuriser.lemmas), head.dropout)
        if self.model.select is not None:
            weight, bias = selection.narrowed(head.dot)
            self.model.select.load_state_dict({"weight": weight, "bias": bias})

    def _go_on_from(self, start: ModelFolder) -> None:
        """Take over a model's head, and what its own dev data, which is likely larger, said of its scores."""
        if start.config.head.memory and not self.featuriser.memory:
            raise ZarError(f"{start.path.name} has a memory, which it cannot lose. Add head.memory=none.")
        self.shape = replace(start.config.head, memory=self.featuriser.memory)
        self.model = FusedModel(self.encoder, self.shape, len(self.featuriser.lemmas), self.recipe.head.dropout)
        if bool(self.shape.memory) == bool(start.config.head.memory):
            load_weights(self.model, start)
        else:
            without_memory = build_module(start)
            without_memory.encoder = self.encoder
            load_weights(without_memory, start)
            self.model.load_state_dict(without_memory.state_dict(), strict=False)
        earlier = Tuning.of(start.config)
        calibration = np.where(
            is_learnt(earlier.calibration)[:, None, None], earlier.calibration, self.prior.calibration
        )
        self.prior = replace(earlier, calibration=calibration)
        self.keeps_calibration = self.keeps_thresholds = len(self.data.dev) < _ENOUGH_DEV
        self.fingerprint += start.fingerprint()

    def _hire_teacher(self, settings: Distil, start: ModelFolder | None) -> Teacher:
        """Load the teacher, and the raw passages that it is to answer."""
        teacher = Teacher(self.recipe, start, self.featuriser)
        locate = self.recipe.data.locate
        held_out = self.data.dev + read_labelled(locate(settings.held_out), cached=True)
        texts = list(find_passages(locate(settings.corpus), settings, (document.text for document in held_out)))
        self.passages = _unlabelled(texts)
        self.fingerprint += hashlib.sha256("".join(texts).encode()).hexdigest() + teacher.fingerprint
        return teacher

    def answerer(self) -> Answerer:
        """Return what answers queries with the weights as they are now."""
        tables = list(scorer_tables(self.model).values())
        return fused_answerer(TorchNetwork(self.model), tables, self.shape, self.vocabulary.padding)

    def prepare(self, work: Path) -> None:
        """Prune the encoder, if the recipe asks for that."""
        if self.recipe.encoder.keep < 1:
            shrink(self.model, self.examples(0).features, self.vocabulary.padding, self.recipe, work)

    def _passages_in(self, epoch: int) -> list[GoldDocument]:
        """Return an epoch's raw passages. Epochs take them in turn, in a fixed random order."""
        if not (self.recipe.distil and self.passages):
            return self.passages
        count = round(self.recipe.distil.ratio * len(self.data.train))
        order = np.random.default_rng(self.recipe.seed).permutation(len(self.passages))
        return [self.passages[at] for at in order.take(np.arange(epoch * count, (epoch + 1) * count), mode="wrap")]

    def _examples(self, epoch: int) -> Examples:
        data, recipe = self.data, self.recipe
        runs = choose_runs(data.train + self._passages_in(epoch), recipe.data.joined, [recipe.seed, epoch])
        runs += [[document] for document in data.documents[len(data.train) :]]
        documents = [reduce(add, run) for run in runs]
        features = data.with_copies(featurise_gold(self.featuriser, documents), epoch)
        return Examples(with_depths(features, [part for run in runs for part in run]), documents, self.shape.memory)

    def lengths(self, epoch: int) -> np.ndarray:
        """Return the tokens in each instance."""
        return self.examples(epoch).lengths

    def batch(self, epoch: int, indexes: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
        """Return some instances, with tokens and lemmas hidden at random."""
        batch, predicates = self.examples(epoch).collate(indexes, self.vocabulary.padding)
        hidden_tokens = self.mask(batch.tokens, batch.words, predicates, random)
        hidden_words = np.take_along_axis(hidden_tokens, batch.words[..., WordColumn.LAST_TOKEN], 1)
        forgotten = random.random(hidden_words.shape) < self.recipe.head.lemma_dropout
        batch.words[forgotten | hidden_words, WordColumn.LEMMA] = 0
        return vars(batch)

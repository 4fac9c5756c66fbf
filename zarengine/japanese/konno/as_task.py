"""Finetuning AS and AS-PZERO. An instance is a predicate for AS, and a predicate and a case for AS-PZERO."""

from functools import lru_cache

import numpy as np
from torch import Tensor, nn

from zarengine.japanese.konno.as_models import PUBLISHED, PzeroSelection
from zarengine.japanese.konno.passes import PassAnswerer
from zarengine.japanese.konno.queries import PUBLISHED_CASES, Queries, Query, pad_queries
from zarengine.japanese.labels import gold_predicates, node_answers
from zarengine.japanese.training.finetuning import Finetuning
from zarengine.kernels.ragged import pad
from zarengine.schema.errors import ZarError
from zarengine.schema.relations import SPECIALS
from zarengine.train.recipe import Recipe


class PublishedLoss(nn.Module):
    """The cross-entropy against targets that are uniform over the right answers: their KL divergence and a constant."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, targets: Tensor, options: Tensor, **inputs: Tensor) -> Tensor:
        """Return the loss of a batch, summed."""
        over_tokens, over_options = self.model(**inputs)
        return -(over_tokens * targets).sum() - (over_options * options).sum()


class PublishedTask(Finetuning):
    """See `Task`."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe, PUBLISHED_CASES)
        self.keeps_thresholds = True  # of 0: the paper takes the best answer, however unsure
        self.model = PUBLISHED[recipe.task](self.encoder)
        if isinstance(self.model, PzeroSelection):
            self.model.selection.load(recipe.encoder.name)
        self.module = PublishedLoss(self.model)
        features, documents = self.data.features, self.data.documents
        self.answers, self._queries = node_answers(features, documents), lru_cache(2)(self._queries_of)
        cases = [None] if self.model.cases_per_pass > 1 else range(len(PUBLISHED_CASES))
        self.instances = [(node, case) for node in gold_predicates(features, documents).tolist() for case in cases]
        if not self.instances:
            raise ZarError("The training corpus has no predicates. Check data.train.")
        self._lengths = np.array([len(self._queries(0).query(*instance).tokens) for instance in self.instances])

    def answerer(self) -> PassAnswerer:
        """Return what answers queries with the weights as they are now."""
        return PassAnswerer(self.model, self.featuriser)

    def _queries_of(self, epoch: int) -> Queries:
        return Queries(self.data.with_copies(self.data.features, epoch), self.featuriser)

    def lengths(self, epoch: int) -> np.ndarray:
        """Return the length of each pass."""
        return self._lengths

    def batch(self, epoch: int, indexes: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
        """Return some passes with their targets."""
        instances = [self.instances[index] for index in indexes]
        queries = [self._queries(epoch).query(*instance) for instance in instances]
        batch = pad_queries(queries, self.vocabulary.padding)
        self.mask(batch["tokens"], pad([q.words for q in queries]), pad([q.protected for q in queries]), random)
        shape = (len(queries), self.model.cases_per_pass)
        targets, options = (np.zeros((*shape, size), np.float32) for size in (batch["tokens"].shape[1], SPECIALS))
        for number, row in np.ndindex(shape):
            node, case = instances[number]
            _fill(targets[number, row], options[number, row], queries[number], self.answers.get((node, case or row)))
        return batch | {"targets": targets, "options": options}


def _fill(targets: np.ndarray, options: np.ndarray, query: Query, answers: dict[int, int] | None) -> None:
    """Write one case's targets. An argument that lies outside the input leaves them empty, and so out of the loss."""
    right = list(answers) if answers is not None else [-SPECIALS]
    if len(positions := np.unique(query.positions[np.isin(query.nodes, right)])):
        targets[positions] = 1 / len(positions)
    elif outside := [SPECIALS + target for target in right if target < 0]:
        targets[0], options[outside] = 1, 1 / len(outside)

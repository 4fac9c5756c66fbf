"""Finetuning AS and AS-PZERO. An instance is a predicate for AS, and a predicate and a case for AS-PZERO."""

from functools import lru_cache

import numpy as np
from torch import Tensor, nn

from zarengine.japanese.konno.as_models import PUBLISHED, PzeroSelection
from zarengine.japanese.konno.passes import PassAnswerer
from zarengine.japanese.konno.queries import PUBLISHED_CASES, Queries, Query, pad_queries, questions_about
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
    """Trains AS or AS-PZERO, as the recipe's `task` says, on gold corpora."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe, PUBLISHED_CASES)
        self.keeps_thresholds = True  # of 0: the paper takes the best answer, however unsure
        self.model = PUBLISHED[recipe.task](self.encoder)
        if isinstance(self.model, PzeroSelection):
            self.model.selection.load(recipe.encoder.name)
        self.module = PublishedLoss(self.model)
        self.answers = node_answers(self.data.features, self.data.documents)
        self._queries = lru_cache(2)(self._queries_of)
        predicates = gold_predicates(self.data.features, self.data.documents)
        self.instances = questions_about(predicates.tolist(), self.model.cases_per_pass)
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
        words = pad([query.words for query in queries])
        protected = pad([query.protected for query in queries])
        self.mask(batch["tokens"], words, protected, random)

        passes, length = batch["tokens"].shape
        targets = np.zeros((passes, self.model.cases_per_pass, length), np.float32)
        options = np.zeros((passes, self.model.cases_per_pass, SPECIALS), np.float32)
        for number, question in enumerate(instances):
            for row in range(self.model.cases_per_pass):
                answers = self.answers.get((question.node, question.case_of(row)))
                _fill_targets(targets[number, row], options[number, row], queries[number], answers)
        return batch | {"targets": targets, "options": options}


def _fill_targets(targets: np.ndarray, options: np.ndarray, query: Query, answers: dict[int, int] | None) -> None:
    """Write one case's targets. An argument that lies outside the input leaves them empty, and so out of the loss."""
    right = [-SPECIALS] if answers is None else list(answers)  # "none" and the referents are negative
    right_positions = np.unique(query.positions[np.isin(query.nodes, right)])
    right_options = [SPECIALS + answer for answer in right if answer < 0]
    if len(right_positions):
        targets[right_positions] = 1 / len(right_positions)
    elif right_options:
        targets[0] = 1  # not in the text
        options[right_options] = 1 / len(right_options)

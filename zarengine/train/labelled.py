"""A recipe's labelled corpora, featurised for its encoder."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

import numpy as np

from zarengine.augment.corpus import Augmented, AugmentedCorpus
from zarengine.evaluate.corpora import read_labelled
from zarengine.models.folder import is_own_model, open_model
from zarengine.models.tokenizer import load_splitter, suits_japanese, trim
from zarengine.schema.errors import ZarError
from zarengine.schema.gold import GoldDocument
from zarengine.text.features import Features, Featuriser
from zarengine.text.labels import analyse_gold
from zarengine.train.recipe import Recipe

T = TypeVar("T")


def join_documents(documents: Sequence[GoldDocument], chance: float, seed: int) -> list[GoldDocument]:
    """Shuffle documents, and with some chance join each to the one before, if they are labelled alike."""
    random = np.random.default_rng(seed)
    joined: list[GoldDocument] = []
    for document in (documents[index] for index in random.permutation(len(documents))):
        if joined and random.random() < chance and joined[-1].relations == document.relations:
            joined[-1] += document
        else:
            joined.append(document)
    return joined


def hold_out(documents: list[T]) -> tuple[list[T], list[T]]:
    """Keep every fifth document for dev, or fewer where that would be over 500."""
    step = max(5, len(documents) // 500)
    if len(documents) < step:
        raise ZarError(f"{len(documents)} documents are too few to hold some out. Give at least 5, or set data.dev.")
    return [document for at, document in enumerate(documents, 1) if at % step], documents[step - 1 :: step]


class Labelled:
    """Training documents, augmented ones last, and dev documents."""

    def __init__(self, recipe: Recipe, joined: float) -> None:
        data, encoder = recipe.data, recipe.encoder
        train, self.dev = (read_labelled(data.locate(names), cached=True) for names in (data.train, data.dev))
        held_out = set()
        if not self.dev:
            train, self.dev = hold_out(train)
            held_out = {document.text for document in self.dev}
        splitter, self._augmented = load_splitter(encoder.name), list[Augmented]()
        for corpus in map(AugmentedCorpus, data.locate(data.augmented)):
            corpus.require_tokenizer(splitter.fingerprint, encoder.name)
            self._augmented += [item for item in corpus if item.document.text not in held_out]
        self.documents = join_documents(train, joined, recipe.seed) + [item.document for item in self._augmented]
        digest = hashlib.sha256(repr((self.documents, self.dev)).encode())
        analysis, used = analyse_gold(self.documents), []
        for item in self._augmented:
            digest.update(item.copies.tobytes())
            used.append(item.copies.ravel())
        self.fingerprint = digest.hexdigest()

        self.start = open_model(encoder.name) if is_own_model(encoder.name) else None
        """The model of ours that training goes on from, if any."""
        self.kept = np.arange(splitter.size)
        if encoder.trim and not self.start:
            ids = np.unique(np.concatenate([splitter(analysis).ids, *used])).tolist()
            splitter, self.kept = trim(splitter, ids, suits_japanese)
        lemmas, counts = np.unique(analysis.words.lemma, return_counts=True)
        lemmas = self.start.featuriser.lemmas if self.start else lemmas[counts >= recipe.head.lemma_count]
        self.featuriser = Featuriser(splitter, lemmas, encoder.window, encoder.context)
        self.features = self.featuriser.from_analysis(analysis)
        if not len(self.features.plan):
            raise ZarError("There is no text to train on. Set data.train to a labelled corpus.")
        stored = np.concatenate([self.kept[:0], *(item.tokens for item in self._augmented)])
        self._first_augmented = len(self.features.subwords.ids) - len(stored)
        if not np.array_equal(self.kept[self.features.subwords.ids[self._first_augmented :]], stored):
            raise ZarError("The augmented documents were split into other tokens. Run `zarengine augment` again.")
        self.features_of = lru_cache(2)(self._features_of)

    def _features_of(self, epoch: int) -> Features:
        """Return the features with each augmented document's copy for an epoch. A changed word loses its lemma."""
        subwords, rows = self.features.subwords, self.features.word_rows.copy()
        copies = [np.searchsorted(self.kept, item.copies[epoch % len(item.copies)]) for item in self._augmented]
        ids = np.concatenate([subwords.ids[: self._first_augmented], *copies])
        rows[(ids != subwords.ids)[subwords.last], 4] = 0
        return replace(self.features, subwords=replace(subwords, ids=ids), word_rows=rows)

"""A recipe's labelled corpora, featurised for its encoder."""

import hashlib
from dataclasses import replace

import numpy as np

from zarengine.japanese.augmented import Augmented, AugmentedCorpus
from zarengine.japanese.corpora import read_labelled
from zarengine.japanese.features import Features, Featuriser, featuriser_of
from zarengine.japanese.labels import analyse_gold
from zarengine.models.folder import is_own_model, open_model
from zarengine.models.tokenizer import load_splitter, suits_japanese, trim
from zarengine.schema.errors import ZarError
from zarengine.train.recipe import Recipe
from zarengine.train.task import hold_out


class Labelled:
    """Training documents, augmented ones last, and dev documents."""

    def __init__(self, recipe: Recipe) -> None:
        data, encoder = recipe.data, recipe.encoder
        self.train, self.dev = (read_labelled(data.locate(names), cached=True) for names in (data.train, data.dev))
        held_out = set()
        if not self.dev:
            self.train, self.dev = hold_out(self.train)
            held_out = {document.text for document in self.dev}
        splitter, self._augmented = load_splitter(encoder.name), list[Augmented]()
        for corpus in map(AugmentedCorpus, data.locate(data.augmented)):
            corpus.require_tokenizer(splitter.fingerprint, encoder.name)
            self._augmented += [item for item in corpus if item.document.text not in held_out]
        self.documents = self.train + [item.document for item in self._augmented]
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
        lemmas = featuriser_of(self.start).lemmas if self.start else lemmas[counts >= recipe.head.lemma_count]
        self.featuriser = Featuriser(splitter, lemmas, encoder.window, encoder.context)
        self.features = self.featuriser.from_analysis(analysis)
        if not len(self.features.plan):
            raise ZarError("There is no text to train on. Set data.train to a labelled corpus.")
        stored = np.concatenate([self.kept[:0], *(item.tokens for item in self._augmented)])
        ids = self.features.subwords.ids
        if not np.array_equal(self.kept[ids[len(ids) - len(stored) :]], stored):
            raise ZarError("The augmented documents were split into other tokens. Run `zarengine augment` again.")

    def with_copies(self, features: Features, epoch: int) -> Features:
        """Give the augmented documents, which come last, their copies for an epoch. A changed word loses its lemma."""
        subwords, rows = features.subwords, features.word_rows.copy()
        copies = [np.searchsorted(self.kept, item.copies[epoch % len(item.copies)]) for item in self._augmented]
        ids = np.concatenate([subwords.ids[: len(subwords.ids) - sum(map(len, copies))], *copies])
        rows[(ids != subwords.ids)[subwords.last], 4] = 0
        return replace(features, subwords=replace(subwords, ids=ids), word_rows=rows)

"""A recipe's labelled corpora, featurised for its encoder."""

import hashlib
from dataclasses import replace

import numpy as np

from zarengine.japanese.augmented import Augmented, AugmentedCorpus
from zarengine.japanese.corpora import read_labelled
from zarengine.japanese.features import Features, Featuriser, WordColumn, featuriser_of
from zarengine.japanese.labels import analyse_gold, gold_timeline
from zarengine.japanese.unsaid import UnsaidDocument
from zarengine.models.folder import is_own_model, open_model
from zarengine.models.tokenizer import load_splitter, suits_japanese, trim
from zarengine.schema.errors import ZarError
from zarengine.text.analysis import Analysis, analyse
from zarengine.text.words import find_words
from zarengine.train.recipe import Recipe
from zarengine.train.task import hold_out


class Labelled:
    """The documents that a recipe trains on and chooses by, and the featuriser that suits them."""

    def __init__(self, recipe: Recipe) -> None:
        data, encoder = recipe.data, recipe.encoder
        self.train = read_labelled(data.locate(data.train), cached=True)
        self.dev = read_labelled(data.locate(data.dev), cached=True)
        held_out = set()
        if not self.dev:
            self.train, self.dev = hold_out(self.train)
            held_out = {document.text for document in self.dev}

        splitter = load_splitter(encoder.name)
        self._augmented: list[Augmented] = []
        for corpus in map(AugmentedCorpus, data.locate(data.augmented)):
            corpus.require_tokenizer(splitter.fingerprint, encoder.name)
            self._augmented += [item for item in corpus if item.document.text not in held_out]
        self.documents = self.train + [item.document for item in self._augmented]
        """All that is trained on, the augmented documents last."""
        is_partial = self.documents and all(isinstance(found, UnsaidDocument) for found in self.documents)
        has_teacher = recipe.distil or (encoder.retain and is_own_model(encoder.name))
        if is_partial and not has_teacher:
            raise ZarError(
                "Labels of what is left unsaid are partial, and alone they teach a model to answer everything. "
                "Add a corpus with complete labels to data.train, or use the finetune recipe."
            )
        self.fingerprint = self._digest()

        self.start = open_model(encoder.name) if is_own_model(encoder.name) else None
        """The model of ours that training goes on from, if any."""
        analysis = analyse_gold(self.documents)
        self.kept = np.arange(splitter.size)
        """The encoder's own id of each subword."""
        if self.start:
            lemmas = featuriser_of(self.start).lemmas
        else:
            lemmas, counts = np.unique(self._written_lemmas(analysis), return_counts=True)
            lemmas = lemmas[counts >= recipe.head.lemma_count]
            if encoder.trim:
                used = [splitter(analysis).ids, *(item.copies.ravel() for item in self._augmented)]
                splitter, self.kept = trim(splitter, np.unique(np.concatenate(used)).tolist(), suits_japanese)
        self.featuriser = Featuriser(splitter, lemmas, encoder.window, self._context(recipe), self._memory(recipe))
        self.features = self.featuriser.from_analysis(analysis, gold_timeline(self.documents))
        if not len(self.features.plan):
            raise ZarError("There is no text to train on. Set data.train to a labelled corpus.")
        self._check_augmented_tokens()

    def _written_lemmas(self, analysis: Analysis) -> np.ndarray:
        """Return the lemma of each word of the documents, with their symbols and brackets as they are written.

        A checkpoint has a row for each frequent lemma but not the list of them, so a run that is resumed must count
        the same ones, whatever the model is shown in place of symbols and asides.
        """
        if any(document.words for document in self.documents):
            return analysis.words.lemma
        written = analyse([document.text for document in self.documents], words=False)
        return find_words(written.folded.codes, written.sentence_start, written.sentence_end).lemma

    def _context(self, recipe: Recipe) -> int:
        """Return the overlap of windows. A model with a memory needs less, and keeps its own unless told otherwise."""
        if self.start and self.start.config.head.memory and "context" not in recipe.encoder.model_fields_set:
            return min(self.start.config.context, recipe.encoder.context)
        return recipe.encoder.context

    def _memory(self, recipe: Recipe) -> int:
        """Return the size of the fused model's memory: the recipe's, or else that of the model that it starts from."""
        if recipe.task != "fused":
            return 0
        if recipe.head.memory is not None:
            return recipe.head.memory
        return self.start.config.head.memory if self.start else 0

    def _digest(self) -> str:
        digest = hashlib.sha256(repr((self.documents, self.dev)).encode())
        for item in self._augmented:
            digest.update(item.copies.tobytes())
        for document in self.documents + self.dev:
            if document.checked is not None:
                digest.update(repr(document.checked).encode())
        return digest.hexdigest()

    def _check_augmented_tokens(self) -> None:
        stored = np.concatenate([self.kept[:0], *(item.tokens for item in self._augmented)])
        ids = self.features.subwords.ids
        if not np.array_equal(self.kept[ids[len(ids) - len(stored) :]], stored):
            raise ZarError("The augmented documents were split into other tokens. Run `zarengine augment` again.")

    def with_copies(self, features: Features, epoch: int) -> Features:
        """Give the augmented documents, which come last, their copies for an epoch. A changed word loses its lemma."""
        subwords = features.subwords
        copies = [np.searchsorted(self.kept, item.copies[epoch % len(item.copies)]) for item in self._augmented]
        unchanged = len(subwords.ids) - sum(map(len, copies))
        ids = np.concatenate([subwords.ids[:unchanged], *copies])
        rows = features.word_rows.copy()
        rows[(ids != subwords.ids)[subwords.last], WordColumn.LEMMA] = 0
        return replace(features, subwords=replace(subwords, ids=ids), word_rows=rows)

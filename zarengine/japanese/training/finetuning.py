"""What the finetuning tasks share: their corpora, encoder, MASKING, validation and model folder."""

from abc import abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from zarengine.corpus.result_files import RESULT_ENDINGS
from zarengine.japanese.answering import Answerer
from zarengine.japanese.features import TOKEN_STEP
from zarengine.japanese.masking import mask_batch, select_pos
from zarengine.japanese.metrics.cohesion import Counts
from zarengine.japanese.metrics.gold_run import GoldRun, gives_predicates
from zarengine.japanese.training.labelled import Labelled
from zarengine.japanese.training.tuning import best_thresholds, calibrated, dev_counts, f1_figures
from zarengine.japanese.tuned import Tuning
from zarengine.japanese.unsaid import UnsaidDocument
from zarengine.models.calibration import SILENT, UNCALIBRATED
from zarengine.models.encoder import check_window, describe_encoder, freeze_layers, keep_tokens, load_encoder
from zarengine.models.export import SAMPLES, Storage, export_model
from zarengine.models.folder import Config, HeadShape, ModelFolder, open_model
from zarengine.models.network import Placement
from zarengine.schema.relations import BRIDGING, COREFERENCE, REFERENTS, RELATIONS
from zarengine.train.card import write_card
from zarengine.train.gain import Measure
from zarengine.train.recipe import Recipe
from zarengine.train.task import Task

_MEASURES = {
    "zero": "F1 of omitted arguments",
    "unsaid": "share found of partly labelled arguments",
    "all_arguments": "F1 of all arguments",
    "bridging": "F1 of bridging",
    "coreference": "F1 of coreference",
}


class Finetuning(Task):
    """Trains a Japanese model. A subclass builds `model` on `encoder`, and says which relations it can learn."""

    gold_endings = RESULT_ENDINGS
    can_freeze_layers = True
    model: Any
    shape = HeadShape()
    keeps_calibration = False
    """Whether the `prior`'s calibration is final, and not only where fitting on dev starts."""
    keeps_thresholds = False

    def __init__(self, recipe: Recipe, learnable: tuple[str, ...]) -> None:
        super().__init__(recipe)
        settings = recipe.encoder
        self.maskable = select_pos(recipe.masking.pos)
        self.encoder = load_encoder(settings.name, settings.layers, settings.dropout)
        check_window(self.encoder, settings.name, settings.window + -settings.window % TOKEN_STEP)
        self.data = Labelled(recipe)
        self.featuriser = self.data.featuriser
        self.fingerprint = self.data.fingerprint
        self.vocabulary = self.featuriser.splitter.vocabulary
        keep_tokens(self.encoder, self.data.kept, self.vocabulary.padding)
        self.encoder.get_input_embeddings().requires_grad_(not settings.freeze_embeddings)
        freeze_layers(self.encoder, settings.frozen_layers)
        self.hinted = recipe.data.gold_predicates
        if self.hinted is None:
            self.hinted = gives_predicates(self.data.dev)
        labelled = {name for document in self.data.documents for name in document.relations}
        self.learnt = np.isin(RELATIONS, list(labelled.intersection(learnable)))
        self.prior = Tuning(np.where(self.learnt[:, None, None], UNCALIBRATED, SILENT), np.zeros(len(RELATIONS)))

    def mask(
        self, tokens: np.ndarray, words: np.ndarray, protected: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        """Apply MASKING to a batch, and return which tokens it hid."""
        seed = int(random.integers(2**32))
        return mask_batch(tokens, words, self.maskable, protected, self.recipe.masking.rate, self.vocabulary.mask, seed)

    @abstractmethod
    def answerer(self) -> Answerer:
        """Return what answers queries with the weights as they are now."""

    def _on_dev(self, answer: Answerer) -> GoldRun:
        return GoldRun(self.data.dev, self.featuriser, answer, bool(self.hinted))

    def _tuned(self, run: GoldRun) -> Tuning:
        """Choose on dev what is not to be kept."""
        tuning = self.prior
        if not self.keeps_calibration:
            fitted = calibrated(run, self.prior)
            teaches_notes = any(isinstance(document, UnsaidDocument) for document in self.data.train)
            tuning = replace(
                tuning,
                calibration=np.where(self.learnt[:, None, None], fitted.calibration, tuning.calibration),
                needed=fitted.needed if teaches_notes else tuning.needed,
            )
        return tuning if self.keeps_thresholds else replace(tuning, thresholds=best_thresholds(run, tuning))

    def validate(self) -> dict[str, float]:
        """Return the figures on dev. The score is zero F1, averaged with the share found of any partial labels."""
        run = self._on_dev(self.answerer())
        figures = f1_figures(run, self._tuned(run))
        return {"score": (figures["zero"] + figures.get("unsaid", figures["zero"])) / 2, **figures}

    def export(self, folder: Path) -> None:
        """Write the model folder. Scores are calibrated, and thresholds chosen, on the model as it will run."""
        self._write_weights(folder)
        written = open_model(folder)
        has_graph = bool(written.config.graph_tensors)
        answer = written.family.load("resolver")(written, Placement()).answer if has_graph else self.answerer()
        run = self._on_dev(answer)
        tuning = self._tuned(run)
        shipped = f1_figures(run, tuning)
        replace(tuning.put_in(written.config), dev_f1=shipped).save(folder)

        figures = {"fp32": shipped}
        if has_graph and self.recipe.weights == "int8":
            figures = {"int8": shipped, "fp32": f1_figures(self._on_dev(self.answerer()), tuning)}
        thresholds = tuning.thresholds
        tuned_here = ", calibrated the scores and gave the thresholds" * (not self.keeps_calibration)
        notes = (
            f"{'with gold predicates' if self.hinted else 'from raw text'}.\n"
            f"The same documents chose the weights{tuned_here}.\n"
            f"The thresholds are {thresholds[0]} for arguments, {thresholds[BRIDGING]} for bridging "
            f"and {thresholds[COREFERENCE]} for coreference."
        )
        write_card(folder, self.recipe, "Japanese", notes, figures)

    def measure(self, model: ModelFolder) -> list[Measure]:
        """Score a finished model on those of the `_MEASURES` that dev has labels for."""
        resolver = model.family.load("resolver")(model, Placement())
        run = GoldRun(self.data.dev, resolver.featuriser, resolver.answer, bool(self.hinted))
        counts = dev_counts(run, Tuning.of(model.config))
        labelled = [key for key in _MEASURES if key in counts and Counts(*counts[key].sum(0)).gold]
        return [Measure(_MEASURES[key], counts[key]) for key in labelled]

    def _write_weights(self, folder: Path) -> None:
        """Write a model folder that is not yet tuned."""
        recipe, featuriser, features = self.recipe, self.featuriser, self.data.features
        is_naist = all(document.scheme == "naist" for document in self.data.documents)
        config = Config(
            language="ja",
            encoder=describe_encoder(self.encoder),
            head=self.shape,
            vocabulary=self.vocabulary,
            window=featuriser.window,
            context=featuriser.context,
            calibration=[],
            thresholds=[],
            referents=tuple("general" if is_naist and name == "someone" else name for name in REFERENTS),
            architecture=recipe.task,
        )
        windows = range(0, len(features.plan), 1 + len(features.plan) // SAMPLES)
        samples = [features.window(index).inputs for index in windows]
        storage = Storage(recipe.weights == "int8", recipe.rounding)
        export_model(self.model, featuriser.splitter, config, folder, storage, samples, featuriser.lemmas)

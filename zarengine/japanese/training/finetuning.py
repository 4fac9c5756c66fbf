"""What the finetuning tasks share: their corpora, encoder, MASKING, validation and model folder."""

from abc import abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from zarengine.japanese.answering import Answerer
from zarengine.japanese.features import TOKEN_STEP
from zarengine.japanese.masking import mask_batch, select_pos
from zarengine.japanese.metrics.gold_run import GoldRun, gives_predicates
from zarengine.japanese.training.labelled import Labelled
from zarengine.japanese.training.tuning import best_thresholds, calibration_for, f1_figures
from zarengine.models.calibration import SILENT, UNCALIBRATED
from zarengine.models.encoder import check_window, describe_encoder, freeze_layers, keep_tokens, load_encoder
from zarengine.models.export import SAMPLES, Storage, export_model
from zarengine.models.folder import Config, HeadShape, open_model
from zarengine.models.network import Placement
from zarengine.schema.relations import BRIDGING, COREFERENCE, REFERENTS, RELATIONS
from zarengine.train.card import write_card
from zarengine.train.recipe import Recipe
from zarengine.train.task import Task


class Finetuning(Task):
    """A subclass builds `model` on `encoder`, and says which relations it can learn."""

    model: Any
    shape = HeadShape()
    thresholds: list[float] | None = None
    """Where they are not to be chosen on dev."""

    def __init__(self, recipe: Recipe, learnable: tuple[str, ...]) -> None:
        super().__init__(recipe)
        settings = recipe.encoder
        self.maskable = select_pos(recipe.masking.pos)
        self.encoder = load_encoder(settings.name, settings.layers, settings.dropout)
        check_window(self.encoder, settings.name, settings.window + -settings.window % TOKEN_STEP)
        self.data = Labelled(recipe)
        self.featuriser, self.fingerprint = self.data.featuriser, self.data.fingerprint
        self.vocabulary = self.featuriser.splitter.vocabulary
        keep_tokens(self.encoder, self.data.kept, self.vocabulary.padding)
        self.encoder.get_input_embeddings().requires_grad_(not settings.freeze_embeddings)
        freeze_layers(self.encoder, settings.frozen_layers)
        self.hinted = (
            gives_predicates(self.data.dev) if recipe.data.gold_predicates is None else recipe.data.gold_predicates
        )
        labelled = {name for document in self.data.documents for name in document.relations}
        self.learnt = np.isin(RELATIONS, list(labelled.intersection(learnable)))
        self.prior = np.where(self.learnt[:, None, None], UNCALIBRATED, SILENT)
        """Where the calibration starts."""

    def mask(
        self, tokens: np.ndarray, words: np.ndarray, protected: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        """Apply MASKING to a batch, and return which tokens it hid."""
        seed = int(random.integers(2**32))
        return mask_batch(tokens, words, self.maskable, protected, self.recipe.masking.rate, self.vocabulary.mask, seed)

    @abstractmethod
    def answerer(self) -> Answerer:
        """Return what answers queries with the weights as they are now."""

    def _on_dev(self, answer: Answerer | None = None) -> GoldRun:
        return GoldRun(self.data.dev, self.featuriser, answer or self.answerer(), self.hinted)

    def _tuned(self, run: GoldRun) -> tuple[np.ndarray, list[float]]:
        calibration = np.where(self.learnt[:, None, None], calibration_for(run, self.prior), self.prior)
        return calibration, self.thresholds or best_thresholds(run, calibration)

    def validate(self) -> dict[str, float]:
        """Return F1 on dev. The score is zero F1."""
        run = self._on_dev()
        figures = f1_figures(run, *self._tuned(run))
        return {"score": figures["zero"], **figures}

    def export(self, folder: Path) -> None:
        """Write the model folder. Scores are calibrated, and thresholds chosen, on the model as it will run."""
        recipe, featuriser = self.recipe, self.featuriser
        general = all(document.scheme == "naist" for document in self.data.documents)
        config = Config(
            language="ja",
            encoder=describe_encoder(self.encoder),
            head=self.shape,
            vocabulary=self.vocabulary,
            window=featuriser.window,
            context=featuriser.context,
            calibration=[],
            thresholds=[],
            referents=tuple("general" if general and name == "someone" else name for name in REFERENTS),
            architecture=recipe.task,
        )
        features, storage = self.data.features, Storage(recipe.weights == "int8", recipe.rounding)
        samples = [features.window(at)[:3] for at in range(0, len(features.plan), 1 + len(features.plan) // SAMPLES)]
        export_model(self.model, featuriser.splitter, config, folder, storage, samples, featuriser.lemmas)
        written = open_model(folder)
        run = self._on_dev(
            written.family.load("resolver")(written, Placement()).answer if written.config.graph_tensors else None
        )
        calibration, thresholds = self._tuned(run)
        shipped = f1_figures(run, calibration, thresholds)
        replace(written.config, calibration=calibration.tolist(), thresholds=thresholds, dev_f1=shipped).save(folder)
        figures = {"fp32": shipped}
        if written.config.graph_tensors and recipe.weights == "int8":
            figures = {"int8": shipped, "fp32": f1_figures(self._on_dev(), calibration, thresholds)}
        notes = (
            f"{'with gold predicates' if self.hinted else 'from raw text'}.\n"
            f"The same documents chose the weights, calibrated the scores and gave the thresholds:\n"
            f"{thresholds[0]} for arguments, {thresholds[BRIDGING]} for bridging "
            f"and {thresholds[COREFERENCE]} for coreference."
        )
        write_card(folder, recipe, "Japanese", notes, figures)

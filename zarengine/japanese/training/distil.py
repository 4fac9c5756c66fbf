"""Distillation: a teacher answers the very batch that the student sees, masks and all."""

from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from zarengine.japanese.features import Featuriser, featuriser_of
from zarengine.japanese.fused import Stages
from zarengine.models.calibration import is_learnt
from zarengine.models.cpu import suit_to_cpu
from zarengine.models.encoder import visible_tokens
from zarengine.models.families import FAMILIES
from zarengine.models.folder import ModelFolder, open_model
from zarengine.models.torch_network import load_module
from zarengine.schema.errors import ZarError
from zarengine.train.engine import uses_bf16
from zarengine.train.recipe import Recipe

_TEMPERATURE = 2.0
_EVERY = 3  # layers, of which one's states are taught
_LAYER_WEIGHT, _NODE_WEIGHT = 1.0, 2.0


class Teacher:
    """A frozen fused model. It is no torch module, so that optimisers and checkpoints never see it."""

    def __init__(self, recipe: Recipe, start: ModelFolder | None, student: Featuriser) -> None:
        name = recipe.distil and recipe.distil.teacher
        folder = open_model(name) if name else start
        if folder is None or folder.family is not FAMILIES["fused"]:
            raise ZarError("The teacher must be a fused model. Name one in distil.teacher, or in encoder.name.")
        same_pieces = folder.splitter.tokenizer.get_vocab() == student.splitter.tokenizer.get_vocab()
        if not (same_pieces and np.array_equal(featuriser_of(folder).lemmas, student.lemmas)):
            raise ZarError(
                f"The teacher {name} reads other subwords or lemmas than the student. Start from the teacher and "
                "set encoder.keep, or train both with one tokenizer on the same corpora."
            )
        self.fingerprint, self.is_alike = folder.fingerprint(), not name
        """Whether the student began as the teacher, so that their inner states can be compared."""
        self.bf16, self.learnt = uses_bf16(recipe.optimiser), is_learnt(folder.config.calibration)
        self.model = load_module(folder, "cuda" if torch.cuda.is_available() else "cpu")
        if not torch.cuda.is_available():
            suit_to_cpu(self.model)
        self.model.eval().requires_grad_(False).encoder.to(torch.bfloat16 if self.bf16 else torch.float32)

    def __deepcopy__(self, _: Any) -> Self:
        """Copies of the student share it."""
        return self

    def loss(self, inputs: tuple[Tensor, ...], pairs: Tensor, stages: Stages, scores: Tensor) -> Tensor:
        """Return how far the student's log probabilities, and its inner states, are from the teacher's."""
        tokens, _, nodes, lengths = inputs
        with torch.no_grad(), torch.autocast(tokens.device.type, torch.bfloat16, self.bf16):
            own = self.model.stages(*inputs, layers=self.is_alike)
            answers = self.model.scorer(own.states, pairs)
        are_tokens, are_nodes = visible_tokens(tokens, lengths[:, 0]), visible_tokens(nodes, lengths[:, 2])
        ours, theirs = ((found[are_nodes] / _TEMPERATURE).log_softmax(-1) for found in (scores, answers))
        loss = _TEMPERATURE * (theirs.exp() * (theirs - ours)).sum((0, 2))[self.learnt].sum()
        if not self.is_alike:
            return loss
        layers = list(zip(stages.layers, own.layers, strict=False))[::-_EVERY]
        loss += _LAYER_WEIGHT * sum(_unexplained(*states, are_tokens) for states in layers) / len(layers)
        return loss + _NODE_WEIGHT * _unexplained(stages.nodes, own.nodes, are_nodes)


def _unexplained(ours: Tensor, theirs: Tensor, real: Tensor) -> Tensor:
    """Return the squared error in units of the teacher's variance, where a few huge dimensions count for little."""
    weights, theirs = real.flatten().float(), theirs.flatten(0, 1).float()
    with torch.autocast(real.device.type, enabled=False):
        variance = weights @ (theirs - weights @ theirs / weights.sum()).square_() / weights.sum()
        errors = weights @ (ours.flatten(0, 1).float() - theirs).square()
    return (errors / (variance + variance.median() + 1e-3)).mean() * 2

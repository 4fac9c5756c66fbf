"""Distillation: a teacher answers the very batch that the student sees, masks and all."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from zarengine.japanese.features import Featuriser, featuriser_of
from zarengine.japanese.fused import Stages, notes_of
from zarengine.japanese.tuned import NOTED_CASES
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
_LAYER_WEIGHT = 1.0
_NODE_WEIGHT = 2.0
_PERSON_WEIGHT = 0.05  # most nodes have no argument whose person could matter


class Teacher:
    """A frozen fused model. It is no torch module, so that optimisers and checkpoints never see it."""

    def __init__(self, recipe: Recipe, start: ModelFolder | None, student: Featuriser) -> None:
        name = recipe.distil and recipe.distil.teacher
        folder = open_model(name) if name else start
        if folder is None or folder.family is not FAMILIES["fused"]:
            raise ZarError("The teacher must be a fused model. Name one in distil.teacher, or in encoder.name.")
        own = featuriser_of(folder)
        same_pieces = own.splitter.tokenizer.get_vocab() == student.splitter.tokenizer.get_vocab()
        if not (same_pieces and np.array_equal(own.lemmas, student.lemmas)):
            raise ZarError(
                f"The teacher {name} reads other subwords or lemmas than the student. Start from the teacher and "
                "set encoder.keep, or train both with one tokenizer on the same corpora."
            )
        if bool(own.memory) != bool(student.memory):
            raise ZarError("Only one of the teacher and the student has a memory. Set head.memory as the teacher's.")
        self.fingerprint = folder.fingerprint()
        self.is_alike = not name
        """Whether the student began as the teacher, so that their inner states can be compared."""
        self.yields_to_labels = recipe.distil is None
        """Whether it is only there to keep what the student knew, and so is silent on the queries that are labelled."""
        self.bf16 = uses_bf16(recipe.optimiser)
        self.learnt = is_learnt(folder.config.calibration)
        self.model = load_module(folder, "cuda" if torch.cuda.is_available() else "cpu")
        if not torch.cuda.is_available():
            suit_to_cpu(self.model)
        self.model.eval().requires_grad_(False)
        self.model.encoder.to(torch.bfloat16 if self.bf16 else torch.float32)

    def __deepcopy__(self, _: Any) -> Self:
        """Copies of the student share it."""
        return self

    def loss(
        self, windows: Mapping[str, Tensor], remembered: Tensor, stages: Stages, scores: Tensor, has_label: Tensor
    ) -> Tensor:
        """Return how far the student's log probabilities, notes and inner states are from the teacher's.

        `windows` are the fields of `PaddedWindows`, and `has_label` is windows x nodes x relations.
        """
        tokens, nodes, lengths = windows["tokens"], windows["nodes"], windows["lengths"]
        with torch.no_grad(), torch.autocast(tokens.device.type, torch.bfloat16, self.bf16):
            own = self.model.stages(tokens, windows["words"], nodes, lengths, layers=self.is_alike)
            answers = self.model.scorer(own.states, windows["pairs"], remembered)
        token_counts, _, node_counts = lengths.unbind(1)
        are_tokens = visible_tokens(tokens, token_counts)
        are_nodes = visible_tokens(nodes, node_counts)
        is_taught = ~(has_label[are_nodes] & self.yields_to_labels)
        loss = (_divergence(scores[are_nodes], answers[are_nodes]) * is_taught)[:, self.learnt].sum()
        if self.model.notes is not None:
            ours, theirs = (notes_of(found.states[are_nodes]) for found in (stages, own))
            # The log odds of being needed are the first of two scores, of which the second is 0.
            need = _divergence(*(pad(notes[..., :1], (0, 1)) for notes in (ours, theirs)))
            person = _divergence(ours[..., 1:], theirs[..., 1:])
            loss = (
                loss
                + ((need + _PERSON_WEIGHT * person) * is_taught[:, : len(NOTED_CASES)])[:, NOTED_CASES.tolist()].sum()
            )
        if not self.is_alike:
            return loss
        layers = list(zip(stages.layers, own.layers, strict=False))[::-_EVERY]
        loss = loss + _LAYER_WEIGHT * sum(_unexplained(*states, are_tokens) for states in layers) / len(layers)
        return loss + _NODE_WEIGHT * _unexplained(stages.nodes, own.nodes, are_nodes)


def _divergence(ours: Tensor, theirs: Tensor) -> Tensor:
    """Return the KL divergence of the student's softened scores from the teacher's, along the last axis."""
    ours = (ours / _TEMPERATURE).log_softmax(-1)
    theirs = (theirs / _TEMPERATURE).log_softmax(-1)
    return _TEMPERATURE * (theirs.exp() * (theirs - ours)).sum(-1)


def _unexplained(ours: Tensor, theirs: Tensor, real: Tensor) -> Tensor:
    """Return the squared error in units of the teacher's variance, where a few huge dimensions count for little."""
    weights = real.flatten().float()
    theirs = theirs.flatten(0, 1).float()
    with torch.autocast(real.device.type, enabled=False):
        variance = weights @ (theirs - weights @ theirs / weights.sum()).square_() / weights.sum()
        errors = weights @ (ours.flatten(0, 1).float() - theirs).square()
    return (errors / (variance + variance.median() + 1e-3)).mean() * 2

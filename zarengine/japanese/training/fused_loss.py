"""What the fused model learns."""

import torch
from torch import Tensor, nn

from zarengine.japanese.fused import FusedModel, notes_of
from zarengine.japanese.labels import ACCEPTED, LABELLED, NONE
from zarengine.japanese.training.distil import Teacher
from zarengine.japanese.training.joining import DEPTHS
from zarengine.japanese.training.node_labels import UNLABELLED
from zarengine.models.layers import rows_at
from zarengine.models.scoring import FORBIDDEN
from zarengine.schema.relations import SPECIALS

_LABELLED_SHARE = 0.25
_DEPTH_WEIGHT = 0.15
# In a whole document, ten verbs have no label for each one that has, and they would drown it out.
_BOUNDED_WEIGHT = 0.15
_NOTE_WEIGHT = 0.3
_BESIDE_TEACHER = 0.5  # the weight of the labels


class FusedLoss(nn.Module):
    """Minus the log probability of all right answers together, and the cross-entropy of the model's notes.

    A share of the loss counts only the mention that the corpus names, so that of several coreferent mentions the
    model prefers that one: the overt argument where there is one. Each query must also say how many sentences back
    its own document began, since no candidate before that can be right.
    """

    def __init__(self, model: FusedModel, teacher: Teacher | None) -> None:
        super().__init__()
        self.model = model
        self.teacher = teacher
        self.depth = nn.Linear(model.hidden, DEPTHS)
        nn.init.zeros_(self.depth.weight)  # it is not exported, and a random one would disturb a trained model

    def forward(self, remembered: Tensor, targets: Tensor, needed: Tensor, person: Tensor, **arrays: Tensor) -> Tensor:
        """Return the loss of a `Batch`, summed."""

        compares_layers = self.teacher is not None and self.teacher.is_alike
        stages = self.model.stages(
            arrays["tokens"], arrays["words"], arrays["nodes"], arrays["lengths"], compares_layers
        )
        scores = self.model.scorer(stages.states, arrays["pairs"], remembered).log_softmax(-1)
        depths = rows_at(arrays["words"][..., -1], arrays["nodes"])
        # A whole document is never joined to another, so its depths teach nothing.
        is_asked = targets.flatten(2).any(-1).bool() & (needed == UNLABELLED).all(-1)
        loss = _answer_loss(scores, targets) + _DEPTH_WEIGHT * self._depth_loss(stages.states, depths, is_asked)
        if self.model.notes is not None:
            loss = loss + _note_loss(notes_of(stages.states), needed, person)
        if self.teacher is None:
            return loss
        has_label = targets.amax(-1) == LABELLED
        return _BESIDE_TEACHER * loss + self.teacher.loss(arrays, remembered, stages, scores, has_label)

    def _depth_loss(self, states: Tensor, depths: Tensor, is_asked: Tensor) -> Tensor:
        guesses = self.depth(states[..., : self.model.hidden][is_asked])
        return nn.functional.cross_entropy(guesses.float(), depths[is_asked] - 1, reduction="sum")


def _answer_loss(scores: Tensor, targets: Tensor) -> Tensor:
    """Return the loss of the queries that have any target. Most of a partly labelled document's have none."""
    best_grade = targets.amax(-1)
    is_labelled = best_grade >= ACCEPTED
    scores, targets, best_grade = scores[is_labelled], targets[is_labelled], best_grade[is_labelled]

    # Only a `bounded` query has "none" as one of several accepted answers.
    weights = torch.where(targets[:, SPECIALS + NONE] == ACCEPTED, _BOUNDED_WEIGHT, 1)

    def likelihood(right: Tensor) -> Tensor:
        return (weights * scores.masked_fill(~right, FORBIDDEN).logsumexp(-1)).sum()

    accepted = likelihood(targets >= ACCEPTED)
    named = likelihood(targets == best_grade[:, None])
    return -(1 - _LABELLED_SHARE) * accepted - _LABELLED_SHARE * named


def _note_loss(notes: Tensor, needed: Tensor, person: Tensor) -> Tensor:
    is_labelled = (needed != UNLABELLED).float()
    need = nn.functional.binary_cross_entropy_with_logits(notes[..., 0], needed.float(), is_labelled, reduction="sum")
    persons = nn.functional.cross_entropy(
        notes[..., 1:].flatten(0, 2), person.flatten(), ignore_index=UNLABELLED, reduction="sum"
    )
    return _NOTE_WEIGHT * (need + persons)

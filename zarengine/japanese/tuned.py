"""Turns what the network found into answers with scores, by what was chosen on dev data."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from zarengine.japanese.answering import Findings
from zarengine.models.calibration import calibrate, log_odds, predict_chance
from zarengine.models.folder import Config
from zarengine.schema.relations import CASES

NOTED_CASES = np.isin(CASES, ("ga", "o", "ga2"))
"""By case, whether any labels teach the notes."""
_NEEDED = "needed"  # its key in a model folder's options


@dataclass(frozen=True)
class Tuning:
    """What a model's dev data decided."""

    calibration: np.ndarray
    """See zarengine.models.calibration."""
    thresholds: np.ndarray
    """The least score of an answer, per relation."""
    needed: list[float] | None = None
    """The coefficients for `needed_inputs`, or None if the model has not learnt its notes."""

    @classmethod
    def of(cls, config: Config, threshold: float | None = None) -> "Tuning":
        """Return a model folder's tuning, with any threshold that the user gave."""
        return cls(np.array(config.calibration), config.limits(threshold), config.options.get(_NEEDED))

    def put_in(self, config: Config) -> Config:
        """Return a model folder's settings with this tuning."""
        options = {_NEEDED: self.needed} if self.needed else {}
        calibration, thresholds = self.calibration.tolist(), self.thresholds.tolist()
        return replace(config, calibration=calibration, thresholds=thresholds, options=options)


class Scored(NamedTuple):
    """Per node and relation, the best answer and the chance that it is right."""

    best: np.ndarray
    """A node, or negative for a referent."""
    scores: np.ndarray
    notes: np.ndarray | None
    """See `Findings`."""

    def needed_inputs(self, node: np.ndarray, case: np.ndarray) -> np.ndarray:
        """Return, for some arguments, the inputs of the regression that says whether a sentence needs them."""
        assert self.notes is not None
        is_referent = self.best[node, case] < 0
        columns = [np.ones(len(node)), self.notes[node, case, 0], log_odds(self.scores[node, case]), is_referent]
        return np.column_stack(columns)

    def needed(self, node: np.ndarray, case: np.ndarray, tuning: Tuning) -> np.ndarray:
        """Return the chance that each argument is right and that its sentence needs it written out, or NaN."""
        if self.notes is None or tuning.needed is None:
            return np.full(len(node), np.nan)
        chance = predict_chance(self.needed_inputs(node, case), tuning.needed)
        return np.where(NOTED_CASES[case], np.minimum(chance.round(3), 0.999), np.nan)

    def person_scores(self, node: np.ndarray, case: np.ndarray) -> np.ndarray | None:
        """Return a row of scores for the PERSONS for each argument, if the model makes notes."""
        return None if self.notes is None else self.notes[node, case, 1:] * NOTED_CASES[case, None]


def score_findings(findings: Findings, tuning: Tuning) -> Scored:
    """Calibrate a model's findings."""
    notes = findings.notes if tuning.needed else None
    return Scored(findings.choices.best, calibrate(findings.choices, tuning.calibration), notes)

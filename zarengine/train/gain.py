"""Says whether finetuning helped: the starting model's score and the new one's, on the held-out documents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zarengine.kernels.resampling import Score, f1, interval

_FEWEST_DOCUMENTS = 5  # with fewer, chance alone improves them all too often


class Measure(NamedTuple):
    """One figure of one model on the held-out documents."""

    name: str
    counts: np.ndarray
    """A row of numbers per document."""
    score: Score = f1
    """The function from the rows' sum to the figure, in percent."""


class Change(NamedTuple):
    """How a figure moved in training."""

    name: str
    before: float
    after: float
    documents: int
    low: float
    """The lower end of the 95% interval of `after - before`."""
    high: float

    @property
    def has_interval(self) -> bool:
        """Whether there are enough documents for the interval to mean anything."""
        return self.documents >= _FEWEST_DOCUMENTS

    def __str__(self) -> str:
        scores = f"{self.before:.1f} before, {self.after:.1f} after"
        difference = round(self.after, 1) - round(self.before, 1)
        documents = "1 document" if self.documents == 1 else f"{self.documents} documents"
        doubt = f"95% interval {self.low:+.1f} to {self.high:+.1f}" if self.has_interval else "too few for an interval"
        return f"{self.name}: {scores} ({difference:+.1f} on {documents}, {doubt})"


def change(before: Measure, after: Measure) -> Change:
    """Compare two models' figures on the same documents, which the bootstrap draws in pairs."""

    def difference(sums: np.ndarray) -> np.ndarray:
        sums_before, sums_after = np.split(sums, 2, axis=-1)
        return after.score(sums_after) - before.score(sums_before)

    low, high = interval(np.hstack([before.counts, after.counts]), difference)
    score_before = float(before.score(before.counts.sum(0)))
    score_after = float(after.score(after.counts.sum(0)))
    return Change(after.name, score_before, score_after, len(after.counts), low, high)


def report_gain(before: Sequence[Measure], after: Sequence[Measure], start: str) -> str:
    """Compare the model named `start` with the new one, in words that suit a terminal and a model card alike.

    The first measure decides whether there is a gain.
    """
    if not after:
        return f"The held-out documents have no labels to score, so no gain over {start} is shown."
    main, *others = (change(*pair) for pair in zip(before, after, strict=True))
    lines = [f"From {start} to the new model, on the held-out documents:"]
    lines += [f"- {moved}" for moved in (main, *others)]
    lines += ["", _verdict(main, start)]
    lines += [f"It is worse in {moved.name}." for moved in others if moved.has_interval and moved.high < 0]
    return "\n".join(lines)


def _verdict(main: Change, start: str) -> str:
    advice = f"Keep using {start}, or label more documents."
    if main.has_interval and main.high < 0:
        return f"No gain: the new model is worse in {main.name}. {advice}"
    if main.after <= main.before:
        return f"No gain: the new model is no better in {main.name}. {advice}"
    if not main.has_interval or main.low <= 0:
        return f"No gain is shown: the rise in {main.name} may be chance. {advice}"
    return f"The new model is better in {main.name}. It was also chosen on these documents, which flatters it."

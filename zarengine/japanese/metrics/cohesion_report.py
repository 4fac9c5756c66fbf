"""All that `zarengine evaluate` says of Japanese, as JSON values. Runs of one system, as with seeds, are averaged."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from zarengine.japanese.metrics.cohesion import DISTANCES, MEASURES, ZERO, Counts, Scores
from zarengine.japanese.metrics.unsaid_scores import Tallies
from zarengine.kernels.resampling import interval, paired_test
from zarengine.schema.gold import VOICES
from zarengine.schema.relations import CASES, KINDS


def _figures(runs: Sequence[np.ndarray]) -> dict[str, Any]:
    """Return the mean figures of runs, each with a row (right, predicted, gold) per document."""
    totals = [Counts(*rows.sum(0).tolist()) for rows in runs]
    figures = {}
    for name in ("precision", "recall", "f1", "right", "predicted", "gold"):
        figures[name] = round(float(np.mean([getattr(counts, name) for counts in totals])), 2)
    if len(runs) > 1:
        figures["sd"] = round(float(np.std([counts.f1 for counts in totals], ddof=1)), 2)
    return figures


def _tested(runs: Sequence[np.ndarray], against: Sequence[np.ndarray]) -> dict[str, Any]:
    """Return the mean figures with the interval of F1, and a paired test against any other system's runs."""
    ours = np.mean(runs, 0)
    figures = _figures(runs) | {"interval": [round(edge, 2) for edge in interval(ours)]}
    if against:
        difference, p = paired_test(ours, np.mean(against, 0))
        figures |= {"against": _figures(against), "difference": round(difference, 2), "p": round(p, 4)}
    return figures


def make_report(runs: Sequence[Scores], against: Sequence[Scores] = ()) -> dict[str, Any]:
    """Return the headline figures, those by case, distance and voice, and a comparison `against` another system."""

    def rows(system: Sequence[Scores] = runs, **filters: Collection[str]) -> list[np.ndarray]:
        return [scores.by_document(**filters) for scores in system]

    report = {name: _tested(rows(runs, **filters), rows(against, **filters)) for name, filters in MEASURES.items()}
    groups = {kind: (kind,) for kind in KINDS} | {"zero": ZERO, "all": KINDS}
    report["cases"] = {
        case: {name: _figures(rows(relation=[case], kind=kinds)) for name, kinds in groups.items()} for case in CASES
    }
    report["distances"] = {distance: _figures(rows(distance=[distance])) for distance in DISTANCES}
    report["voices"] = {voice: _figures(rows(kind=ZERO, voice=[voice])) for voice in VOICES}
    return report


def make_unsaid_report(
    runs: Sequence[Mapping[str, Tallies]], against: Sequence[Mapping[str, Tallies]]
) -> dict[str, Any]:
    """Return, by group of labels, the figures of what was `found`, and of what was `written` if all runs wrote."""
    report: dict[str, Any] = {}
    for measure in ("found", "written"):
        if all(measure in run for run in runs):
            report[measure] = {}
            for group in sorted(runs[0][measure]):
                theirs = [run[measure][group] for run in against if measure in run]
                report[measure][group] = _tested([run[measure][group] for run in runs], theirs)
    return report

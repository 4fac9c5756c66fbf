"""All that `zarengine evaluate` says, as JSON values. Several runs of one system, as with seeds, are averaged."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from zarengine.japanese.metrics.cohesion import DISTANCES, MEASURES, ZERO, Scores
from zarengine.kernels.resampling import interval, paired_test
from zarengine.schema.gold import VOICES
from zarengine.schema.relations import CASES, KINDS


def _figures(runs: Sequence[Scores], **filters: Collection[str]) -> dict[str, Any]:
    counts = [scores.total(**filters) for scores in runs]
    names = ("precision", "recall", "f1", "right", "predicted", "gold")
    figures = {name: round(float(np.mean([getattr(found, name) for found in counts])), 2) for name in names}
    return figures | ({"sd": round(float(np.std([found.f1 for found in counts], ddof=1)), 2)} if runs[1:] else {})


def _pooled(runs: Sequence[Scores], **filters: Collection[str]) -> np.ndarray:
    return np.mean([scores.by_document(**filters) for scores in runs], 0)


def make_report(runs: Sequence[Scores], against: Sequence[Scores] = ()) -> dict[str, Any]:
    """Return the headline figures, those by case, distance and voice, and a comparison `against` another system."""
    report: dict[str, Any] = {"documents": runs[0].documents, "runs": len(runs)}
    for name, filters in MEASURES.items():
        ours = _pooled(runs, **filters)
        report[name] = _figures(runs, **filters) | {"interval": [round(edge, 2) for edge in interval(ours)]}
        if against:
            difference, p = paired_test(ours, _pooled(against, **filters))
            report[name] |= {
                "against": _figures(against, **filters),
                "difference": round(difference, 2),
                "p": round(p, 4),
            }
    groups = {kind: (kind,) for kind in KINDS} | {"zero": ZERO, "all": KINDS}
    report["cases"] = {
        case: {name: _figures(runs, relation=[case], kind=kinds) for name, kinds in groups.items()} for case in CASES
    }
    report["distances"] = {distance: _figures(runs, distance=[distance]) for distance in DISTANCES}
    report["voices"] = {voice: _figures(runs, kind=ZERO, voice=[voice]) for voice in VOICES}
    return report

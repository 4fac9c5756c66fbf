"""MUC, B³, CEAF-e and their mean, the CoNLL score, by scorch. Two systems are compared by Wilcoxon's test."""

from collections.abc import Hashable, Sequence, Set
from typing import Any

import numpy as np

METRICS = ("muc", "b_cubed", "ceaf_e")
Entities = Sequence[Set[Hashable]]


def _disjoint(entities: Entities, least: int) -> list[set[Hashable]]:
    """A repeated mention would inflate scorch's figures, so it stays only in its first entity."""
    seen: set[Hashable] = set()
    kept = []
    for entity in entities:
        kept.append(set(entity) - seen)
        seen |= entity
    return [entity for entity in kept if len(entity) >= least]


def document_counts(key: Entities, response: Entities, singletons: bool = False) -> np.ndarray:
    """Return metrics x (recall, precision) x (numerator, denominator), which add up over documents."""
    from scorch import scores

    sides = [_disjoint(entities, 1 if singletons else 2) for entities in (key, response)]
    mentions, entities = np.array([sum(map(len, side)) for side in sides]), np.array([len(side) for side in sides])
    totals = np.array([mentions - entities, mentions, entities], float)
    shares = [
        getattr(scores, name)(*sides)[:2] if total.all() else (0, 0)
        for name, total in zip(METRICS, totals, strict=True)
    ]
    return np.stack([totals * shares, totals], -1)


def figures(counts: np.ndarray) -> np.ndarray:
    """Return recall, precision and F1 in percent, in place of the last two axes."""
    shares = 100 * counts[..., 0] / np.maximum(counts[..., 1], 1e-9)
    f1 = 2 * shares.prod(-1, keepdims=True) / np.maximum(shares.sum(-1, keepdims=True), 1e-9)
    return np.concatenate([shares, f1], -1)


def conll_score(counts: np.ndarray) -> np.ndarray:
    """Return the mean F1 of the three metrics."""
    return figures(counts)[..., 2].mean(-1)


def chain_report(runs: Sequence[np.ndarray], against: Sequence[np.ndarray] = ()) -> dict[str, Any]:
    """Return the figures of one or more runs, each with counts per document, and a comparison with other runs."""
    totals = np.array([run.sum(0) for run in runs])
    report: dict[str, Any] = {"documents": len(runs[0]), "runs": len(runs)}
    for name, row in zip(METRICS, figures(totals).mean(0).round(2).tolist(), strict=True):
        report[name] = dict(zip(("recall", "precision", "f1"), row, strict=True))
    scores = conll_score(totals)
    report["conll"] = {"f1": round(scores.mean(), 2)} | ({"sd": round(scores.std(ddof=1), 2)} if runs[1:] else {})
    if against:
        from scipy.stats import wilcoxon

        gains = conll_score(np.array(runs)).mean(0) - conll_score(np.array(against)).mean(0)
        theirs = conll_score(np.array(against).sum(1)).mean()
        p = float(wilcoxon(gains).pvalue) if gains.any() else 1.0
        report["conll"] |= {
            "against": round(theirs, 2),
            "difference": round(scores.mean() - theirs, 2),
            "p": round(p, 4),
        }
    return report

"""MUC, B³, CEAF-e and their mean, the CoNLL score, by scorch. Two systems are compared by Wilcoxon's test."""

from collections.abc import Hashable, Sequence, Set
from typing import Any

import numpy as np

METRICS = ("muc", "b_cubed", "ceaf_e")
Entities = Sequence[Set[Hashable]]


def _disjoint(entities: Entities, least_mentions: int) -> list[set[Hashable]]:
    """Return the entities with each mention only in its first. A repeated mention would inflate scorch's figures."""
    seen: set[Hashable] = set()
    kept = []
    for entity in entities:
        kept.append(set(entity) - seen)
        seen |= entity
    return [entity for entity in kept if len(entity) >= least_mentions]


def document_counts(key: Entities, response: Entities, singletons: bool = False) -> np.ndarray:
    """Return metrics x (recall, precision) x (numerator, denominator), which add up over documents."""
    from scorch import scores

    sides = [_disjoint(entities, 1 if singletons else 2) for entities in (key, response)]
    mentions = np.array([sum(map(len, side)) for side in sides])
    entities = np.array([len(side) for side in sides])
    denominators = np.array([mentions - entities, mentions, entities], float)
    shares = np.zeros_like(denominators)
    key_mentions, response_mentions = (set().union(*side) for side in sides)
    overlap = not key_mentions.isdisjoint(response_mentions)  # without any, scorch divides by zero
    for row, name in enumerate(METRICS):
        if overlap and denominators[row].all():
            recall, precision, _ = getattr(scores, name)(*sides)
            shares[row] = recall, precision
    return np.stack([denominators * shares, denominators], -1)


def figures(counts: np.ndarray) -> np.ndarray:
    """Return recall, precision and F1 in percent, in place of the last two axes of `document_counts`."""
    numerators, denominators = np.moveaxis(counts, -1, 0)
    recall, precision = np.moveaxis(100 * numerators / np.maximum(denominators, 1e-9), -1, 0)
    f1 = 2 * recall * precision / np.maximum(recall + precision, 1e-9)
    return np.stack([recall, precision, f1], -1)


def conll_score(counts: np.ndarray) -> np.ndarray:
    """Return the mean F1 of the three metrics."""
    _, _, f1 = np.moveaxis(figures(counts), -1, 0)
    return f1.mean(-1)


def chain_report(runs: Sequence[np.ndarray], against: Sequence[np.ndarray] = ()) -> dict[str, Any]:
    """Return the figures of one or more runs, each with counts per document, and a comparison with other runs."""
    totals = np.array([run.sum(0) for run in runs])
    report: dict[str, Any] = {"documents": len(runs[0]), "runs": len(runs)}
    for name, row in zip(METRICS, figures(totals).mean(0).round(2).tolist(), strict=True):
        report[name] = dict(zip(("recall", "precision", "f1"), row, strict=True))
    scores = conll_score(totals)
    report["conll"] = {"f1": round(scores.mean(), 2)}
    if len(runs) > 1:
        report["conll"]["sd"] = round(scores.std(ddof=1), 2)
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

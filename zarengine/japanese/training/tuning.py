"""What is chosen on dev data: the calibration of scores, and the thresholds."""

from dataclasses import replace

import numpy as np

from zarengine.japanese.metrics.cohesion import Counts, score_documents
from zarengine.japanese.metrics.gold_run import GoldRun
from zarengine.japanese.metrics.unsaid_scores import count_found
from zarengine.japanese.training.node_labels import UNLABELLED, label_nodes
from zarengine.japanese.tuned import Tuning, score_findings
from zarengine.japanese.unsaid import UnsaidDocument
from zarengine.models.calibration import fit_calibration, fit_chance
from zarengine.schema.relations import CASES, RELATIONS

_THRESHOLDS = (0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5)
_NEEDED_PRIOR = [0.0, 1.0, 0.0, 0.0]  # the note as it is


def calibrated(run: GoldRun, prior: Tuning) -> Tuning:
    """Fit the calibration of scores, and of `needed` if the documents say what is needed."""
    labels = label_nodes(run.features, run.documents)
    choices = run.findings.choices
    right = np.zeros(choices.best.shape, bool)
    known = labels.known.copy()
    for query, answers in labels.answers.items():
        right[query] = choices.best[query] in answers
        # Names that corefer are labelled, but not those that do not, so they would make the scores too high.
        known[query] |= query[1] < len(CASES)
    tuning = replace(prior, calibration=fit_calibration(choices, right, known, prior.calibration).round(4))
    if run.findings.notes is None or not (labels.needed == 1).any():
        return tuning
    tuning = replace(tuning, needed=prior.needed or _NEEDED_PRIOR)
    scored = score_findings(run.findings, tuning)
    node, case = np.nonzero((labels.needed != UNLABELLED) & (scored.scores[:, : len(CASES)] >= _THRESHOLDS[0]))
    outcomes = right[node, case] & (labels.needed[node, case] == 1)
    needed = fit_chance(scored.needed_inputs(node, case), outcomes, np.array(tuning.needed))
    return replace(tuning, needed=needed.round(4).tolist())


def dev_counts(run: GoldRun, tuning: Tuning) -> dict[str, np.ndarray]:
    """Return each headline figure's rows (right, predicted, gold), one per document that it covers."""
    rows = run.rows(tuning)
    counts = score_documents(run.documents, rows, run.hinted).headline()
    pairs = [pair for pair in zip(run.documents, rows, strict=True) if isinstance(pair[0], UnsaidDocument)]
    if pairs:
        counts["unsaid"] = count_found(*zip(*pairs, strict=True))["all"]  # type: ignore[arg-type]
    return counts


def f1_figures(run: GoldRun, tuning: Tuning) -> dict[str, float]:
    """Return the headline figures: F1 on complete labels, and as `unsaid` the share found of any partial ones."""
    return {name: round(Counts(*rows.sum(0).tolist()).f1, 2) for name, rows in dev_counts(run, tuning).items()}


def best_thresholds(run: GoldRun, tuning: Tuning) -> np.ndarray:
    """Return each relation's threshold with the best F1. The cases share the one that is best for zero F1."""
    figures = [f1_figures(run, replace(tuning, thresholds=np.full(len(RELATIONS), least))) for least in _THRESHOLDS]
    measures = ["zero" if name in CASES else name for name in RELATIONS]
    return np.array([_best([found.get(name, 0) for found in figures]) for name in measures])


def _best(merits: list[float]) -> float:
    """Return the threshold of most merit. The curve is flat at the top, so each is judged with its neighbours."""
    return _THRESHOLDS[1 + int(np.convolve(merits, [1, 2, 1], "valid").argmax())]

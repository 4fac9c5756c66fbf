"""One byte that describes a (query, candidate) pair: where the candidate lies, and whether the two words match."""

import numpy as np

from zarengine.kernels import _scorer

UNREACHABLE = 255
"""The query itself, or a word of a later sentence."""
_BUCKETS = np.searchsorted([1, 2, 3, 4, 6, 9, 15, 31], np.arange(33)).astype(np.uint8)
_SENTENCE_GAPS = 4
DISTANCES = int(_BUCKETS[-1]) + 1
SIDES = 2 + _SENTENCE_GAPS
"""After the query; before it in the same sentence; one, two, three or more sentences back."""
MATCHES = 3
"""Different lemmas; the same lemma; the same compound too."""
FEATURES = SIDES * DISTANCES * MATCHES


def pair_features(sentence: np.ndarray, lemma: np.ndarray, compound: np.ndarray) -> np.ndarray:
    """Return the queries x candidates matrix of `(side * DISTANCES + distance) * MATCHES + match`."""
    if not len(sentence) == len(lemma) == len(compound):
        raise ValueError("sentence, lemma and compound must have one entry per node")
    return _scorer.pair_features(sentence, lemma, compound, _BUCKETS, _SENTENCE_GAPS)


def pair_features_reference(sentence: np.ndarray, lemma: np.ndarray, compound: np.ndarray) -> np.ndarray:
    """Do the same as `pair_features`, plainly."""
    ahead = np.arange(len(sentence))[None] - np.arange(len(sentence))[:, None]
    gap = sentence[:, None] - sentence[None]
    side = np.where(ahead > 0, 0, 1 + np.minimum(gap, _SENTENCE_GAPS))
    distance = _BUCKETS[np.minimum(abs(ahead), len(_BUCKETS) - 1)]
    match = (lemma[:, None] == lemma[None]) * (1 + (compound[:, None] == compound[None]))
    return np.where((gap < 0) | (ahead == 0), UNREACHABLE, (side * DISTANCES + distance) * MATCHES + match)

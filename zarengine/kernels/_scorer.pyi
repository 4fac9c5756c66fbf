import numpy as np

WIDEST_LANES: int

def pair_features(
    sentence: np.ndarray, lemma: np.ndarray, compound: np.ndarray, buckets: np.ndarray, sentence_gaps: int
) -> np.ndarray: ...
def best_answers(
    states: np.ndarray,
    pairs: np.ndarray,
    table: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    dot: int,
    specials: int,
    first: int,
    last: int,
    lanes: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...

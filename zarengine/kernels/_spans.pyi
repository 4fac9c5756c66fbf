import numpy as np

def match_spans(
    codes: np.ndarray, start: np.ndarray, end: np.ndarray, kept_bits: int
) -> tuple[np.ndarray, np.ndarray]: ...

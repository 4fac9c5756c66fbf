"""Overlapping windows, which let an encoder of limited length read a document of any length."""

from bisect import bisect_left, bisect_right
from itertools import pairwise

import numpy as np


def plan_windows(
    sentence_bounds: np.ndarray, document_sentences: np.ndarray, size: int, context: int, filled: bool = True
) -> np.ndarray:
    """Return a row `(start, own_start, own_end, end)` of subword positions per window.

    Every subword is owned by one window, which answers its queries. A window holds at most `size` subwords of one
    document, and up to `context` of them come before those it owns. Windows start and end with sentences unless that
    would leave too little context, or a sentence does not fit. If `filled`, the last one spends the room that is left
    on more context.
    """
    bounds = sentence_bounds.tolist()
    windows = []
    for first, last in pairwise(sentence_bounds[document_sentences].tolist()):
        own_start = first
        while own_start < last:
            earliest = max(first, min(own_start - context, last - size if filled else last))
            start = bounds[bisect_left(bounds, earliest)]
            if start != earliest and own_start - start < context // 2:
                start = earliest
            own_end = end = min(last, bounds[bisect_right(bounds, start + size) - 1])
            if end <= own_start:
                end = start + size
                own_end = end - (size - context) // 4
            windows.append((start, own_start, own_end, end))
            own_start = own_end
    return np.array(windows, np.int64).reshape(-1, 4)

"""Which noun phrases make PZERO instances: those with another occurrence in their sentence's window."""

from bisect import bisect_left, bisect_right

import numpy as np
from numba import njit

KEPT, ALONE, OUTSIDE, UNALIGNED, OVER_CAP = range(5)
"""What becomes of a phrase."""


@njit(nogil=True, cache=True)
def judge_phrases(
    spans: np.ndarray, sentence: np.ndarray, previous: np.ndarray, aligned: np.ndarray, windows: np.ndarray, cap: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each phrase's fate, and whether any window holds it together with another occurrence.

    `spans` and `windows` are rows (start, end) of token positions, per phrase and per sentence. `previous` is the
    last phrase before with the same surface. Only a phrase's neighbours are looked at, so time is linear.
    """
    count = len(spans)
    paired, answered = np.zeros(count, np.bool_), np.zeros(count, np.bool_)
    for phrase in range(count):
        before = previous[phrase]
        if before >= 0 and spans[before, 0] >= windows[sentence[phrase], 0]:
            paired[phrase] = paired[before] = answered[phrase] = True
            answered[before] |= sentence[before] == sentence[phrase]
    fate, kept = np.empty(count, np.int8), 0
    for phrase in range(count):
        if phrase and sentence[phrase] != sentence[phrase - 1]:
            kept = 0
        if spans[phrase, 0] < windows[sentence[phrase], 0]:
            fate[phrase] = OUTSIDE
        elif not answered[phrase]:
            fate[phrase] = ALONE
        elif not aligned[phrase]:
            fate[phrase] = UNALIGNED
        else:
            kept += 1
            fate[phrase] = KEPT if kept <= cap else OVER_CAP
    return fate, paired


def judge_phrases_reference(
    spans: np.ndarray, sentence: np.ndarray, surfaces: list[str], aligned: np.ndarray, windows: np.ndarray, cap: int
) -> list[tuple[int, list[int]]]:
    """Return each phrase's fate and its targets, plainly: by comparing it with every phrase of its window."""
    starts, sentences = spans[:, 0].tolist(), sentence.tolist()
    judged: list[tuple[int, list[int]]] = []
    kept: dict[int, int] = {}
    for phrase, own in enumerate(sentences):
        window = range(bisect_left(starts, windows[own, 0]), bisect_right(sentences, own))
        targets = [other for other in window if other != phrase and surfaces[other] == surfaces[phrase]]
        if phrase not in window:
            fate = OUTSIDE
        elif not targets:
            fate = ALONE
        elif not aligned[phrase]:
            fate = UNALIGNED
        else:
            kept[own] = kept.get(own, 0) + 1
            fate = KEPT if kept[own] <= cap else OVER_CAP
        judged.append((fate, targets))
    return judged

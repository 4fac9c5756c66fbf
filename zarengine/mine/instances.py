"""Which noun phrases make PZERO instances: those with another occurrence in their sentence's window."""

from bisect import bisect_left, bisect_right

import numpy as np
from numba import njit

from zarengine.mine.shard_format import START, WINDOW_START

KEPT, ALONE, OUTSIDE, UNALIGNED, OVER_CAP = range(5)
"""A phrase's fate: it makes an instance, or is dropped for one of the `REASONS`."""
REASONS = {
    ALONE: "no other occurrence in the window",
    UNALIGNED: "shares a subword with its neighbour",
    OUTSIDE: "cut off by the length limit",
    OVER_CAP: "over the cap",
}


@njit(nogil=True, cache=True)
def judge_phrases(
    spans: np.ndarray, sentence: np.ndarray, previous: np.ndarray, aligned: np.ndarray, windows: np.ndarray, cap: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each phrase's fate, and whether any window holds it together with another occurrence.

    `spans` and `windows` are rows (start, end) of token positions, per phrase and per sentence. `previous` is the
    last phrase before with the same surface. Only a phrase's neighbours are looked at, so time is linear.
    """
    count = len(spans)
    paired = np.zeros(count, np.bool_)
    answered = np.zeros(count, np.bool_)  # whether the window of its own sentence has another occurrence
    for phrase in range(count):
        before = previous[phrase]
        if before >= 0 and spans[before, START] >= windows[sentence[phrase], WINDOW_START]:
            paired[phrase] = paired[before] = answered[phrase] = True
            answered[before] |= sentence[before] == sentence[phrase]

    fate = np.empty(count, np.int8)
    kept = 0  # in this sentence
    for phrase in range(count):
        if phrase and sentence[phrase] != sentence[phrase - 1]:
            kept = 0
        if spans[phrase, START] < windows[sentence[phrase], WINDOW_START]:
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
    starts = spans[:, START].tolist()
    sentences = sentence.tolist()
    judged: list[tuple[int, list[int]]] = []
    kept: dict[int, int] = {}
    for phrase, own in enumerate(sentences):
        window = range(bisect_left(starts, windows[own, WINDOW_START]), bisect_right(sentences, own))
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

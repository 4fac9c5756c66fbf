"""Noun phrases: one per bunsetsu that has a noun and no verb, from its first non-symbol to its last noun."""

from itertools import pairwise

import numpy as np
from numba import njit

NOUN, VERB, SYMBOL = 1, 2, 4
"""A word class's roles, as bits."""


@njit(nogil=True, cache=True)
def chunk_phrases(
    classes: np.ndarray, forced: np.ndarray, opens: np.ndarray, roles: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each phrase's first and last word.

    A bunsetsu starts where it is `forced` to, and where `opens[class before, class]` says so.
    """
    count = len(classes)
    firsts, lasts = np.empty(count, np.int32), np.empty(count, np.int32)
    found, first, last, seen = 0, -1, -1, 0
    for word in range(count + 1):
        if word == count or forced[word] or (word > 0 and opens[classes[word - 1], classes[word]]):
            if last >= 0 and not seen & VERB:
                firsts[found], lasts[found] = first, last
                found += 1
            first, last, seen = -1, -1, 0
        if word < count:
            role = roles[classes[word]]
            seen |= role
            if first < 0 and not role & SYMBOL:
                first = word
            if role & NOUN:
                last = word
    return firsts[:found], lasts[:found]


def chunk_phrases_reference(
    classes: np.ndarray, forced: np.ndarray, opens: np.ndarray, roles: np.ndarray
) -> list[tuple[int, int]]:
    """Do the same as `chunk_phrases`, plainly."""
    starts = [
        word for word in range(len(classes)) if not word or forced[word] or opens[classes[word - 1], classes[word]]
    ]
    phrases = []
    for start, end in pairwise([*starts, len(classes)]):
        role = {word: roles[classes[word]] for word in range(start, end)}
        nouns = [word for word in role if role[word] & NOUN]
        if nouns and not any(found & VERB for found in role.values()):
            phrases.append((min(word for word in role if not role[word] & SYMBOL), nouns[-1]))
    return phrases

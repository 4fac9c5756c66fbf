"""Chooses the tokens that MASKING hides in a padded batch.

`words` is windows x words x columns, of which the first three are the word's first token, its last token and its part
of speech. A token is eligible if a word covers it, and all words that do have an `allowed` part of speech and are not
`protected`. Padding rows point at token 0, which is never chosen.
"""

import numpy as np
from numba import njit

_ELIGIBLE, _BARRED = 1, 2


@njit(nogil=True, cache=True)
def choose_tokens(
    words: np.ndarray, allowed: np.ndarray, protected: np.ndarray, length: int, rate: float, seed: int
) -> np.ndarray:
    """Return windows x `length` booleans: each eligible token, with probability `rate`."""
    state, limit = np.zeros((len(words), length), np.uint8), np.uint32(rate * 2**24)
    for window in range(len(words)):
        row = state[window]
        for word in range(words.shape[1]):
            first, last = np.uint64(words[window, word, 0]), np.uint64(words[window, word, 1])
            if first > last or last >= np.uint64(length):
                raise IndexError("a word lies outside its window")
            mark = np.uint8(_BARRED - (allowed[np.uint64(words[window, word, 2])] > protected[window, word]))
            row[first] |= mark
            row[last] |= mark
            while first + np.uint64(1) < last:
                first += np.uint64(1)
                row[first] |= mark
        row[0] = 0
    flat = state.reshape(-1)
    for token in range(len(flat)):
        # A hash of the position, and no generator with a state, so that the compiler vectorises the loop.
        bits = np.uint32(np.uint32(token) * np.uint32(0x9E3779B9) + np.uint32(seed))
        bits = np.uint32(np.uint32(bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B))
        bits = np.uint32(np.uint32(bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35))
        flat[token] = (flat[token] == _ELIGIBLE) & (np.uint32(bits >> 8) < limit)
    return state.view(np.bool_)


def choose_tokens_reference(
    words: np.ndarray, allowed: np.ndarray, protected: np.ndarray, length: int, rate: float, seed: int
) -> np.ndarray:
    """Do the same as `choose_tokens`, plainly."""
    chosen = np.zeros((len(words), length), bool)
    for window, rows in enumerate(words.tolist()):
        eligible: dict[int, bool] = {0: False}
        for word, (first, last, part, *_) in enumerate(rows):
            for token in range(first, last + 1):
                eligible[token] = eligible.get(token, True) and allowed[part] and not protected[window, word]
        for token in filter(eligible.get, eligible):
            bits = ((window * length + token) * 0x9E3779B9 + seed) % 2**32
            bits = (bits ^ bits >> 16) * 0x85EBCA6B % 2**32
            bits = (bits ^ bits >> 13) * 0xC2B2AE35 % 2**32
            chosen[window, token] = bits >> 8 < int(rate * 2**24)
    return chosen

"""MASKING (Konno et al., COLING 2020): some words of a labelled example are hidden, chosen by part of speech.

`words` is an array of windows x words x columns, whose first three columns are the word's first token, its last token
and its part of speech. Padding rows point at token 0, which is never hidden.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit

from zarengine.schema.errors import ZarError
from zarengine.text import tags

PARTS_OF_SPEECH = {
    "noun": ("名詞",),
    "pronoun": ("代名詞",),
    "verb": ("動詞",),
    "adjective": ("形容詞", "形状詞"),
    "adverb": ("副詞",),
    "adnominal": ("連体詞",),
    "conjunction": ("接続詞",),
    "interjection": ("感動詞",),
    "particle": ("助詞",),
    "auxiliary": ("助動詞",),
    "prefix": ("接頭辞",),
    "suffix": ("接尾辞",),
    "symbol": ("記号", "補助記号", "空白"),
}
_FIRST_TOKEN, _LAST_TOKEN, _PART_OF_SPEECH = range(3)
_ALLOWED, _BARRED = 1, 2  # bits: what the words that cover a token say of it


def select_pos(names: str | Sequence[str]) -> np.ndarray:
    """Return, by part-of-speech id, what `all`, `all-but-verb`, `noun,verb` or a list of such names selects."""
    selected = np.zeros(tags.POS_COUNT, bool)
    for name in names.split(",") if isinstance(names, str) else names:
        name = name.strip()
        part = name.removeprefix("all-but-")
        fits = tags.pos("") if name == "all" else tags.pos(*PARTS_OF_SPEECH.get(part, (part,)))
        if not part or not fits.any():
            known = ", ".join(PARTS_OF_SPEECH)
            raise ZarError(f"Unknown part of speech {name!r}. Use all, all-but-NAME, a UniDic tag, or: {known}.")
        selected[tags.POS[fits if part == name else ~fits]] = True
    return selected


def mask_batch(
    tokens: np.ndarray,
    words: np.ndarray,
    allowed: np.ndarray,
    protected: np.ndarray,
    rate: float,
    mask: int,
    seed: int | np.random.Generator,
) -> np.ndarray:
    """Replace a share of a padded batch's `eligible_tokens` with the `mask` id, in place, and return which."""
    hidden = eligible_tokens(words, allowed, protected, tokens.shape[1])
    # Each of the generator's 64-bit numbers gives four draws.
    draws = np.random.default_rng(seed).bit_generator.random_raw(hidden.size // 4 + 1).view(np.uint16)
    hidden &= draws[: hidden.size].reshape(hidden.shape) < int(rate * 2**16)
    np.putmask(tokens, hidden, mask)
    return hidden


@njit(nogil=True, cache=True)
def eligible_tokens(words: np.ndarray, allowed: np.ndarray, protected: np.ndarray, length: int) -> np.ndarray:
    """Return windows x `length` booleans: the tokens that may be hidden.

    A token may be if a word covers it, and all words that do have an `allowed` part of speech and are not `protected`.
    """
    verdicts = np.zeros((len(words), length), np.uint8)
    for window in range(len(words)):
        row = verdicts[window]
        for word in range(words.shape[1]):
            # Unsigned indexes spare Numba its test for negative ones.
            first = np.uint64(words[window, word, _FIRST_TOKEN])
            last = np.uint64(words[window, word, _LAST_TOKEN])
            if first > last or last >= np.uint64(length):
                raise IndexError("a word lies outside its window")
            is_allowed = allowed[np.uint64(words[window, word, _PART_OF_SPEECH])] & ~protected[window, word]
            verdict = np.uint8(_BARRED - is_allowed)  # a branch here would be mispredicted often
            # Most words have one or two tokens, and then no loop runs.
            row[first] |= verdict
            row[last] |= verdict
            while first + np.uint64(1) < last:
                first += np.uint64(1)
                row[first] |= verdict
        row[0] = _BARRED
    return verdicts == _ALLOWED


def eligible_tokens_reference(words: np.ndarray, allowed: np.ndarray, protected: np.ndarray, length: int) -> np.ndarray:
    """Do the same as `eligible_tokens`, plainly."""
    eligible = np.zeros((len(words), length), bool)
    for window, rows in enumerate(words.tolist()):
        verdicts = {0: False}
        for word, (first, last, part, *_) in enumerate(rows):
            for token in range(first, last + 1):
                verdicts[token] = verdicts.get(token, True) and allowed[part] and not protected[window, word]
        for token, verdict in verdicts.items():
            eligible[window, token] = verdict
    return eligible

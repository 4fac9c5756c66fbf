"""One byte that describes a pair of mentions: how far apart they are, how alike, and whether one speaker says both."""

from typing import NamedTuple

import numpy as np

from zarengine.kernels import _mentions
from zarengine.kernels.pairs import UNREACHABLE

# By the number of mentions between the two: nested, in one sentence, and in different ones.
_NEAR = 1 + np.searchsorted([1, 3], np.arange(130)).astype(np.uint8)
_FAR = 4 + np.searchsorted([2, 4, 8, 16, 32, 64, 128], np.arange(130)).astype(np.uint8)
FACTORS = (12, 7, 3)
"""Places; likenesses (see `_likeness`); and speakers, who are unknown, the same or different."""


class WordKeys(NamedTuple):
    """What is compared of words, each as an int64 array."""

    word: np.ndarray
    stem: np.ndarray
    telling: np.ndarray
    """Whether it is long, capitalised or a number, and so likely to be a content word."""
    person: np.ndarray
    """That of a personal pronoun, from 1 to 3, and otherwise 0."""
    sentence: np.ndarray
    speaker: np.ndarray
    """-1 where unknown."""
    turn: np.ndarray


def mention_pairs(mentions: np.ndarray, number: np.ndarray, keys: WordKeys, first: int = 0) -> np.ndarray:
    """Return the matrix of `(place * 7 + likeness) * 3 + speakers`, in which rows before `first` are not filled.

    `mentions` has rows (head, first, last) of words, and `number` says which of its document's mentions each is. Only
    earlier mentions can be reached, and of those not the ones that `_clash`.
    """
    mentions = np.ascontiguousarray(mentions, np.int64)
    if len(number) != len(mentions) or len(set(map(len, keys))) > 1 or first < 0:
        raise ValueError("the mentions, their numbers and the keys do not fit together")
    if ((mentions < 0) | (mentions >= len(keys.word))).any():
        raise IndexError("a mention lies outside the words")
    return _mentions.mention_pairs(mentions, number.astype(np.int64), *keys[:-1], _NEAR, _FAR, first)


def mention_pairs_reference(mentions: np.ndarray, number: np.ndarray, keys: WordKeys) -> np.ndarray:
    """Do the same as `mention_pairs`, plainly."""
    pairs = np.full((len(mentions), len(mentions)), UNREACHABLE, np.uint8)
    for row, (head, first, last) in enumerate(mentions):
        for column, (other, start, end) in enumerate(mentions[:row]):
            unknown = min(keys.speaker[head], keys.speaker[other]) < 0
            if _clash(keys, head, other):
                continue
            gap, nested = min(abs(number[row] - number[column]), len(_FAR) - 1), first <= end and start <= last
            place = 0 if nested else int((_NEAR if keys.sentence[head] == keys.sentence[other] else _FAR)[gap])
            likeness = 0 if nested else _likeness(keys, head, range(first, last + 1), other, range(start, end + 1))
            speakers = 0 if unknown else 1 + (keys.speaker[head] != keys.speaker[other])
            pairs[row, column] = (place * FACTORS[1] + likeness) * FACTORS[2] + speakers
    return pairs


def _clash(keys: WordKeys, head: int, other: int) -> bool:
    """Rule out two speakers' "I", one speaker's "I" and "you", "you" and "her", and "you" and a distant noun."""
    own, theirs, same = keys.person[head], keys.person[other], keys.speaker[head] == keys.speaker[other]
    if own == theirs == 1:
        return not same
    if {own, theirs} == {1, 2}:
        return same and keys.speaker[head] >= 0
    if own in (1, 2) and not theirs:
        return keys.sentence[head] != keys.sentence[other]
    return {own, theirs} in ({1, 3}, {2, 3})


def _likeness(keys: WordKeys, head: int, span: range, other: int, earlier: range) -> int:
    words, theirs = keys.word[span].tolist(), keys.word[earlier].tolist()
    known = [keys.word[at] in theirs for at in span if keys.telling[at]]
    if keys.word[head] == keys.word[other]:
        return 6 if words == theirs else 5 if all(known) else 4
    if keys.word[head] in theirs or keys.word[other] in words:
        return 3
    return 2 if keys.stem[head] == keys.stem[other] else int(any(known))

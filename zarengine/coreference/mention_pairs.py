"""One byte that describes a pair of mentions: how far apart they are, how alike, and whether one speaker says both."""

from typing import NamedTuple

import numpy as np

from zarengine.kernels import _mentions
from zarengine.kernels.pairs import UNREACHABLE

NOT_A_PRONOUN, FIRST, SECOND, THIRD = range(4)
"""A word's grammatical person."""
PLACES = 12
"""One mention holds the other; or one of three distances within a sentence; or one of eight across sentences."""
LIKENESSES = 7
UNLIKE, SHARED_WORD, SAME_STEM, HOLDS_HEAD, SAME_HEAD, NOTHING_NEW, SAME_WORDS = range(LIKENESSES)
VOICES = 3
UNKNOWN_SPEAKER, SAME_SPEAKER, OTHER_SPEAKER = range(VOICES)
FACTORS = (PLACES, LIKENESSES, VOICES)

# The place of a pair, by the number of mentions from one to the other.
_GAPS = np.arange(130)
_PLACE_WITHIN_SENTENCE = 1 + np.searchsorted([1, 3], _GAPS).astype(np.uint8)
_PLACE_ACROSS_SENTENCES = 4 + np.searchsorted([2, 4, 8, 16, 32, 64, 128], _GAPS).astype(np.uint8)


class MentionSpans(NamedTuple):
    """Mentions, as arrays of word numbers."""

    head: np.ndarray
    first: np.ndarray
    last: np.ndarray
    """Inclusive."""

    def take(self, index: np.ndarray | slice) -> "MentionSpans":
        """Return some of the mentions."""
        return MentionSpans(self.head[index], self.first[index], self.last[index])

    def count_words(self, flags: np.ndarray) -> np.ndarray:
        """Return how many of each mention's words are flagged."""
        running = np.concatenate([[0], np.cumsum(flags)])
        return running[self.last + 1] - running[self.first]


class WordKeys(NamedTuple):
    """What is compared of words, each as an int64 array."""

    word: np.ndarray
    stem: np.ndarray
    telling: np.ndarray
    """Whether the word is long, capitalised or a number, and so likely to be a content word."""
    person: np.ndarray
    sentence: np.ndarray
    speaker: np.ndarray
    """-1 where unknown."""
    turn: np.ndarray


def mention_pairs(spans: MentionSpans, number: np.ndarray, keys: WordKeys, first_row: int = 0) -> np.ndarray:
    """Return the matrix of `(place * LIKENESSES + likeness) * VOICES + voices`, filled from `first_row` on.

    `number` says which of its document's mentions each one is. A mention can reach only earlier mentions, and of those
    not the ones for which `persons_clash`.
    """
    rows = np.stack(spans, 1).astype(np.int64)
    if len(number) != len(rows) or len(set(map(len, keys))) > 1 or first_row < 0:
        raise ValueError("the mentions, their numbers and the keys do not fit together")
    if ((rows < 0) | (rows >= len(keys.word))).any():
        raise IndexError("a mention lies outside the words")
    compared = (keys.word, keys.stem, keys.telling, keys.person, keys.sentence, keys.speaker)
    places = (_PLACE_WITHIN_SENTENCE, _PLACE_ACROSS_SENTENCES)
    return _mentions.mention_pairs(rows, number.astype(np.int64), *compared, *places, first_row)


def mention_pairs_reference(spans: MentionSpans, number: np.ndarray, keys: WordKeys) -> np.ndarray:
    """Return the same matrix as `mention_pairs`, in plain Python."""
    count = len(number)
    pairs = np.full((count, count), UNREACHABLE, np.uint8)
    for row in range(count):
        for column in range(row):
            head, other_head = spans.head[row], spans.head[column]
            if persons_clash(keys, head, other_head):
                continue
            words = range(spans.first[row], spans.last[row] + 1)
            other_words = range(spans.first[column], spans.last[column] + 1)
            if set(words) & set(other_words):
                place, likeness = 0, UNLIKE
            else:
                gap = min(abs(number[row] - number[column]), _GAPS[-1])
                in_one_sentence = keys.sentence[head] == keys.sentence[other_head]
                place = int(_PLACE_WITHIN_SENTENCE[gap] if in_one_sentence else _PLACE_ACROSS_SENTENCES[gap])
                likeness = _likeness(keys, head, words, other_head, other_words)
            pairs[row, column] = (place * LIKENESSES + likeness) * VOICES + _voices(keys, head, other_head)
    return pairs


def persons_clash(keys: WordKeys, head: int, earlier_head: int) -> bool:
    """Rule out two speakers' "I", one speaker's "I" and "you", either of those and "her", or a distant noun."""
    own, theirs = keys.person[head], keys.person[earlier_head]
    if own == theirs == FIRST:
        return keys.speaker[head] != keys.speaker[earlier_head]
    if {own, theirs} == {FIRST, SECOND}:
        return _voices(keys, head, earlier_head) == SAME_SPEAKER
    if own in (FIRST, SECOND) and theirs == NOT_A_PRONOUN:
        return keys.sentence[head] != keys.sentence[earlier_head]
    return {own, theirs} in ({FIRST, THIRD}, {SECOND, THIRD})


def _voices(keys: WordKeys, head: int, other_head: int) -> int:
    own, theirs = keys.speaker[head], keys.speaker[other_head]
    if min(own, theirs) < 0:
        return UNKNOWN_SPEAKER
    return SAME_SPEAKER if own == theirs else OTHER_SPEAKER


def _likeness(keys: WordKeys, head: int, span: range, earlier_head: int, earlier_span: range) -> int:
    words = keys.word[span].tolist()
    earlier_words = keys.word[earlier_span].tolist()
    were_said = [keys.word[at] in earlier_words for at in span if keys.telling[at]]
    if keys.word[head] == keys.word[earlier_head]:
        if words == earlier_words:
            return SAME_WORDS
        return NOTHING_NEW if all(were_said) else SAME_HEAD
    if keys.word[head] in earlier_words or keys.word[earlier_head] in words:
        return HOLDS_HEAD
    if keys.stem[head] == keys.stem[earlier_head]:
        return SAME_STEM
    return SHARED_WORD if any(were_said) else UNLIKE

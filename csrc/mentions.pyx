"""Features of pairs of mentions, without the GIL.

zarengine.coreference.mention_pairs checks the arguments, explains the constants and has the plain reference.
"""

import numpy as np

from libc.stdint cimport int64_t, uint64_t, uint8_t


cdef enum:
    NOT_A_PRONOUN, FIRST, SECOND, THIRD
cdef enum:
    UNLIKE, SHARED_WORD, SAME_STEM, HOLDS_HEAD, SAME_HEAD, NOTHING_NEW, SAME_WORDS, LIKENESSES
cdef enum:
    UNKNOWN_SPEAKER, SAME_SPEAKER, OTHER_SPEAKER, VOICES
cdef enum:
    UNREACHABLE = 255

cdef struct Mention:
    int64_t head, first, last


cdef inline bint holds(const int64_t *word, Mention mention, int64_t wanted) noexcept nogil:
    cdef int64_t at
    for at in range(mention.first, mention.last + 1):
        if word[at] == wanted:
            return True
    return False


cdef inline int likeness(
    Mention own, Mention other, const int64_t *word, const int64_t *stem, const int64_t *telling, bint may_share
) noexcept nogil:
    cdef int64_t at
    cdef bint all_were_said = True, any_was_said = False
    cdef bint is_same = own.last - own.first == other.last - other.first
    if may_share:
        for at in range(own.first, own.last + 1):
            is_same = is_same and word[at] == word[other.first + at - own.first]
            if telling[at]:
                if holds(word, other, word[at]):
                    any_was_said = True
                else:
                    all_were_said = False
        if word[own.head] == word[other.head]:
            if is_same:
                return SAME_WORDS
            return NOTHING_NEW if all_were_said else SAME_HEAD
        if holds(word, other, word[own.head]) or holds(word, own, word[other.head]):
            return HOLDS_HEAD
    if stem[own.head] == stem[other.head]:
        return SAME_STEM
    return SHARED_WORD if any_was_said else UNLIKE


cdef inline bint persons_clash(
    int64_t own, int64_t theirs, int64_t own_speaker, int64_t their_speaker, bint in_one_sentence
) noexcept nogil:
    if own == NOT_A_PRONOUN:
        return False
    if theirs == NOT_A_PRONOUN:
        return own != THIRD and not in_one_sentence
    if own == THIRD or theirs == THIRD:
        return own != theirs
    if own != theirs:
        return own_speaker == their_speaker and own_speaker >= 0
    return own == FIRST and own_speaker != their_speaker


def mention_pairs(
    const int64_t[:, ::1] rows, const int64_t[::1] number, const int64_t[::1] word, const int64_t[::1] stem,
    const int64_t[::1] telling, const int64_t[::1] person, const int64_t[::1] sentence, const int64_t[::1] speaker,
    const uint8_t[::1] within_sentence, const uint8_t[::1] across_sentences, int first_row,
):
    cdef int count = rows.shape[0], row, column, place, alike, voices
    cdef int64_t gap, at
    cdef bint in_one_sentence
    cdef Mention own, other
    array = np.full((count, count), UNREACHABLE, np.uint8)
    if count == 0:
        return array
    cdef uint8_t[:, ::1] pairs = array
    cdef const Mention *mentions = <const Mention *>&rows[0, 0]
    # One bit per word of a mention: most pairs have no bit in common, and so no word.
    cdef uint64_t[::1] bits = np.zeros(count, np.uint64)
    with nogil:
        for row in range(count):
            own = mentions[row]
            bits[row] = <uint64_t>1 << (word[own.head] & 63)
            for at in range(own.first, own.last + 1):
                bits[row] |= <uint64_t>1 << (word[at] & 63)
        for row in range(first_row, count):
            own = mentions[row]
            for column in range(row):
                other = mentions[column]
                in_one_sentence = sentence[own.head] == sentence[other.head]
                if persons_clash(
                    person[own.head], person[other.head], speaker[own.head], speaker[other.head], in_one_sentence
                ):
                    continue
                if min(speaker[own.head], speaker[other.head]) < 0:
                    voices = UNKNOWN_SPEAKER
                else:
                    voices = SAME_SPEAKER if speaker[own.head] == speaker[other.head] else OTHER_SPEAKER
                place = 0
                alike = UNLIKE
                if own.first > other.last or other.first > own.last:
                    gap = max(number[row] - number[column], number[column] - number[row])
                    gap = min(gap, across_sentences.shape[0] - 1)
                    place = within_sentence[gap] if in_one_sentence else across_sentences[gap]
                    alike = likeness(own, other, &word[0], &stem[0], &telling[0], bits[row] & bits[column] != 0)
                pairs[row, column] = (place * LIKENESSES + alike) * VOICES + voices
    return array

"""Features of pairs of mentions, without the GIL. zarengine.coreference.mention_pairs checks the arguments."""

import numpy as np

from libc.stdint cimport int64_t, uint64_t, uint8_t


cdef inline bint holds(const int64_t *word, int64_t first, int64_t last, int64_t wanted) noexcept nogil:
    cdef int64_t at
    for at in range(first, last + 1):
        if word[at] == wanted:
            return True
    return False


cdef inline int likeness(
    const int64_t *own, const int64_t *other, const int64_t *word, const int64_t *stem, const int64_t *telling,
    bint may_share,
) noexcept nogil:
    cdef int64_t at
    cdef bint all_known = True, any_known = False, same = own[2] - own[1] == other[2] - other[1]
    if may_share:
        for at in range(own[1], own[2] + 1):
            same = same and word[at] == word[other[1] + at - own[1]]
            if telling[at]:
                if holds(word, other[1], other[2], word[at]):
                    any_known = True
                else:
                    all_known = False
        if word[own[0]] == word[other[0]]:
            return 6 if same else 5 if all_known else 4
        if holds(word, other[1], other[2], word[own[0]]) or holds(word, own[1], own[2], word[other[0]]):
            return 3
    return 2 if stem[own[0]] == stem[other[0]] else any_known


def mention_pairs(
    const int64_t[:, ::1] mentions, const int64_t[::1] number, const int64_t[::1] word, const int64_t[::1] stem,
    const int64_t[::1] telling, const int64_t[::1] person, const int64_t[::1] sentence, const int64_t[::1] speaker,
    const uint8_t[::1] near, const uint8_t[::1] far, int first,
):
    cdef int count = mentions.shape[0], row, column, place, alike, speakers
    cdef int64_t head, other, gap, at, own, theirs
    array = np.full((count, count), 255, np.uint8)
    cdef uint8_t[:, ::1] pairs = array
    # One bit per word of a mention: most pairs have none in common, and so no word.
    cdef uint64_t[::1] bits = np.zeros(count, np.uint64)
    with nogil:
        for row in range(count):
            bits[row] = <uint64_t>1 << (word[mentions[row, 0]] & 63)
            for at in range(mentions[row, 1], mentions[row, 2] + 1):
                bits[row] |= <uint64_t>1 << (word[at] & 63)
        for row in range(first, count):
            head = mentions[row, 0]
            for column in range(row):
                other = mentions[column, 0]
                speakers = 0 if min(speaker[head], speaker[other]) < 0 else 1 + (speaker[head] != speaker[other])
                own, theirs = person[head], person[other]
                if own == 1 == theirs and speaker[head] != speaker[other] or own * theirs == 2 and speakers == 1:
                    continue
                if own * theirs in (3, 6) or own in (1, 2) and not theirs and sentence[head] != sentence[other]:
                    continue
                place = alike = 0
                if mentions[row, 1] > mentions[column, 2] or mentions[column, 1] > mentions[row, 2]:
                    gap = min(max(number[row] - number[column], number[column] - number[row]), far.shape[0] - 1)
                    place = near[gap] if sentence[head] == sentence[other] else far[gap]
                    alike = likeness(
                        &mentions[row, 0], &mentions[column, 0], &word[0], &stem[0], &telling[0],
                        bits[row] & bits[column] != 0,
                    )
                pairs[row, column] = (place * 7 + alike) * 3 + speakers
    return array

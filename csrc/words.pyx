"""Turns MeCab's printed output into arrays."""

import numpy as np

from libc.stdint cimport int16_t, int32_t, uint32_t, uint64_t, uint8_t


cdef inline int width(uint32_t code) noexcept nogil:
    return 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)


def read_words(const uint8_t[::1] printed, const uint32_t[::1] codes, const int32_t[::1] sentence_starts):
    cdef Py_ssize_t size = printed.shape[0], at = 0, word = 0, sentence = 0, count = 0
    with nogil:
        for at in range(size):
            count += printed[at] == 1
    arrays = (
        np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count, np.int16),
        np.empty(count, np.uint64), np.zeros(sentence_starts.shape[0] + 1, np.int32),
    )
    cdef int32_t[::1] start = arrays[0], end = arrays[1], bounds = arrays[4]
    cdef int16_t[::1] context = arrays[2]
    cdef uint64_t[::1] lemma = arrays[3]
    cdef int32_t character, byte, field
    cdef int32_t[3] numbers
    cdef uint64_t hashed
    with nogil:
        at = 0
        for sentence in range(sentence_starts.shape[0]):
            character, byte = sentence_starts[sentence], 0
            while at < size and printed[at] != 2:
                for field in range(3):
                    numbers[field] = 0
                    while printed[at] != c',':
                        numbers[field] = numbers[field] * 10 + printed[at] - c'0'
                        at += 1
                    at += 1
                hashed = 0xcbf29ce484222325ULL
                while printed[at] != 1:
                    hashed = (hashed ^ printed[at]) * 0x100000001b3ULL
                    at += 1
                at += 1
                while byte < numbers[0]:
                    byte += width(codes[character])
                    character += 1
                start[word] = character
                while byte < numbers[1]:
                    byte += width(codes[character])
                    character += 1
                end[word], context[word], lemma[word] = character, numbers[2], hashed
                word += 1
            at += 1
            bounds[sentence + 1] = word
    return arrays

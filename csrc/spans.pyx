"""Finds spans with the same characters, without the GIL. zarengine.kernels.span_matching checks the arguments."""

import numpy as np

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcmp


def match_spans(const uint32_t[::1] codes, const int32_t[::1] start, const int32_t[::1] end, uint64_t kept_bits):
    cdef Py_ssize_t count = start.shape[0], span, at
    cdef int bits = max(4, (2 * count).bit_length())
    arrays = np.empty(count, np.int32), np.empty(count, np.int32)
    cdef int32_t[::1] first = arrays[0], previous = arrays[1]
    cdef int32_t[::1] latest = np.full(1 << bits, -1, np.int32)  # open addressing: a surface's latest span
    cdef uint64_t hashed, slot, mask = (<uint64_t>1 << bits) - 1
    cdef int32_t other, length
    with nogil:
        for span in range(count):
            hashed, length = 0, end[span] - start[span]
            for at in range(start[span], end[span]):
                hashed = ((hashed << 5 | hashed >> 59) ^ codes[at]) * 0x9e3779b97f4a7c15ULL
            slot = (hashed >> (64 - bits)) & kept_bits
            while True:
                other = latest[slot]
                if other < 0 or (
                    end[other] - start[other] == length
                    and memcmp(&codes[start[other]], &codes[start[span]], 4 * length) == 0
                ):
                    break
                slot = (slot + 1) & mask
            previous[span], latest[slot] = other, span
            first[span] = span if other < 0 else first[other]
    return arrays

"""A Unigram vocabulary's best segmentation, without the GIL. zarengine.kernels.unigram says what it expects."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

cdef uint32_t MARK = 0x2581, SPACE = 0x20


cdef class Trie:
    """Its edges are an open-addressed table, and a node is the slot of the edge that leads to it."""

    cdef uint64_t[::1] edges
    cdef int32_t[::1] piece
    cdef double[::1] scores
    cdef int bits

    def __init__(self, const uint32_t[::1] codes, const int64_t[::1] bounds, const int64_t[::1] ids, double[::1] scores):
        cdef Py_ssize_t index, at
        cdef int64_t node, slot
        self.bits = max(4, (codes.shape[0] + 1).bit_length())
        self.edges, self.piece = np.zeros(1 << self.bits, np.uint64), np.full(1 << self.bits, -1, np.int32)
        self.scores = scores
        for index in range(ids.shape[0]):
            node = -1
            for at in range(bounds[index], bounds[index + 1]):
                slot = self.find(node, codes[at])
                self.edges[slot], node = <uint64_t>(node + 2) << 32 | codes[at], slot
            if node >= 0:
                self.piece[node] = ids[index]

    cdef inline int64_t find(self, int64_t node, uint32_t code) noexcept nogil:
        """Return the slot of an edge, or the empty one where it would be."""
        cdef uint64_t edge = <uint64_t>(node + 2) << 32 | code
        cdef uint64_t slot = (edge * 0x9e3779b97f4a7c15ULL) >> (64 - self.bits)
        while self.edges[slot] and self.edges[slot] != edge:
            slot = (slot + 1) & ((<uint64_t>1 << self.bits) - 1)
        return slot

    def split(self, const uint32_t[::1] codes, const int32_t[::1] starts, const int32_t[::1] ends):
        sizes = np.asarray(ends) - np.asarray(starts) + 1
        tokens, counts = np.empty((3, sizes.sum()), np.int32), np.empty(len(sizes), np.int64)
        cdef int32_t[:, ::1] found = tokens
        cdef int64_t[::1] count = counts
        cdef double[::1] best = np.empty(sizes.max(initial=0) + 1)
        cdef int32_t[:, ::1] back = np.empty((best.shape[0], 2), np.int32)
        cdef Py_ssize_t span, written = 0, before, low, high, size, first, last, length
        cdef int64_t node
        with nogil:
            for span in range(starts.shape[0]):
                before, high = written, starts[span] - 1
                while high < ends[span]:
                    # A run without spaces is read with a mark at position 0, so position p is codes[low + p - 1].
                    low = high = high + 1
                    while high < ends[span] and codes[high] != SPACE:
                        high += 1
                    size, best[0] = high - low + 1, 0
                    for last in range(1, size + 1):
                        best[last], back[last, 0], back[last, 1] = -INFINITY, last - 1, 0
                    for first in range(size):
                        node = -1
                        for last in range(first + 1, size + 1):
                            node = self.find(node, codes[low + last - 2] if last > 1 else MARK)
                            if not self.edges[node]:
                                break
                            if self.piece[node] >= 0 and best[first] + self.scores[self.piece[node]] > best[last]:
                                best[last] = best[first] + self.scores[self.piece[node]]
                                back[last, 0], back[last, 1] = first, self.piece[node]
                    last, length = size, 0
                    while last:
                        last, length = back[last, 0], length + 1
                    written, last = written + length, size
                    for length in range(1, length + 1):
                        first = back[last, 0]
                        found[0, written - length] = back[last, 1]
                        found[1, written - length] = low + max(first, 1) - 1
                        found[2, written - length] = low + max(last, 2) - 1
                        last = first
                count[span] = written - before
        return tokens[:, :written], counts

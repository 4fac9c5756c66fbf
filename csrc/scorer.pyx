"""Pair features and the fused antecedent scorer, without the GIL. zarengine.kernels.scorer checks the arguments."""

import numpy as np

from libc.stdint cimport int32_t, uint64_t, uint8_t


cdef extern from "scorer.h" nogil:
    enum: UNREACHABLE
    ctypedef struct Scoring:
        int nodes, relations, specials, hidden, dot, first, last
        const float *states
        const uint8_t *pairs
        const float *table
        const float *weights
        const float *bias
        float *scratch
        int32_t *best
        float *best_probability
        float *any_probability
    size_t scratch_size(int nodes, int specials, int hidden, int dot)
    int widest_lanes()
    void score(const Scoring *job, int lanes)


WIDEST_LANES = widest_lanes()


def pair_features(
    const int32_t[::1] sentence, const uint64_t[::1] lemma, const uint64_t[::1] compound,
    const uint8_t[::1] buckets, int sentence_gaps,
):
    cdef int count = sentence.shape[0], farthest = buckets.shape[0] - 1, query, candidate, gap, side, match
    cdef int distances = buckets[farthest] + 1
    array = np.empty((count, count), np.uint8)
    cdef uint8_t[:, ::1] pairs = array
    with nogil:
        for query in range(count):
            for candidate in range(count):
                gap = sentence[query] - sentence[candidate]
                if gap < 0 or candidate == query:
                    pairs[query, candidate] = UNREACHABLE
                    continue
                side = 0 if candidate > query else 1 + min(gap, sentence_gaps)
                match = 0 if lemma[query] != lemma[candidate] else 1 + (compound[query] == compound[candidate])
                gap = min(max(query - candidate, candidate - query), farthest)
                pairs[query, candidate] = (side * distances + buckets[gap]) * 3 + match
    return array


def best_answers(
    const float[:, ::1] states, const uint8_t[:, ::1] pairs, const float[:, ::1] table, const float[:, ::1] weights,
    const float[:, ::1] bias, int dot, int specials, int first, int last, int lanes,
):
    shape = (last - first, weights.shape[0])
    arrays = np.empty(shape, np.int32), np.empty(shape, np.float32), np.empty(shape, np.float32)
    if first == last:
        return arrays
    cdef int32_t[:, ::1] best = arrays[0]
    cdef float[:, ::1] best_probability = arrays[1], any_probability = arrays[2]
    cdef float[::1] scratch = np.empty(scratch_size(states.shape[0], specials, weights.shape[1], dot), np.float32)
    cdef Scoring job = Scoring(
        states.shape[0], weights.shape[0], specials, weights.shape[1], dot, first, last,
        &states[0, 0], &pairs[0, 0], &table[0, 0], &weights[0, 0], &bias[0, 0],
        &scratch[0], &best[0, 0], &best_probability[0, 0], &any_probability[0, 0],
    )
    with nogil:
        score(&job, lanes)
    return arrays

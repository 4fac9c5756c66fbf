/* The scorer for vectors of LANES floats. See scorer.h. */
#define floats NAMED(floats, LANES)
#define load(from) (*(const floats *)(from))
#define fold NAMED(fold, LANES)
#define WIDE (2 * GROUP)               /* relations scored together */
#define TOGETHER (LANES == 16 ? 2 : 1) /* candidates scored together: AVX-512 has the registers for two */

typedef float floats __attribute__((vector_size(4 * LANES), aligned(4)));
typedef int32_t NAMED(ints, LANES) __attribute__((vector_size(4 * LANES)));

INLINE TARGET four fold(floats values) {
#if LANES == 16
    union { floats whole; floats8 half[2]; } split = {values};
    return fold8(split.half[0] + split.half[1]);
#elif LANES == 8
    union { floats whole; four half[2]; } split = {values};
    return split.half[0] + split.half[1];
#else
    return values;
#endif
}

static TARGET void NAMED(score, LANES)(const Scoring *job) {
    const int nodes = job->nodes, relations = job->relations, specials = job->specials;
    const int hidden = job->hidden, dot = job->dot, dots = relations * dot, row = hidden + WIDE * dot;
    const size_t width = 2 * hidden + 2 * dots + relations * specials;
    float *const others = (float *)(((uintptr_t)job->scratch + 63) & ~(uintptr_t)63);
    float *const own = others + (size_t)nodes * row, *const weights = own + row;
    four *const scores = (four *)(weights + WIDE * hidden);

    for (int group = 0; group < relations; group += WIDE) {
        /* Vectors are copied with the relations interleaved, so that the inner loops read straight through.
           A last group that is not full scores its last relation again. */
        int relation[WIDE];
        for (int r = 0; r < WIDE; r++) relation[r] = group + r < relations ? group + r : relations - 1;
#define INTERLEAVE(to, from, size)        \
    for (int k = 0; k < size; k += LANES) \
        for (int r = 0; r < WIDE; r++) *(floats *)(to + k * WIDE + r * LANES) = load(from + relation[r] * size + k)
        INTERLEAVE(weights, job->weights, hidden);
        for (int node = 0; node < nodes; node++) {
            memcpy(others + (size_t)node * row, job->states + node * width + hidden, 4 * hidden);
            INTERLEAVE(others + (size_t)node * row + hidden, job->states + node * width + 2 * hidden + dots, dot);
        }
        for (int query = job->first; query < job->last; query++) {
            const float *state = job->states + query * width;
            const uint8_t *pairs = job->pairs + (size_t)query * nodes;
            memcpy(own, state, 4 * hidden);
            INTERLEAVE(own + hidden, state + 2 * hidden, dot);
            for (int option = 0; option < specials; option++)
                for (int r = 0; r < WIDE; r++)
                    ((float *)scores)[option * WIDE + r] = state[2 * hidden + 2 * dots + relation[r] * specials + option];
            int reach = nodes;
            while (reach && pairs[reach - 1] == UNREACHABLE) reach--;

            for (int candidate = 0; candidate < reach; candidate += TOGETHER) {
                const float *other[TOGETHER], *shift[TOGETHER];
                int feature[TOGETHER];
                floats sums[TOGETHER][WIDE], unit[TOGETHER];
                for (int c = 0; c < TOGETHER; c++) {
                    const int node = candidate + c < reach ? candidate + c : candidate;
                    feature[c] = pairs[node];
                    other[c] = others + (size_t)node * row;
                    shift[c] = job->table + (feature[c] == UNREACHABLE ? 0 : feature[c] * hidden);
                    for (int r = 0; r < WIDE; r++) sums[c][r] = (floats){0};
                }
                for (int k = 0; k < hidden; k += LANES) {
                    for (int c = 0; c < TOGETHER; c++) {
                        unit[c] = load(own + k) + load(other[c] + k) + load(shift[c] + k);
                        unit[c] = (floats)((NAMED(ints, LANES))unit[c] & (unit[c] > 0));
                    }
                    for (int r = 0; r < WIDE; r++)
                        for (int c = 0; c < TOGETHER; c++) sums[c][r] += unit[c] * load(weights + k * WIDE + r * LANES);
                }
                for (int k = hidden; k < row; k += WIDE * LANES)
                    for (int r = 0; r < WIDE; r++)
                        for (int c = 0; c < TOGETHER; c++)
                            sums[c][r] += load(own + k + r * LANES) * load(other[c] + k + r * LANES);
#pragma GCC unroll 4
                for (int at = 0; at < 2 * TOGETHER; at++) {
                    const floats *part = sums[at / 2] + at % 2 * GROUP;
                    four found = totals(fold(part[0]), fold(part[1]), fold(part[2]), fold(part[3]));
                    const float *bias = job->bias + feature[at / 2] * relations;
                    const int *which = relation + at % 2 * GROUP;
                    scores[2 * (specials + candidate) + at] =
                        feature[at / 2] == UNREACHABLE
                            ? (four){-INFINITY, -INFINITY, -INFINITY, -INFINITY}
                            : found + (four){bias[which[0]], bias[which[1]], bias[which[2]], bias[which[3]]};
                }
            }
            for (int half = 0; half < 2; half++) choose(job, scores + half, specials + reach, query, group + half * GROUP);
        }
    }
}

#undef INTERLEAVE
#undef floats
#undef load
#undef fold
#undef WIDE
#undef TOGETHER
#undef LANES
#undef TARGET

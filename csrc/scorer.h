/* The fused antecedent scorer. scorer_lanes.h is compiled once per vector width, and the CPU picks at run time.
   The vectors are the compiler's own, so the narrowest version also builds for Arm. */
#include <math.h>
#include <stdint.h>
#include <string.h>

#define UNREACHABLE 255 /* the pair feature of a candidate that no relation may choose */
#define GROUP 4         /* relations whose scores make one small vector */

typedef float four __attribute__((vector_size(16), aligned(4)));
typedef int32_t four_ints __attribute__((vector_size(16)));

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (four_ints){__VA_ARGS__})
#endif
#define INLINE static inline __attribute__((always_inline))

typedef struct {
    int nodes, relations, specials, hidden, dot, first, last;
    const float *states;  /* nodes x (query hidden, candidate hidden, query dots, candidate dots, specials) */
    const uint8_t *pairs; /* nodes x nodes */
    const float *table;   /* features x hidden */
    const float *weights; /* relations x hidden */
    const float *bias;    /* features x relations */
    float *scratch;       /* of scratch_size floats */
    int32_t *best;        /* queries x relations */
    float *best_probability, *any_probability;
} Scoring;

/* Room for aligned copies of each candidate's vectors, of one query's and of the weights, and for one query's scores. */
static size_t scratch_size(int nodes, int specials, int hidden, int dot) {
    return 16 + (size_t)(nodes + 1) * (hidden + 2 * GROUP * dot) + 2 * GROUP * (hidden + specials + nodes + 2);
}

/* The four sums of four vectors' lanes. */
INLINE four totals(four a, four b, four c, four d) {
    four left = SHUFFLE(a, b, 0, 4, 1, 5) + SHUFFLE(a, b, 2, 6, 3, 7);
    four right = SHUFFLE(c, d, 0, 4, 1, 5) + SHUFFLE(c, d, 2, 6, 3, 7);
    return SHUFFLE(left, right, 0, 1, 4, 5) + SHUFFLE(left, right, 2, 3, 6, 7);
}

INLINE four_ints pick(four_ints condition, four_ints yes, four_ints no) { return (condition & yes) | (~condition & no); }

INLINE four larger(four a, four b) { return (four)pick(a > b, (four_ints)a, (four_ints)b); }

/* e^x for x <= 0, to a relative error of 3e-6: 2^whole by the exponent bits, times a Taylor series of the rest. */
INLINE four exponential(four x) {
    x = larger(x, (four){-80, -80, -80, -80});
    four_ints whole = __builtin_convertvector(x * 1.44269504f - 0.5f, four_ints);
    four r = x - __builtin_convertvector(whole, four) * 0.693147181f;
    four series = 1.0f + r * (1.0f + r * (0.5f + r * (1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120)))));
    return series * (four)((whole + 127) << 23);
}

/* Reduces a query's scores, every second vector, to its best options other than "none" (option 0) and their chances. */
INLINE void choose(const Scoring *job, const four *scores, int options, int query, int relation) {
    four best = options > 1 ? scores[2] : (four){-INFINITY, -INFINITY, -INFINITY, -INFINITY}, any = {0};
    four_ints where = {1, 1, 1, 1};
    for (int option = 2; option < options; option++) {
        where = pick(scores[2 * option] > best, (four_ints){option, option, option, option}, where);
        best = larger(scores[2 * option], best);
    }
    const four top = larger(scores[0], best);
    for (int option = 1; option < options; option++) any += exponential(scores[2 * option] - top);
    const four normaliser = any + exponential(scores[0] - top), chance = exponential(best - top) / normaliser;
    any /= normaliser;
    for (int r = 0; r < GROUP && relation + r < job->relations; r++) {
        const size_t out = (size_t)(query - job->first) * job->relations + relation + r;
        job->best[out] = where[r] - job->specials;
        job->best_probability[out] = chance[r];
        job->any_probability[out] = any[r];
    }
}

#define JOIN(name, lanes) name##lanes
#define NAMED(name, lanes) JOIN(name, lanes)

#define LANES 4
#define TARGET
#include "scorer_lanes.h"

#if defined(__x86_64__)
#define LANES 8
#define TARGET __attribute__((target("avx2,fma")))
#include "scorer_lanes.h"
#define LANES 16
#define TARGET __attribute__((target("avx512f,avx512dq,fma")))
#include "scorer_lanes.h"
#endif

static int widest_lanes(void) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512dq")) return 16;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return 8;
#endif
    return 4;
}

static void score(const Scoring *job, int lanes) {
#if defined(__x86_64__)
    if (lanes == 16) { score16(job); return; }
    if (lanes == 8) { score8(job); return; }
#endif
    score4(job);
}

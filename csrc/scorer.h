/* The fused antecedent scorer. scorer_lanes.h is compiled once per vector width, and the CPU picks at run time.
   The vectors are the compiler's own, so the narrowest version also builds for Arm. */
#include <math.h>
#include <stdint.h>
#include <string.h>

#define UNREACHABLE 255 /* the pair feature of a candidate that no relation may choose */
#define GROUP 8         /* relations scored together, one accumulator each */

typedef struct {
    int nodes, relations, specials, hidden, dot, first, last;
    const float *states;  /* nodes x (query hidden, candidate hidden, query dots, candidate dots, specials) */
    const uint8_t *pairs; /* nodes x nodes */
    const float *table;   /* features x hidden */
    const float *weights; /* relations x hidden */
    const float *bias;    /* features x relations */
    float *scratch;       /* GROUP x (specials + nodes + 16) */
    int32_t *best;        /* queries x relations */
    float *best_probability, *any_probability;
} Scoring;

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

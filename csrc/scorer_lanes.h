/* The scorer for vectors of LANES floats. See scorer.h. */
#define floats NAMED(floats, LANES)
#define ints NAMED(ints, LANES)
#define load NAMED(load, LANES)
#define larger NAMED(larger, LANES)
#define total NAMED(total, LANES)
#define exponential NAMED(exponential, LANES)
#define choose NAMED(choose, LANES)

typedef float floats __attribute__((vector_size(4 * LANES), aligned(4)));
typedef int32_t ints __attribute__((vector_size(4 * LANES), aligned(4)));

static inline TARGET floats load(const float *from) { return *(const floats *)from; }

static inline TARGET floats larger(floats a, floats b) {
    ints wins = a > b;
    return (floats)((wins & (ints)a) | (~wins & (ints)b));
}

static inline TARGET float total(floats values) {
    typedef float four __attribute__((vector_size(16)));
    union { floats whole; four part[LANES / 4]; } split = {values};
    four sum = split.part[0];
    for (int part = 1; part < LANES / 4; part++) sum += split.part[part];
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

/* e^x for x <= 0, to a relative error of 3e-6: 2^whole by the exponent bits, times a Taylor series of the rest. */
static inline TARGET floats exponential(floats x) {
    const floats zero = {0};
    x = larger(x, zero - 80.0f);
    ints whole = __builtin_convertvector(x * 1.44269504f - 0.5f, ints);
    floats r = x - __builtin_convertvector(whole, floats) * 0.693147181f;
    floats series = 1.0f + r * (1.0f + r * (0.5f + r * (1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120)))));
    return series * (floats)((whole + 127) << 23);
}

/* Reduces one query's scores to its best option other than "none" (option 0), and two probabilities. */
static inline TARGET void choose(const Scoring *job, float *scores, int count, int out) {
    int best = 1;
    for (int option = 2; option < count; option++)
        if (scores[option] > scores[best]) best = option;
    const float none = scores[0], top = none > scores[best] ? none : scores[best];
    scores[0] = -INFINITY;
    for (int lane = 0; lane < LANES; lane++) scores[count + lane] = -INFINITY;
    floats sums = {0};
    for (int option = 0; option < count; option += LANES) sums += exponential(load(scores + option) - top);
    const float any = total(sums), normaliser = any + expf(none - top);
    job->best[out] = best - job->specials;
    job->best_probability[out] = expf(scores[best] - top) / normaliser;
    job->any_probability[out] = any / normaliser;
}

static TARGET void NAMED(score, LANES)(const Scoring *job) {
    const int nodes = job->nodes, relations = job->relations, specials = job->specials;
    const int hidden = job->hidden, dot = job->dot, dots = relations * dot;
    const size_t width = 2 * hidden + 2 * dots + relations * specials, row = specials + nodes + 16;
    for (int query = job->first; query < job->last; query++) {
        const float *own = job->states + query * width;
        const uint8_t *pairs = job->pairs + (size_t)query * nodes;
        int reach = nodes;
        while (reach && pairs[reach - 1] == UNREACHABLE) reach--;
        for (int group = 0; group < relations; group += GROUP) {
            /* A last group that is not full scores its last relation again, which keeps the loops unrolled. */
            int relation[GROUP];
            const float *weights[GROUP];
            for (int r = 0; r < GROUP; r++) {
                relation[r] = group + r < relations ? group + r : relations - 1;
                weights[r] = job->weights + relation[r] * hidden;
                memcpy(job->scratch + r * row, own + 2 * hidden + 2 * dots + relation[r] * specials, 4 * specials);
            }
            for (int candidate = 0; candidate < reach; candidate++) {
                float *scores = job->scratch + specials + candidate;
                const int feature = pairs[candidate];
                if (feature == UNREACHABLE) {
                    for (int r = 0; r < GROUP; r++) scores[r * row] = -INFINITY;
                    continue;
                }
                const float *other = job->states + candidate * width + hidden, *shift = job->table + feature * hidden;
                floats sums[GROUP] = {{0}};
                for (int k = 0; k < hidden; k += LANES) {
                    floats unit = load(own + k) + load(other + k) + load(shift + k);
                    unit = (floats)((ints)unit & (unit > 0));
#pragma GCC unroll 8
                    for (int r = 0; r < GROUP; r++) sums[r] += unit * load(weights[r] + k);
                }
                const float *left = own + 2 * hidden, *right = other + hidden + dots;
                for (int k = 0; k < dot; k += LANES) {
#pragma GCC unroll 8
                    for (int r = 0; r < GROUP; r++)
                        sums[r] += load(left + relation[r] * dot + k) * load(right + relation[r] * dot + k);
                }
#pragma GCC unroll 8
                for (int r = 0; r < GROUP; r++)
                    scores[r * row] = total(sums[r]) + job->bias[feature * relations + relation[r]];
            }
            for (int r = 0; r < GROUP && group + r < relations; r++)
                choose(job, job->scratch + r * row, specials + reach, (query - job->first) * relations + group + r);
        }
    }
}

#undef floats
#undef ints
#undef load
#undef larger
#undef total
#undef exponential
#undef choose
#undef LANES
#undef TARGET

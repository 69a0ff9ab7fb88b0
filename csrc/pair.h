/* Two doubles that one instruction loads, multiplies or adds. Every 64-bit processor can, so there is no dispatch. */
#ifndef SR_PAIR_H
#define SR_PAIR_H

#include <string.h>

#if defined(__GNUC__) || defined(__clang__)
typedef double sr_pair __attribute__((vector_size(16)));

static inline sr_pair sr_pair_of(double first, double second) { return (sr_pair){first, second}; }
static inline double sr_pair_at(sr_pair pair, int lane) { return pair[lane]; }

static inline sr_pair sr_pair_add_multiple(sr_pair sums, double factor, const double *two) {
    sr_pair terms;
    memcpy(&terms, two, sizeof terms);
    return sums + factor * terms;
}
#else
typedef struct { double at[2]; } sr_pair;

static inline sr_pair sr_pair_of(double first, double second) { return (sr_pair){{first, second}}; }
static inline double sr_pair_at(sr_pair pair, int lane) { return pair.at[lane]; }

static inline sr_pair sr_pair_add_multiple(sr_pair sums, double factor, const double *two) {
    return sr_pair_of(sums.at[0] + factor * two[0], sums.at[1] + factor * two[1]);
}
#endif

#endif

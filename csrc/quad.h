/* Four floats that one instruction loads, multiplies or adds. Every 64-bit processor can, so there is no dispatch. */
#ifndef SR_QUAD_H
#define SR_QUAD_H

#include <string.h>

#if defined(__GNUC__) || defined(__clang__)
typedef float sr_quad __attribute__((vector_size(16)));

static inline sr_quad sr_quad_of(float x) { return (sr_quad){x, x, x, x}; }
static inline sr_quad sr_quad_add(sr_quad a, sr_quad b) { return a + b; }
static inline sr_quad sr_quad_multiply(sr_quad a, sr_quad b) { return a * b; }
#else
typedef struct { float at[4]; } sr_quad;

static inline sr_quad sr_quad_of(float x) { return (sr_quad){{x, x, x, x}}; }
static inline sr_quad sr_quad_add(sr_quad a, sr_quad b) {
    for (int lane = 0; lane < 4; lane++) a.at[lane] += b.at[lane];
    return a;
}
static inline sr_quad sr_quad_multiply(sr_quad a, sr_quad b) {
    for (int lane = 0; lane < 4; lane++) a.at[lane] *= b.at[lane];
    return a;
}
#endif

static inline sr_quad sr_quad_load(const float *four) {
    sr_quad loaded;
    memcpy(&loaded, four, sizeof loaded);
    return loaded;
}
static inline void sr_quad_store(float *four, sr_quad a) { memcpy(four, &a, sizeof a); }

#endif

#include "vector/singles.h"

#include "vector/lanes.h"
#include "vector/float_lanes.h"

#define HALF_GROUP (SR_GROUP / 2)
#define RUN (64 * FLOATS) /* a lane adds up no more than 64 terms in single precision */

#define LONGEST_FUSED 1400 /* two groups of longer rows overflow the first cache */

/* Two rows that are wanted soon may be fetched on the way. */
INLINE void dot_and_add_as(sr_row_groups *groups, int dots, int adds, const uintptr_t *wanted) {
    const sr_row_groups g = *groups;
    const float *x = (const float *)g.x;
    float *y = (float *)g.y;
    fvec sums[HALF_GROUP], weights[HALF_GROUP];
    for (int r = 0; r < HALF_GROUP; r++) groups->dots[r] = 0, weights[r] = f_set(adds ? (float)g.weights[r] : 0);
    for (ptrdiff_t first = 0; first < g.n; first += RUN) {
        for (int r = 0; r < HALF_GROUP; r++) sums[r] = f_set(0);
        ALONG_PART(first, at_most(first + RUN, g.n), FLOATS,
            for (int r = 0; r < 2 && wanted; r++) sr_prefetch_far((const void *)(wanted[r] + 4 * j));
            if (dots) {
                fvec factors = f_load_part(x + j, width, 0);
                for (int r = 0; r < HALF_GROUP; r++) {
                    if (!wanted) sr_prefetch((const void *)((uintptr_t)g.dotted[r] + 4 * j + 1536));
                    sums[r] = f_fma(f_load_part((const float *)g.dotted[r] + j, width, 0), factors, sums[r]);
                }
            }
            if (adds) {
                fvec total = f_load_part(y + j, width, 0);
                for (int r = 0; r < HALF_GROUP; r++)
                    total = f_fma(f_load_part((const float *)g.added[r] + j, width, 0), weights[r], total);
                f_store_part(y + j, width, total);
            }
        );
        for (int r = 0; r < HALF_GROUP && dots; r++) groups->dots[r] += f_sum(sums[r]);
    }
}

/* Add the last group while it is still in the first cache, and only then read the next. Meanwhile each loop fetches half
 * of a group: the rest of this one, and then the start of the one that lies as far ahead as the last is behind. */
static void add_then_dot(sr_row_groups *groups) {
    uintptr_t rest[2], next[2];
    for (int r = 0; r < 2; r++) {
        rest[r] = (uintptr_t)groups->dotted[2 + r];
        next[r] = 2 * (uintptr_t)groups->dotted[r] - (uintptr_t)groups->added[r];
    }
    dot_and_add_as(groups, 0, 1, rest);
    dot_and_add_as(groups, 1, 0, next);
}

static void dot_and_add(sr_row_groups *groups) {
    if (groups->x && groups->y && groups->n > LONGEST_FUSED) add_then_dot(groups);
    else if (groups->x && groups->y) dot_and_add_as(groups, 1, 1, NULL);
    else if (groups->x) dot_and_add_as(groups, 1, 0, NULL);
    else if (groups->y) dot_and_add_as(groups, 0, 1, NULL);
}

/* A minimum or a maximum passes a NaN on only once, so NaN is looked for in a sum. Clamping keeps inf - inf out of it. */
static void extremes(const float *x, ptrdiff_t n, double out[2]) {
    fvec least = f_set(INFINITY), greatest = f_set(-INFINITY), total = f_set(0);
    ALONG_PART(0, n, FLOATS,
        fvec entries = f_load_part(x + j, width, x[0]);
        least = f_min(entries, least);
        greatest = f_max(entries, greatest);
        total = f_add(total, f_max(f_set(0), entries));
    );
    float low[FLOATS], high[FLOATS], sum = f_sum(total);
    f_store(low, least), f_store(high, greatest);
    out[0] = INFINITY, out[1] = -INFINITY;
    for (int l = 0; l < FLOATS; l++) out[0] = fmin(out[0], low[l]), out[1] = fmax(out[1], high[l]);
    if (sum != sum) out[0] = out[1] = NAN;
}

static void drain(float *x, ptrdiff_t n, double *out) {
    for (ptrdiff_t j = 0; j < n; j++) out[j] += x[j], x[j] = 0;
}

static void narrow(const double *x, double scale, double shift, const double *shifts, ptrdiff_t n, float *out) {
    for (ptrdiff_t j = 0; j < n && shifts; j += 8) sr_prefetch((const void *)((uintptr_t)x + 8 * (j + n)));
    if (shifts)
        for (ptrdiff_t j = 0; j < n; j++) out[j] = (float)(scale * x[j] + (shift + shifts[j]));
    else
        ALONG_PART(0, n, FLOATS,
            float rounded[FLOATS] = {0};
            sr_prefetch((const void *)((uintptr_t)x + 8 * j + 2048));
            sr_prefetch((const void *)((uintptr_t)x + 8 * j + 2048 + 64));
            for (int l = 0; l < width; l++) rounded[l] = (float)x[j + l];
            f_store_part(out + j, width, f_if_less(f_set(SR_FLUSHED), f_load(rounded), f_load(rounded)));
        );
}

#define CHAINS 4 /* vectors whose polynomials are evaluated side by side, since each term waits for the last */

/* exp(x) = 2^k 2^r with |r| <= 1/2, where the minimax polynomial of degree 5 is right to 1e-7. */
INLINE void f_exp(fvec *x, int count) {
    static const float coefficients[] = {0.00967151302f, 0.0555073377f, 0.240222421f, 0.693146978f, 1};
    const fvec lowest = f_set(-69.1f), log2_e = f_set(1.44269504f);
    fvec k[CHAINS], r[CHAINS], power[CHAINS];
    for (int c = 0; c < count; c++) {
#if SR_LEVEL == SR_AVX512
        k[c] = _mm512_roundscale_ps(f_mul(x[c], log2_e), _MM_FROUND_TO_NEAREST_INT);
        r[c] = _mm512_fmsub_ps(x[c], log2_e, k[c]);
#else
        const fvec rounder = f_set(0x1.8p23f + 127); /* leaves the exponent's bits at the bottom */
        fvec within = f_min(f_max(x[c], lowest), f_set(88.5f)); /* at the top, the result overflows */
        k[c] = f_fma(within, log2_e, rounder);
        r[c] = f_fma(within, log2_e, f_sub(rounder, k[c]));
#endif
        power[c] = f_set(0.00132647168f);
    }
    for (int term = 0; term < 5; term++)
        for (int c = 0; c < count; c++) power[c] = f_fma(power[c], r[c], f_set(coefficients[term]));
    for (int c = 0; c < count; c++)
#if SR_LEVEL == SR_AVX512
        x[c] = f_if_less(lowest, x[c], _mm512_scalef_ps(power[c], k[c]));
#else
        x[c] = f_if_less(lowest, x[c], f_mul(power[c], f_bits_up(k[c])));
#endif
}

/* For count vectors from j on, each of which has width elements. */
INLINE void exp_vectors(const float *x, float scale, float shift, const float *shifts, int is_weighted, ptrdiff_t j,
                        int count, ptrdiff_t width, float *out) {
    fvec entries[CHAINS], powers[CHAINS];
    for (int c = 0; c < count; c++) {
        ptrdiff_t at = j + c * FLOATS;
        sr_prefetch((const void *)((uintptr_t)x + 4 * at + 2048));
        fvec offsets = shifts ? f_add(f_load_part(shifts + at, width, 0), f_set(shift)) : f_set(shift);
        entries[c] = f_load_part(x + at, width, 0);
        powers[c] = f_fma(entries[c], f_set(scale), offsets);
    }
    f_exp(powers, count);
    for (int c = 0; c < count; c++) {
        if (is_weighted) powers[c] = f_if_less(f_set(0), powers[c], f_mul(powers[c], entries[c]));
        f_store_part(out + j + c * FLOATS, width, powers[c]);
    }
}

INLINE void exp_row_as(const float *x, float scale, float shift, const float *shifts, int is_weighted, ptrdiff_t n,
                       float *out) {
    ptrdiff_t done = 0;
    for (; done + CHAINS * FLOATS <= n; done += CHAINS * FLOATS)
        exp_vectors(x, scale, shift, shifts, is_weighted, done, CHAINS, FLOATS, out);
    ALONG_PART(done, n, FLOATS, exp_vectors(x, scale, shift, shifts, is_weighted, j, 1, width, out););
}

static void exp_row(const float *x, float scale, float shift, const float *shifts, int is_weighted, ptrdiff_t n,
                    float *out) {
    if (shifts && !is_weighted) exp_row_as(x, scale, shift, shifts, 0, n, out);
    else if (shifts) exp_row_as(x, scale, shift, shifts, 1, n, out);
    else exp_row_as(x, scale, shift, NULL, is_weighted, n, out);
}

INLINE void widen_as(const void *x, int is_float32, double scale, double shift, const double *shifts, ptrdiff_t n,
                     double *out) {
    ALONG_PART(0, n, LANES,
        vec offsets = v_add(load_row(shifts, 0, j, width, 0), v_set(shift));
        vec sums = v_fma(load_row(x, is_float32, j, width, 0), v_set(scale), offsets);
        if (width == LANES) v_store(out + j, sums);
        else v_store_part(out + j, width, sums);
    );
}

static void widen(const void *x, int is_float32, double scale, double shift, const double *shifts, ptrdiff_t n,
                  double *out) {
    if (is_float32) widen_as(x, 1, scale, shift, shifts, n, out);
    else widen_as(x, 0, scale, shift, shifts, n, out);
}

#define TILE (SR_LEVEL == SR_AVX512 ? 4 : 2) /* vectors of sums for each of the four points, to fill the registers */

/* The rest is written once for a number type, its vector type, the lanes in that, and the prefix of its operations. */
#define IN_PRECISION(real, vector, lanes, v) \
    static void distances_##real(const real *const *points, const real *panels, ptrdiff_t n_panels, \
                                 ptrdiff_t dimensions, int takes_root, real *const *out) { \
        for (ptrdiff_t j = 0; j < n_panels * SR_PANEL; j += TILE * lanes) { \
            const real *others = panels + j / SR_PANEL * SR_PANEL * dimensions + j % SR_PANEL; \
            vector sums[4][TILE]; \
            for (int r = 0; r < 4; r++) \
                for (int t = 0; t < TILE; t++) sums[r][t] = v##_set(0); \
            for (ptrdiff_t k = 0; k < dimensions; k++) \
                for (int r = 0; r < 4; r++) \
                    for (int t = 0; t < TILE; t++) { \
                        vector gap = v##_sub(v##_load(others + k * SR_PANEL + t * lanes), v##_set(points[r][k])); \
                        sums[r][t] = v##_fma(gap, gap, sums[r][t]); \
                    } \
            for (int r = 0; r < 4; r++) \
                for (int t = 0; t < TILE; t++) v##_store(out[r] + j + t * lanes, sums[r][t]); \
        } \
        for (int r = 0; r < 4 && takes_root; r++) \
            for (ptrdiff_t j = 0; j < n_panels * SR_PANEL; j += lanes) \
                v##_store(out[r] + j, v##_sqrt(v##_load(out[r] + j))); \
    } \
\
    static void bundled_step_##real(const real *A, ptrdiff_t m, ptrdiff_t n, const double *a, const double *b, \
                                    const real *x, real *u, real *y, real *errors) { \
        const ptrdiff_t size = SR_BUNDLE / sizeof(real); \
        memset(y, 0, n * SR_BUNDLE); \
        for (ptrdiff_t i = 0; i < m; i += 4) \
            for (ptrdiff_t lane = 0; lane < size; lane += lanes) { \
                const real *rows[4]; \
                vector sums[4]; \
                for (int r = 0; r < 4; r++) rows[r] = A + at_most(i + r, m - 1) * n * size, sums[r] = v##_set(0); \
                for (ptrdiff_t j = lane; j < n * size; j += size) \
                    for (int r = 0; r < 4; r++) sums[r] = v##_fma(v##_load(rows[r] + j), v##_load(x + j), sums[r]); \
                for (int r = 0; r < 4; r++) { \
                    sums[r] = i + r < m ? v##_div(v##_set((real)a[i + r]), sums[r]) : v##_set(0); \
                    if (i + r < m) v##_store(u + (i + r) * size + lane, sums[r]); \
                } \
                for (ptrdiff_t j = lane; j < n * size; j += size) { \
                    vector total = v##_load(y + j); \
                    for (int r = 0; r < 4; r++) total = v##_fma(v##_load(rows[r] + j), sums[r], total); \
                    v##_store(y + j, total); \
                } \
            } \
        for (ptrdiff_t lane = 0; lane < size; lane += lanes) { \
            vector worst = v##_set(0), nothing = v##_set(0); /* which becomes NaN if any error is not finite */ \
            for (ptrdiff_t j = 0; j < n; j++) { \
                vector sums = v##_load(y + j * size + lane); \
                vector error = v##_fma(v##_mul(sums, v##_load(x + j * size + lane)), v##_set((real)(1 / b[j])), v##_set(-1)); \
                worst = v##_max(v##_max(error, v##_sub(v##_set(0), error)), worst); \
                nothing = v##_fma(error, v##_set(0), nothing); \
                v##_store(y + j * size + lane, v##_div(v##_set((real)b[j]), sums)); \
            } \
            v##_store(errors + lane, v##_add(worst, nothing)); \
        } \
    }

IN_PRECISION(float, fvec, FLOATS, f)
IN_PRECISION(double, vec, LANES, v)

static void distances(int is_float32, const void *const points[4], const void *panels, ptrdiff_t n_panels,
                      ptrdiff_t dimensions, int takes_root, void *const out[4]) {
    if (is_float32) {
        const float *from[4] = {points[0], points[1], points[2], points[3]};
        float *to[4] = {out[0], out[1], out[2], out[3]};
        distances_float(from, panels, n_panels, dimensions, takes_root, to);
    } else {
        const double *from[4] = {points[0], points[1], points[2], points[3]};
        double *to[4] = {out[0], out[1], out[2], out[3]};
        distances_double(from, panels, n_panels, dimensions, takes_root, to);
    }
}

static void bundled_step(int is_float32, const void *A, ptrdiff_t m, ptrdiff_t n, const double *a, const double *b,
                         const void *x, void *u, void *y, void *errors) {
    if (is_float32) bundled_step_float(A, m, n, a, b, x, u, y, errors);
    else bundled_step_double(A, m, n, a, b, x, u, y, errors);
}

const sr_singles SR_TABLE(sr_singles) = {dot_and_add, extremes, drain, narrow, exp_row, widen, distances, bundled_step};

SR_END_TARGET

/* Arithmetic on rows in single precision, and the few primitives that come in both. */
#ifndef SR_SINGLES_H
#define SR_SINGLES_H

#include "vector/rows.h"

#define SR_FLUSHED 1e-30f /* a smaller result of narrow or exp is 0, since subnormal numbers are slow to multiply */
#define SR_PANEL 64       /* points whose coordinates are stored together, one dimension after another */
#define SR_BUNDLE 64      /* bytes that hold one entry of each of several matrices */

typedef struct {
    /* As in sr_rows, for half a group of float rows, where x and y point to floats. It leaves smallest alone. */
    void (*dot_and_add)(sr_row_groups *groups);
    /* out = {least, greatest}; both are NaN if any element is. */
    void (*extremes)(const float *x, ptrdiff_t n, double out[2]);
    /* out += x, and x = 0. */
    void (*drain)(float *x, ptrdiff_t n, double *out);
    /* out = scale * x + (shift + shifts) if shifts is given, and otherwise x, flushed. */
    void (*narrow)(const double *x, double scale, double shift, const double *shifts, ptrdiff_t n, float *out);
    /* out = exp(scale * x + (shift + shifts)) to about 1e-6, times x if is_weighted. shifts may be NULL, and out may be x. */
    void (*exp)(const float *x, float scale, float shift, const float *shifts, int is_weighted, ptrdiff_t n, float *out);
    /* out = scale * x + (shift + shifts) in double precision, for x in either. */
    void (*widen)(const void *x, int is_float32, double scale, double shift, const double *shifts, ptrdiff_t n,
                  double *out);
    /* The squared distances, or their roots, from each of four points to all those in some panels. */
    void (*distances)(int is_float32, const void *const points[4], const void *panels, ptrdiff_t n_panels,
                      ptrdiff_t dimensions, int takes_root, void *const out[4]);
    /* u = a / (A x) and y = b / (A' u), for a bundle of m by n matrices; errors is the greatest |x / y - 1|, or NaN.
     * Each entry of A, x, u and y is a bundle, and so is errors. */
    void (*bundled_step)(int is_float32, const void *A, ptrdiff_t m, ptrdiff_t n, const double *a, const double *b,
                         const void *x, void *u, void *y, void *errors);
} sr_singles;

SR_DECLARE_TABLES(sr_singles)

#endif

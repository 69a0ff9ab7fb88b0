/* Arithmetic on rows of numbers. */
#ifndef SR_ROWS_H
#define SR_ROWS_H

#include "target.h"

#define SR_GROUP 8

/* One trip along the columns of a dense matrix, for two groups of rows at once. Either half is
 * skipped if its vector (x or y) is NULL. Reading new rows from memory while the previous ones are
 * still in cache is what lets a Sinkhorn step cost a single pass. */
typedef struct {
    ptrdiff_t n;
    int is_float32;
    int count;                    /* rows in each group: SR_GROUP, or half that and prefetched, as for both at once */
    const void *dotted[SR_GROUP]; /* dots[r] = dotted[r] . x */
    const double *x;
    double dots[SR_GROUP];
    double smallest;              /* lowered to the least entry of the dotted rows */
    int checks;                   /* if 0, smallest may be left alone */
    const void *added[SR_GROUP];  /* y += sum of weights[r] * added[r] */
    double weights[SR_GROUP];
    double *y;
} sr_row_groups;

#define SR_BAND 4

/* A few rows of a dense matrix, which are read once for several vectors. */
typedef struct {
    ptrdiff_t n;
    int is_float32;
    const void *rows[SR_BAND];
    ptrdiff_t ahead; /* bytes from each row to the one that will take its place, which is prefetched */
    int count;       /* of the vectors: 1, 2 or 4 */
    double *vectors;
    ptrdiff_t stride; /* from one vector to the next */
    double numbers[4][SR_BAND];
} sr_band;

typedef struct {
    void (*dot_and_add)(sr_row_groups *groups);
    /* numbers[v][r] = rows[r] . vector v */
    void (*dot_band)(sr_band *band);
    /* vector v += sum of numbers[v][r] * rows[r] */
    void (*add_band)(sr_band *band);
    double (*dot)(const double *x, const double *y, ptrdiff_t n);
    /* y += a * x */
    void (*add_multiple)(double *y, double a, const double *x, ptrdiff_t n);
    /* out = {least, greatest}; both are NaN if any element is. */
    void (*extremes)(const double *x, ptrdiff_t n, double out[2]);
    /* The same for the ratios x / y. */
    void (*ratio_extremes)(const double *x, const double *y, ptrdiff_t n, double out[2]);
    /* The same for the differences x - y. */
    void (*difference_extremes)(const double *x, const double *y, ptrdiff_t n, double out[2]);
    /* out = x / y, and out may be either. */
    void (*divide)(const double *x, const double *y, ptrdiff_t n, double *out);
    /* out may be x. */
    void (*sqrt)(const double *x, ptrdiff_t n, double *out);
    /* Within 2 ulp. exp takes anything but NaN; log takes positive normal numbers. out may be x. */
    void (*exp)(const double *x, ptrdiff_t n, double *out);
    void (*log)(const double *x, ptrdiff_t n, double *out);
    /* c (m by n) += a (m by k) times b (k by n), each with its own distance between rows. */
    void (*add_product)(double *c, ptrdiff_t c_stride, const double *a, ptrdiff_t a_stride, const double *b,
                        ptrdiff_t b_stride, ptrdiff_t m, ptrdiff_t n, ptrdiff_t k);
} sr_rows;

SR_DECLARE_TABLES(sr_rows)

#endif

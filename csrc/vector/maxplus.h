/* Max-plus arithmetic on rows. Elements are finite or -inf. */
#ifndef SR_MAXPLUS_H
#define SR_MAXPLUS_H

#include "target.h"

#define SR_CLASSES 8

typedef struct {
    /* The greatest row[j] + x[j]. */
    double (*best_sum)(const double *row, const double *x, ptrdiff_t n);
    /* The same among the j with each remainder modulo SR_CLASSES, and the first j to attain it (-1 for -inf). */
    void (*best_sums_by_class)(const double *row, const double *x, ptrdiff_t n, double sums[SR_CLASSES],
                               int32_t columns[SR_CLASSES]);
    /* Wherever row[j] + x[j] + shift exceeds best[j], it replaces best[j], and tag replaces tags[j]. */
    void (*keep_best_sums)(const double *row, const double *x, double shift, double tag, ptrdiff_t n, double *best,
                           double *tags);
    /* The least element that is not -inf, or +inf if there is none. */
    double (*least_finite)(const double *row, ptrdiff_t n);
} sr_maxplus;

SR_DECLARE_TABLES(sr_maxplus)

#endif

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
} sr_maxplus;

SR_DECLARE_TABLES(sr_maxplus)

#endif

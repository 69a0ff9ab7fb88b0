/* Passes along the rows of a dense matrix of costs. Every target gives the same results, bit for bit. */
#ifndef SR_COSTS_H
#define SR_COSTS_H

#include "target.h"

/* Arrays with an element for each column are padded to a multiple of this; a set of columns is one bit for each. */
#define SR_COLUMN_PADDING 64
#define SR_COLUMN_CLASSES 32

/* The reduced cost of column j is (factor * entries[j] - base) - duals[j]. factor is a power of 2, with a sign. */
typedef struct {
    const double *entries, *duals;
    ptrdiff_t n;
    double factor, base;
} sr_cost_row;

typedef struct {
    /* Sets least[i] to the least cost in each of n_rows rows (0 if none is finite) and, unless column_least is NULL,
     * lowers it to each cost less its row's least. Returns the largest magnitude below ceiling, or NaN if a cost is
     * NaN or -inf. */
    double (*find_minima)(const double *entries, ptrdiff_t stride, ptrdiff_t n_rows, ptrdiff_t n, double factor,
                     double ceiling, double *least, double *column_least);
    /* A column in the set whose reduced cost is 0, looking first near column start; -1 if there is none. */
    ptrdiff_t (*find_tight)(const sr_cost_row *row, const uint64_t *set, ptrdiff_t start);
    /* The first column of least reduced cost, and the margin by which it beats the next: 0 for a tie. */
    ptrdiff_t (*cheapest)(const sr_cost_row *row, double *margin);
    /* One step of Dijkstra's search. Closes a column by making its distance NaN; lowers the other distances to
     * reduced cost + offset, but not below reached, noting label in labels. Returns the nearest open column, one
     * in the preferred set if there is a tie, or -1 if none is at a finite distance. */
    ptrdiff_t (*relax)(const sr_cost_row *row, double offset, double reached, ptrdiff_t closed, double label,
                       double *distances, double *labels, const uint64_t *preferred);
    /* The rank-th smallest, from 1, of the least reduced costs in each class of columns modulo SR_COLUMN_CLASSES.
     * At least rank columns cost this or less, and seldom many more. */
    double (*threshold)(const sr_cost_row *row, int rank);
    /* Lists the columns from begin to end with a reduced cost below limit, stopping at capacity; returns how many. */
    ptrdiff_t (*collect)(const sr_cost_row *row, ptrdiff_t begin, ptrdiff_t end, double limit, int32_t *columns,
                         ptrdiff_t capacity);
    /* Lists the columns whose factor * entry is NaN or at most the finite limit; returns how many. */
    ptrdiff_t (*gate)(const sr_cost_row *row, double limit, int32_t *columns);
} sr_costs;

SR_DECLARE_TABLES(sr_costs)

#endif

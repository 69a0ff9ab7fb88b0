#include "vector/maxplus.h"

#include "vector/lanes.h"

/* The sums from element j on, with -inf in the lanes beyond the end of the row. */
INLINE vec last_sums(const double *row, const double *x, ptrdiff_t j, ptrdiff_t n) {
    ptrdiff_t width = at_most(n - j, LANES);
    return v_add(v_load_part(row + j, width, v_set(-INFINITY)), v_load_part(x + j, width, v_set(0)));
}

static double best_sum(const double *row, const double *x, ptrdiff_t n) {
    vec best[4] = {v_set(-INFINITY), v_set(-INFINITY), v_set(-INFINITY), v_set(-INFINITY)};
    ptrdiff_t j = 0;
    for (; j + 4 * LANES <= n; j += 4 * LANES)
        for (int v = 0; v < 4; v++)
            best[v] = v_max(v_add(v_load(row + j + v * LANES), v_load(x + j + v * LANES)), best[v]);
    for (; j < n; j += LANES) best[0] = v_max(last_sums(row, x, j, n), best[0]);
    return v_highest(v_max(v_max(best[0], best[1]), v_max(best[2], best[3])));
}

#define VECTORS (SR_CLASSES / LANES)

INLINE void keep_better(vec sums, vec tag, vec *best, vec *best_tag) {
    *best_tag = v_select(v_less(*best, sums), tag, *best_tag);
    *best = v_max(sums, *best);
}

static void best_sums_by_class(const double *row, const double *x, ptrdiff_t n, double sums[SR_CLASSES],
                               int32_t columns[SR_CLASSES]) {
    vec best[VECTORS], best_block[VECTORS], block = v_set(0);
    double blocks[SR_CLASSES];
    ptrdiff_t j = 0;
    for (int v = 0; v < VECTORS; v++) best[v] = v_set(-INFINITY), best_block[v] = v_set(-1);
    for (; j + SR_CLASSES <= n; j += SR_CLASSES, block = v_add(block, v_set(SR_CLASSES)))
        for (int v = 0; v < VECTORS; v++)
            keep_better(v_add(v_load(row + j + v * LANES), v_load(x + j + v * LANES)), block, &best[v], &best_block[v]);
    for (int v = 0; v < VECTORS; v++) {
        if (j + v * LANES < n) keep_better(last_sums(row, x, j + v * LANES, n), block, &best[v], &best_block[v]);
        v_store(sums + v * LANES, best[v]);
        v_store(blocks + v * LANES, best_block[v]);
    }
    for (int c = 0; c < SR_CLASSES; c++) columns[c] = blocks[c] < 0 ? -1 : (int32_t)blocks[c] + c;
}

static void keep_best_sums(const double *row, const double *x, double shift, double tag, ptrdiff_t n, double *best,
                           double *tags) {
    ptrdiff_t j = 0;
    for (; j + LANES <= n; j += LANES) {
        vec kept = v_load(best + j), kept_tags = v_load(tags + j);
        keep_better(v_add(v_add(v_load(row + j), v_load(x + j)), v_set(shift)), v_set(tag), &kept, &kept_tags);
        v_store(best + j, kept);
        v_store(tags + j, kept_tags);
    }
    for (; j < n; j++)
        if (row[j] + x[j] + shift > best[j]) best[j] = row[j] + x[j] + shift, tags[j] = tag;
}

static double least_finite(const double *row, ptrdiff_t n) {
    vec least = v_set(INFINITY);
    for (ptrdiff_t j = 0; j < n; j += LANES) {
        vec entries = j + LANES <= n ? v_load(row + j) : v_load_part(row + j, n - j, v_set(INFINITY));
        least = v_min(v_select(v_less(v_set(-INFINITY), entries), entries, v_set(INFINITY)), least);
    }
    return v_lowest(least);
}

const sr_maxplus SR_TABLE(sr_maxplus) = {best_sum, best_sums_by_class, keep_best_sums, least_finite};

SR_END_TARGET

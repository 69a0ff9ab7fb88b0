#include "vector/costs.h"

#include "vector/lanes.h"

#define WORD 64
#define CLASS_VECTORS (SR_COLUMN_CLASSES / LANES)

/* Runs the statements for each vector from column begin to column end, with j and width set. */
#define BETWEEN(begin, end, ...) \
    do { \
        ptrdiff_t j = (begin); \
        for (; j + LANES <= (end); j += LANES) { const ptrdiff_t width = LANES; __VA_ARGS__ } \
        if (j < (end)) { const ptrdiff_t width = (end) - j; __VA_ARGS__ } \
    } while (0)

static const double lane_numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};

/* Lanes beyond the end of a row cost infinity, as forbidden entries do. */
INLINE vec load_costs(const double *entries, ptrdiff_t width, double factor) {
    return v_mul(width == LANES ? v_load(entries) : v_load_part(entries, width, v_set(factor * INFINITY)), v_set(factor));
}

INLINE vec reduced(const sr_cost_row *row, ptrdiff_t j, ptrdiff_t width) {
    vec costs = v_sub(load_costs(row->entries + j, width, row->factor), v_set(row->base));
    return v_sub(costs, width == LANES ? v_load(row->duals + j) : v_load_part(row->duals + j, width, v_set(0)));
}

static double find_minima(const double *entries, ptrdiff_t stride, ptrdiff_t n_rows, ptrdiff_t n, double factor,
                     double ceiling, double *least, double *column_least) {
    vec largest = v_set(0);
    unsigned are_valid = (1u << LANES) - 1;
    for (ptrdiff_t i = 0; i < n_rows; i++, entries += stride) {
        vec lowest = v_set(INFINITY), row_largest = v_set(0);
        BETWEEN(0, n,
            vec costs = load_costs(entries + j, width, factor), sizes = v_max(costs, v_sub(v_set(0), costs));
            are_valid &= m_bits(v_less(v_set(-INFINITY), costs));
            lowest = v_min(costs, lowest);
            row_largest = v_select(v_less(sizes, v_set(ceiling)), v_max(sizes, row_largest), row_largest);
        );
        largest = v_max(row_largest, largest);
        double base = v_lowest(lowest);
        least[i] = base = base < INFINITY ? base : 0;
        if (column_least)
            BETWEEN(0, n,
                vec excess = v_sub(load_costs(entries + j, width, factor), v_set(base));
                v_store(column_least + j, v_min(excess, v_load(column_least + j)));
            );
    }
    return are_valid == (1u << LANES) - 1 ? v_highest(largest) : NAN;
}

static ptrdiff_t find_tight(const sr_cost_row *given, const uint64_t *set, ptrdiff_t start) {
    const sr_cost_row row = *given;
    ptrdiff_t first = start / WORD * WORD;
    for (ptrdiff_t seen = 0; seen < row.n; seen += WORD, first = first + WORD < row.n ? first + WORD : 0) {
        uint64_t tight = 0;
        if (!set[first / WORD]) continue;
        BETWEEN(first, at_most(first + WORD, row.n),
            tight |= (uint64_t)m_bits(v_equal(reduced(&row, j, width), v_set(0))) << (j - first);
        );
        if (tight &= set[first / WORD]) return first + sr_lowest_bit(tight);
    }
    return -1;
}

static ptrdiff_t cheapest(const sr_cost_row *given, double *margin) {
    const sr_cost_row row = *given;
    vec best = v_set(INFINITY), second = best, columns = v_load(lane_numbers), best_at = columns;
    BETWEEN(0, row.n,
        vec costs = reduced(&row, j, width);
        best_at = v_select(v_less(costs, best), columns, best_at);
        second = v_min(v_max(costs, best), second);
        best = v_min(costs, best);
        columns = v_add(columns, v_set(LANES));
    );
    double least = v_lowest(best);
    mask is_least = v_equal(best, v_set(least));
    unsigned lanes = m_bits(is_least);
    if (lanes & (lanes - 1)) { /* the first column wins a tie, whichever lane it is in */
        *margin = 0;
        return (ptrdiff_t)v_lowest(v_select(is_least, best_at, v_set(INFINITY)));
    }
    double positions[LANES];
    v_store(positions, best_at);
    *margin = v_lowest(v_select(is_least, second, best)) - least;
    return (ptrdiff_t)positions[sr_lowest_bit(lanes | 1u << (LANES - 1))];
}

static ptrdiff_t relax(const sr_cost_row *given, double offset, double reached, ptrdiff_t closed, double label,
                       double *distances, double *labels, const uint64_t *preferred) {
    const sr_cost_row row = *given;
    vec nearest = v_set(INFINITY), other = nearest, to_closed = v_sub(v_set((double)closed), v_load(lane_numbers));
    /* The column is closed in passing, because reading a vector back over a narrower write stalls. */
    BETWEEN(0, row.n,
        vec old = v_select(v_equal(to_closed, v_set(0)), v_set(NAN), v_load(distances + j));
        vec offered = v_max(v_set(reached), v_add(reduced(&row, j, width), v_set(offset)));
        vec lowered = v_min(offered, old), lowest = v_min(lowered, other);
        v_store(labels + j, v_select(v_less(offered, old), v_set(label), v_load(labels + j)));
        v_store(distances + j, lowered);
        other = nearest, nearest = lowest; /* two chains of minima, taken in turn */
        to_closed = v_sub(to_closed, v_set(LANES));
    );
    double distance = v_lowest(v_min(nearest, other));
    ptrdiff_t found = -1;
    if (distance == INFINITY) return -1;
    for (ptrdiff_t first = 0; first < row.n; first += WORD) {
        uint64_t tied = 0;
        for (int j = 0; j < at_most(row.n - first, WORD); j += LANES)
            tied |= (uint64_t)m_bits(v_equal(v_load(distances + first + j), v_set(distance))) << j;
        if (tied & preferred[first / WORD]) return first + sr_lowest_bit(tied & preferred[first / WORD]);
        if (tied && found < 0) found = first + sr_lowest_bit(tied);
    }
    return found;
}

static double threshold(const sr_cost_row *given, int rank) {
    const sr_cost_row row = *given;
    vec least[CLASS_VECTORS], n_below[CLASS_VECTORS], answer = v_set(-INFINITY);
    double minima[SR_COLUMN_CLASSES];
    ptrdiff_t j = 0;
    for (int c = 0; c < CLASS_VECTORS; c++) least[c] = v_set(INFINITY), n_below[c] = v_set(0);
    for (; j + SR_COLUMN_CLASSES <= row.n; j += SR_COLUMN_CLASSES)
        for (int c = 0; c < CLASS_VECTORS; c++) least[c] = v_min(reduced(&row, j + c * LANES, LANES), least[c]);
    for (int c = 0; c < CLASS_VECTORS; c++, j += LANES) {
        if (j < row.n) least[c] = v_min(reduced(&row, j, at_most(row.n - j, LANES)), least[c]);
        v_store(minima + c * LANES, least[c]);
    }
    for (int other = 0; other < SR_COLUMN_CLASSES; other++)
        for (int c = 0; c < CLASS_VECTORS; c++)
            n_below[c] = v_select(v_less(v_set(minima[other]), least[c]), v_add(n_below[c], v_set(1)), n_below[c]);
    for (int c = 0; c < CLASS_VECTORS; c++)
        answer = v_select(v_less(n_below[c], v_set(rank)), v_max(least[c], answer), answer);
    return v_highest(answer);
}

static ptrdiff_t collect(const sr_cost_row *given, ptrdiff_t begin, ptrdiff_t end, double limit, int32_t *columns,
                         ptrdiff_t capacity) {
    const sr_cost_row row = *given;
    ptrdiff_t count = 0;
    for (ptrdiff_t first = begin; first < end && count < capacity; first += WORD) {
        uint64_t below = 0;
        if (first + WORD <= end)
            for (int j = 0; j < WORD; j += LANES)
                below |= (uint64_t)m_bits(v_less(reduced(&row, first + j, LANES), v_set(limit))) << j;
        else
            BETWEEN(first, end, below |= (uint64_t)m_bits(v_less(reduced(&row, j, width), v_set(limit))) << (j - first););
        for (; below && count < capacity; below &= below - 1) columns[count++] = (int32_t)(first + sr_lowest_bit(below));
    }
    return count;
}

static ptrdiff_t gate(const sr_cost_row *given, double limit, int32_t *columns) {
    const sr_cost_row row = *given;
    ptrdiff_t count = 0;
    for (ptrdiff_t first = 0; first < row.n; first += WORD) {
        uint64_t passing = 0;
        BETWEEN(first, at_most(first + WORD, row.n),
            unsigned above = m_bits(v_less(v_set(limit), load_costs(row.entries + j, width, row.factor)));
            passing |= (uint64_t)(above ^ ((1u << LANES) - 1)) << (j - first);
        );
        for (; passing; passing &= passing - 1) columns[count++] = (int32_t)(first + sr_lowest_bit(passing));
    }
    return count;
}

const sr_costs SR_TABLE(sr_costs) = {find_minima, find_tight, cheapest, relax, threshold, collect, gate};

SR_END_TARGET

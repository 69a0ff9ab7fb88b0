#include "vector/presence.h"

#include "vector/lanes.h"

#define ALL_LANES ((1u << LANES) - 1)

/* One bit for each of up to LANES entries. */
INLINE uint64_t present(vec entries, double absent, vec *nans) {
    *nans = v_select(v_equal(entries, entries), *nans, entries);
    return m_bits(v_equal(entries, v_set(absent))) ^ ALL_LANES;
}

INLINE int pack_as(const void *rows, int is_float32, ptrdiff_t n_rows, ptrdiff_t n, double absent, uint64_t *out) {
    vec nans = v_set(0);
    for (ptrdiff_t row = 0; row < n_rows; row++)
        for (ptrdiff_t start = row * n, end = start + n; start < end; start += 64) {
            ptrdiff_t width = at_most(end - start, 64), j = 0;
            uint64_t word = 0;
            for (; j + LANES <= width; j += LANES)
                word |= present(load_row(rows, is_float32, start + j, LANES, absent), absent, &nans) << j;
            if (j < width) word |= present(load_row(rows, is_float32, start + j, width - j, absent), absent, &nans) << j;
            *out++ = word;
        }
    return m_bits(v_equal(nans, nans)) != ALL_LANES;
}

static int pack(const void *rows, int is_float32, ptrdiff_t n_rows, ptrdiff_t n, double absent, uint64_t *out) {
    return is_float32 ? pack_as(rows, 1, n_rows, n, absent, out) : pack_as(rows, 0, n_rows, n, absent, out);
}

const sr_presence SR_TABLE(sr_presence) = {pack};

SR_END_TARGET

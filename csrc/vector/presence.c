#include "vector/presence.h"

#include "vector/lanes.h"

#define ALL_LANES ((1u << LANES) - 1)

INLINE int pack_as(const void *row, int is_float32, ptrdiff_t n, double absent, uint64_t *out) {
    const float *floats = row;
    const double *doubles = row;
    unsigned are_numbers = ALL_LANES;
    for (ptrdiff_t start = 0; start < n; start += 64) {
        ptrdiff_t width = at_most(n - start, 64), j = 0;
        uint64_t word = 0;
        for (; j + LANES <= width; j += LANES) {
            vec entries = is_float32 ? v_load_floats(floats + start + j) : v_load(doubles + start + j);
            word |= (uint64_t)(m_bits(v_equal(entries, v_set(absent))) ^ ALL_LANES) << j;
            are_numbers &= m_bits(v_equal(entries, entries));
        }
        for (; j < width; j++) {
            double entry = is_float32 ? floats[start + j] : doubles[start + j];
            word |= (uint64_t)(entry != absent) << j;
            if (entry != entry) are_numbers = 0;
        }
        *out++ = word;
    }
    return are_numbers != ALL_LANES;
}

static int pack(const void *row, int is_float32, ptrdiff_t n, double absent, uint64_t *out) {
    return is_float32 ? pack_as(row, 1, n, absent, out) : pack_as(row, 0, n, absent, out);
}

const sr_presence SR_TABLE(sr_presence) = {pack};

SR_END_TARGET

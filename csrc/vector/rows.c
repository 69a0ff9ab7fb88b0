#include "vector/rows.h"

#include "vector/lanes.h"

INLINE void store_row(double *row, ptrdiff_t j, ptrdiff_t width, vec a) {
    if (width == LANES) v_store(row + j, a);
    else v_store_part(row + j, width, a);
}

#define ALONG(n, ...) ALONG_PART(0, n, LANES, __VA_ARGS__)

/* The hardware's own prefetching falls behind, most of all while cached rows take up miss buffers. */
INLINE void prefetch_row(const void *row, int is_float32, ptrdiff_t j) {
    sr_prefetch((const void *)((uintptr_t)row + j * (is_float32 ? 4 : 8) + 2304));
}

INLINE void dot_and_add_as(sr_row_groups *groups, int is_float32, int count, int dots, int adds, int checks) {
    const sr_row_groups g = *groups;
    vec sums[SR_GROUP], weights[SR_GROUP], smallest = v_set(g.smallest);
    for (int r = 0; r < count; r++) sums[r] = v_set(0), weights[r] = v_set(adds ? g.weights[r] : 0);
    ALONG(g.n,
        if (dots) {
            vec x = load_row(g.x, 0, j, width, 0), least = x;
            for (int r = 0; r < count; r++) {
                vec entries = load_row(g.dotted[r], is_float32, j, width, 0);
                if (checks) entries = v_held(entries);
                if (count < SR_GROUP) prefetch_row(g.dotted[r], is_float32, j);
                sums[r] = v_fma(entries, x, sums[r]);
                least = r ? v_min(entries, least) : entries;
            }
            if (checks) smallest = v_min(width == LANES ? least : v_select(m_first(width), least, smallest), smallest);
        }
        if (adds) {
            vec y = load_row(g.y, 0, j, width, 0);
            for (int r = 0; r < count; r++) {
                if (count < SR_GROUP && !dots) prefetch_row(g.added[r], is_float32, j);
                y = v_fma(load_row(g.added[r], is_float32, j, width, 0), weights[r], y);
            }
            store_row(g.y, j, width, y);
        }
    );
    if (!dots) return;
    for (int r = 0; r < count; r++) groups->dots[r] = v_sum(sums[r]);
    groups->smallest = v_lowest(smallest);
}

INLINE void dot_and_add_in(sr_row_groups *groups, int is_float32) {
    int is_half = groups->count < SR_GROUP;
    if (groups->x && groups->y && groups->checks) dot_and_add_as(groups, is_float32, SR_GROUP / 2, 1, 1, 1);
    else if (groups->x && groups->y) dot_and_add_as(groups, is_float32, SR_GROUP / 2, 1, 1, 0);
    else if (groups->x && is_half) dot_and_add_as(groups, is_float32, SR_GROUP / 2, 1, 0, 1);
    else if (groups->y && is_half) dot_and_add_as(groups, is_float32, SR_GROUP / 2, 0, 1, 0);
    else if (groups->x) dot_and_add_as(groups, is_float32, SR_GROUP, 1, 0, 1);
    else if (groups->y) dot_and_add_as(groups, is_float32, SR_GROUP, 0, 1, 0);
}

static void dot_and_add(sr_row_groups *groups) {
    if (groups->is_float32) dot_and_add_in(groups, 1);
    else dot_and_add_in(groups, 0);
}

INLINE void band_as(sr_band *band, int is_float32, int count, int adds) {
    const sr_band b = *band;
    vec numbers[4][SR_BAND];
    for (int v = 0; v < count; v++)
        for (int r = 0; r < SR_BAND; r++) numbers[v][r] = v_set(adds ? b.numbers[v][r] : 0);
    ALONG(b.n,
        vec entries[SR_BAND];
        for (int r = 0; r < SR_BAND; r++) {
            entries[r] = v_held(load_row(b.rows[r], is_float32, j, width, 0));
            sr_prefetch((const void *)((uintptr_t)b.rows[r] + j * (is_float32 ? 4 : 8) + b.ahead));
        }
        for (int v = 0; v < count; v++) {
            vec x = v_held(load_row(b.vectors + v * b.stride, 0, j, width, 0));
            for (int r = 0; r < SR_BAND; r++)
                if (adds) x = v_fma(entries[r], numbers[v][r], x);
                else numbers[v][r] = v_fma(entries[r], x, numbers[v][r]);
            if (adds) store_row(b.vectors + v * b.stride, j, width, x);
        }
    );
    for (int v = 0; v < count && !adds; v++)
        for (int r = 0; r < SR_BAND; r++) band->numbers[v][r] = v_sum(numbers[v][r]);
}

INLINE void band_in(sr_band *band, int is_float32, int adds) {
    if (band->count == 4) band_as(band, is_float32, 4, adds);
    else if (band->count == 2) band_as(band, is_float32, 2, adds);
    else band_as(band, is_float32, 1, adds);
}

static void dot_band(sr_band *band) { band->is_float32 ? band_in(band, 1, 0) : band_in(band, 0, 0); }
static void add_band(sr_band *band) { band->is_float32 ? band_in(band, 1, 1) : band_in(band, 0, 1); }

static double dot(const double *x, const double *y, ptrdiff_t n) {
    vec sums[4] = {v_set(0), v_set(0), v_set(0), v_set(0)};
    for (; n >= 4 * LANES; n -= 4 * LANES, x += 4 * LANES, y += 4 * LANES)
        for (int s = 0; s < 4; s++) sums[s] = v_fma(v_load(x + s * LANES), v_load(y + s * LANES), sums[s]);
    ALONG(n, sums[0] = v_fma(load_row(x, 0, j, width, 0), load_row(y, 0, j, width, 0), sums[0]););
    return v_sum(v_add(v_add(sums[0], sums[1]), v_add(sums[2], sums[3])));
}

static void add_multiple(double *y, double a, const double *x, ptrdiff_t n) {
    ALONG(n, store_row(y, j, width, v_fma(v_set(a), load_row(x, 0, j, width, 0), load_row(y, 0, j, width, 0))););
}

INLINE vec combine(vec x, char operation, vec y) { return operation == '/' ? v_div(x, y) : v_sub(x, y); }

/* Of x alone, or of x combined with y by '/' or '-'. */
INLINE void extremes_of(const double *x, const double *y, char operation, ptrdiff_t n, double out[2]) {
    vec least = v_set(INFINITY), greatest = v_set(-INFINITY);
    unsigned are_numbers = (1u << LANES) - 1;
    ALONG(n,
        vec entries = v_held(load_row(x, 0, j, width, x[0]));
        if (operation) entries = combine(entries, operation, load_row(y, 0, j, width, y[0]));
        least = v_min(entries, least);
        greatest = v_max(entries, greatest);
        are_numbers &= m_bits(v_equal(entries, entries));
    );
    int has_nan = are_numbers != (1u << LANES) - 1;
    out[0] = has_nan ? NAN : v_lowest(least);
    out[1] = has_nan ? NAN : v_highest(greatest);
}

static void extremes(const double *x, ptrdiff_t n, double out[2]) { extremes_of(x, NULL, 0, n, out); }

static void ratio_extremes(const double *x, const double *y, ptrdiff_t n, double out[2]) {
    extremes_of(x, y, '/', n, out);
}

static void difference_extremes(const double *x, const double *y, ptrdiff_t n, double out[2]) {
    extremes_of(x, y, '-', n, out);
}

static void divide(const double *x, const double *y, ptrdiff_t n, double *out) {
    ALONG(n, store_row(out, j, width, v_div(load_row(x, 0, j, width, 1), load_row(y, 0, j, width, 1))););
}

static void sqrt_row(const double *x, ptrdiff_t n, double *out) {
    ALONG(n, store_row(out, j, width, v_sqrt(load_row(x, 0, j, width, 1))););
}

/* log 2 in two parts; the first has 32 significant bits, so its product with an exponent is exact. */
#define LN2_HIGH 0x1.62e42feep-1
#define LN2_LOW 0x1.a39ef35793c76p-33

INLINE vec nearest_integer(vec x) { return v_sub(v_add(x, v_set(0x1.8p52)), v_set(0x1.8p52)); }
INLINE vec power_of_two(vec k) { return v_bits_up(v_add(k, v_set(0x1p52 + 1023))); }

#define CHAINS 4 /* vectors whose series are summed side by side, since each term waits for the last */

/* x = k log 2 + r with |r| <= 0.35, where the Taylor series to r^13 is exact to rounding. */
INLINE void v_exp(vec *x, int count) {
    static const double inverse_factorials[] = {1. / 479001600, 1. / 39916800, 1. / 3628800, 1. / 362880, 1. / 40320,
                                                1. / 5040, 1. / 720, 1. / 120, 1. / 24, 1. / 6, 1. / 2, 1, 1};
    vec k[CHAINS], r[CHAINS], series[CHAINS];
    for (int c = 0; c < count; c++) {
        vec within = v_select(v_less(x[c], v_set(-746)), v_set(0), v_min(x[c], v_set(710)));
        k[c] = nearest_integer(v_mul(within, v_set(1.4426950408889634)));
        r[c] = v_fma(k[c], v_set(-LN2_LOW), v_fma(k[c], v_set(-LN2_HIGH), within));
        series[c] = v_set(1. / 6227020800);
    }
    for (int term = 0; term < 13; term++)
        for (int c = 0; c < count; c++) series[c] = v_fma(series[c], r[c], v_set(inverse_factorials[term]));
    for (int c = 0; c < count; c++) {
#if SR_LEVEL == SR_AVX512
        vec power = _mm512_scalef_pd(series[c], k[c]);
#else
        vec half = nearest_integer(v_mul(k[c], v_set(0.5))); /* 2^k itself may be out of range */
        vec power = v_mul(v_mul(series[c], power_of_two(half)), power_of_two(v_sub(k[c], half)));
#endif
        x[c] = v_select(v_less(x[c], v_set(-746)), v_set(0), power);
    }
}

/* x = 2^k m with m near 1, and log m = 2 atanh s for s = (m - 1) / (m + 1), |s| <= 0.172. */
INLINE vec v_log(vec x) {
    vec k = v_sub(v_or(v_bits_down(v_mul(x, v_set(0.70710678118654752))), v_set(0x1p52)), v_set(0x1p52 + 1022));
    vec half = nearest_integer(v_mul(k, v_set(-0.5)));
    vec m = v_mul(v_mul(x, power_of_two(half)), power_of_two(v_sub(v_sub(v_set(0), k), half)));
    vec s = v_div(v_sub(m, v_set(1)), v_add(m, v_set(1))), square = v_mul(s, s), series = v_set(2. / 21);
    for (int odd = 19; odd >= 3; odd -= 2) series = v_fma(series, square, v_set(2. / odd));
    vec small_terms = v_fma(v_mul(series, square), s, v_mul(k, v_set(LN2_LOW)));
    return v_fma(k, v_set(LN2_HIGH), v_fma(s, v_set(2), small_terms));
}

static void exp_row(const double *x, ptrdiff_t n, double *out) {
    vec values[CHAINS];
    for (; n >= CHAINS * LANES; n -= CHAINS * LANES, x += CHAINS * LANES, out += CHAINS * LANES) {
        for (int c = 0; c < CHAINS; c++) values[c] = v_load(x + c * LANES);
        v_exp(values, CHAINS);
        for (int c = 0; c < CHAINS; c++) v_store(out + c * LANES, values[c]);
    }
    ALONG(n,
        values[0] = load_row(x, 0, j, width, 0);
        v_exp(values, 1);
        store_row(out, j, width, values[0]);
    );
}

static void log_row(const double *x, ptrdiff_t n, double *out) {
    ALONG(n, store_row(out, j, width, v_log(load_row(x, 0, j, width, 1))););
}

/* A tile of sums fills the vector registers: 24 of AVX-512's 32, and 12 of 16 elsewhere. */
#define TILE_ROWS 6
#define TILE_VECTORS (SR_LEVEL == SR_AVX512 ? 4 : 2)
#define STRIP (TILE_VECTORS * LANES)
#define DEPTH 128

INLINE void add_tile(double *c, ptrdiff_t c_stride, const double *a, ptrdiff_t a_stride, const vec *strip,
                     ptrdiff_t height, ptrdiff_t width, ptrdiff_t depth, int n_vectors) {
    vec sums[TILE_ROWS][TILE_VECTORS];
    const double *a_rows[TILE_ROWS];
    for (int r = 0; r < TILE_ROWS; r++) {
        a_rows[r] = a + at_most(r, height - 1) * a_stride;
        for (int v = 0; v < n_vectors; v++) {
            sums[r][v] = v_set(0);
            sr_prefetch(c + at_most(r, height - 1) * c_stride + at_most(v * LANES, width - 1));
        }
    }
    for (ptrdiff_t p = 0; p < depth; p++)
        for (int r = 0; r < TILE_ROWS; r++)
            for (int v = 0; v < n_vectors; v++)
                sums[r][v] = v_fma(v_set(a_rows[r][p]), strip[p * TILE_VECTORS + v], sums[r][v]);
    for (int r = 0; r < TILE_ROWS; r++)
        for (int v = 0; v < n_vectors; v++)
            if (r < height && v * LANES < width) {
                ptrdiff_t part = at_most(width - v * LANES, LANES);
                double *row = c + r * c_stride;
                store_row(row, v * LANES, part, v_add(load_row(row, 0, v * LANES, part, 0), sums[r][v]));
            }
}

static void add_product(double *c, ptrdiff_t c_stride, const double *a, ptrdiff_t a_stride, const double *b,
                        ptrdiff_t b_stride, ptrdiff_t m, ptrdiff_t n, ptrdiff_t k) {
    vec strip[DEPTH * TILE_VECTORS]; /* a piece of b, made contiguous so that it stays in the first cache */
    for (ptrdiff_t p0 = 0; p0 < k; p0 += DEPTH)
        for (ptrdiff_t j0 = 0; j0 < n; j0 += STRIP) {
            ptrdiff_t depth = at_most(k - p0, DEPTH), width = at_most(n - j0, STRIP);
            for (ptrdiff_t p = 0; p < depth; p++)
                for (int v = 0; v < TILE_VECTORS; v++)
                    strip[p * TILE_VECTORS + v] =
                        v * LANES < width
                            ? load_row(b + (p0 + p) * b_stride, 0, j0 + v * LANES, at_most(width - v * LANES, LANES), 0)
                            : v_set(0);
            for (ptrdiff_t i = 0; i < m; i += TILE_ROWS) {
                double *tile = c + i * c_stride + j0;
                const double *left = a + i * a_stride + p0;
                ptrdiff_t height = at_most(m - i, TILE_ROWS);
                if (width == STRIP && height == TILE_ROWS)
                    add_tile(tile, c_stride, left, a_stride, strip, TILE_ROWS, STRIP, depth, TILE_VECTORS);
                else if (width <= STRIP / 2)
                    add_tile(tile, c_stride, left, a_stride, strip, height, width, depth, TILE_VECTORS / 2);
                else
                    add_tile(tile, c_stride, left, a_stride, strip, height, width, depth, TILE_VECTORS);
            }
        }
}

const sr_rows SR_TABLE(sr_rows) = {
    dot_and_add, dot_band, add_band, dot, add_multiple, extremes, ratio_extremes, difference_extremes, divide,
    sqrt_row, exp_row, log_row, add_product,
};

SR_END_TARGET

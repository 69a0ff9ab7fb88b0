/* A vector of LANES doubles, for the target that SR_TARGET names.
 *
 * A file in this folder includes its own header, then this one, and ends with SR_END_TARGET.
 * v_min and v_max return their second argument if either is NaN, as the x86 instructions do.
 * The _part forms touch only the first n elements, for 0 <= n <= LANES.
 */
#include <math.h>
#include <string.h>

#include "target.h"

#if SR_TARGET == SR_AVX512
#define SR_TABLE(table) table##_avx512
#elif SR_TARGET == SR_AVX2
#define SR_TABLE(table) table##_avx2
#else
#define SR_TABLE(table) table##_baseline
#endif

#if defined(SR_X86) && SR_TARGET != SR_BASELINE
#include <immintrin.h>
#define SR_LEVEL SR_TARGET
#else
#define SR_LEVEL SR_BASELINE
#endif

#if SR_LEVEL == SR_BASELINE || !(defined(__GNUC__) || defined(__clang__))
#define SR_END_TARGET
#elif defined(__clang__)
#define SR_END_TARGET _Pragma("clang attribute pop")
#if SR_LEVEL == SR_AVX512
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,avx512bw,avx512vl,avx2,fma,popcnt"))), apply_to = function)
#else
#pragma clang attribute push(__attribute__((target("avx2,fma,popcnt"))), apply_to = function)
#endif
#else
#define SR_END_TARGET
#if SR_LEVEL == SR_AVX512
#pragma GCC target("avx512f,avx512dq,avx512bw,avx512vl,avx2,fma,popcnt")
#else
#pragma GCC target("avx2,fma,popcnt")
#endif
#endif

#ifdef _MSC_VER
#define INLINE static __forceinline
#else
#define INLINE static inline __attribute__((always_inline))
#endif

#if SR_LEVEL == SR_AVX512
#define LANES 8
typedef __m512d vec;
typedef __mmask8 mask;
INLINE mask m_first(ptrdiff_t n) { return (mask)((1u << n) - 1); }
INLINE unsigned m_bits(mask m) { return m; }
INLINE vec v_set(double x) { return _mm512_set1_pd(x); }
INLINE vec v_load(const double *p) { return _mm512_loadu_pd(p); }
INLINE vec v_load_part(const double *p, ptrdiff_t n, vec fill) { return _mm512_mask_loadu_pd(fill, m_first(n), p); }
INLINE vec v_load_floats(const float *p) { return _mm512_cvtps_pd(_mm256_loadu_ps(p)); }
INLINE void v_store(double *p, vec a) { _mm512_storeu_pd(p, a); }
INLINE void v_store_part(double *p, ptrdiff_t n, vec a) { _mm512_mask_storeu_pd(p, m_first(n), a); }
INLINE vec v_add(vec a, vec b) { return _mm512_add_pd(a, b); }
INLINE vec v_sub(vec a, vec b) { return _mm512_sub_pd(a, b); }
INLINE vec v_mul(vec a, vec b) { return _mm512_mul_pd(a, b); }
INLINE vec v_div(vec a, vec b) { return _mm512_div_pd(a, b); }
INLINE vec v_sqrt(vec a) { return _mm512_sqrt_pd(a); }
INLINE vec v_fma(vec a, vec b, vec c) { return _mm512_fmadd_pd(a, b, c); }
INLINE vec v_min(vec a, vec b) { return _mm512_min_pd(a, b); }
INLINE vec v_max(vec a, vec b) { return _mm512_max_pd(a, b); }
INLINE mask v_less(vec a, vec b) { return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ); }
INLINE mask v_equal(vec a, vec b) { return _mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ); }
INLINE vec v_select(mask m, vec yes, vec no) { return _mm512_mask_blend_pd(m, no, yes); }
INLINE vec v_bits_up(vec a) { return _mm512_castsi512_pd(_mm512_slli_epi64(_mm512_castpd_si512(a), 52)); }
INLINE vec v_bits_down(vec a) { return _mm512_castsi512_pd(_mm512_srli_epi64(_mm512_castpd_si512(a), 52)); }
INLINE vec v_or(vec a, vec b) { return _mm512_or_pd(a, b); }
INLINE double v_sum(vec a) { return _mm512_reduce_add_pd(a); }
INLINE double v_lowest(vec a) { return _mm512_reduce_min_pd(a); }
INLINE double v_highest(vec a) { return _mm512_reduce_max_pd(a); }

#elif SR_LEVEL == SR_AVX2
#define LANES 4
typedef __m256d vec;
typedef __m256d mask;
INLINE __m256i first_lanes(ptrdiff_t n) { return _mm256_cmpgt_epi64(_mm256_set1_epi64x(n), _mm256_setr_epi64x(0, 1, 2, 3)); }
INLINE mask m_first(ptrdiff_t n) { return _mm256_castsi256_pd(first_lanes(n)); }
INLINE unsigned m_bits(mask m) { return (unsigned)_mm256_movemask_pd(m); }
INLINE vec v_set(double x) { return _mm256_set1_pd(x); }
INLINE vec v_load(const double *p) { return _mm256_loadu_pd(p); }
INLINE vec v_load_part(const double *p, ptrdiff_t n, vec fill) {
    return _mm256_blendv_pd(fill, _mm256_maskload_pd(p, first_lanes(n)), m_first(n));
}
INLINE vec v_load_floats(const float *p) { return _mm256_cvtps_pd(_mm_loadu_ps(p)); }
INLINE void v_store(double *p, vec a) { _mm256_storeu_pd(p, a); }
INLINE void v_store_part(double *p, ptrdiff_t n, vec a) { _mm256_maskstore_pd(p, first_lanes(n), a); }
INLINE vec v_add(vec a, vec b) { return _mm256_add_pd(a, b); }
INLINE vec v_sub(vec a, vec b) { return _mm256_sub_pd(a, b); }
INLINE vec v_mul(vec a, vec b) { return _mm256_mul_pd(a, b); }
INLINE vec v_div(vec a, vec b) { return _mm256_div_pd(a, b); }
INLINE vec v_sqrt(vec a) { return _mm256_sqrt_pd(a); }
INLINE vec v_fma(vec a, vec b, vec c) { return _mm256_fmadd_pd(a, b, c); }
INLINE vec v_min(vec a, vec b) { return _mm256_min_pd(a, b); }
INLINE vec v_max(vec a, vec b) { return _mm256_max_pd(a, b); }
INLINE mask v_less(vec a, vec b) { return _mm256_cmp_pd(a, b, _CMP_LT_OQ); }
INLINE mask v_equal(vec a, vec b) { return _mm256_cmp_pd(a, b, _CMP_EQ_OQ); }
INLINE vec v_select(mask m, vec yes, vec no) { return _mm256_blendv_pd(no, yes, m); }
INLINE vec v_bits_up(vec a) { return _mm256_castsi256_pd(_mm256_slli_epi64(_mm256_castpd_si256(a), 52)); }
INLINE vec v_bits_down(vec a) { return _mm256_castsi256_pd(_mm256_srli_epi64(_mm256_castpd_si256(a), 52)); }
INLINE vec v_or(vec a, vec b) { return _mm256_or_pd(a, b); }
#define FOLD(op, a) \
    a = op(a, _mm256_permute2f128_pd(a, a, 1)); \
    return _mm256_cvtsd_f64(op(a, _mm256_permute_pd(a, 1)))
INLINE double v_sum(vec a) { FOLD(v_add, a); }
INLINE double v_lowest(vec a) { FOLD(v_min, a); }
INLINE double v_highest(vec a) { FOLD(v_max, a); }

#elif defined(__aarch64__) || defined(_M_ARM64)
/* Every 64-bit ARM processor has NEON, so this is its baseline. */
#include <arm_neon.h>
#define LANES 2
typedef float64x2_t vec;
typedef uint64x2_t mask;
INLINE mask m_first(ptrdiff_t n) { return vcombine_u64(vdup_n_u64(n > 0 ? UINT64_MAX : 0), vdup_n_u64(n > 1 ? UINT64_MAX : 0)); }
INLINE unsigned m_bits(mask m) { return (unsigned)vaddvq_u64(vandq_u64(m, vcombine_u64(vdup_n_u64(1), vdup_n_u64(2)))); }
INLINE vec v_set(double x) { return vdupq_n_f64(x); }
INLINE vec v_load(const double *p) { return vld1q_f64(p); }
INLINE vec v_load_part(const double *p, ptrdiff_t n, vec fill) { return n > 1 ? v_load(p) : n ? vld1q_lane_f64(p, fill, 0) : fill; }
INLINE vec v_load_floats(const float *p) { return vcvt_f64_f32(vld1_f32(p)); }
INLINE void v_store(double *p, vec a) { vst1q_f64(p, a); }
INLINE void v_store_part(double *p, ptrdiff_t n, vec a) {
    if (n > 1) v_store(p, a);
    else if (n) vst1q_lane_f64(p, a, 0);
}
INLINE vec v_add(vec a, vec b) { return vaddq_f64(a, b); }
INLINE vec v_sub(vec a, vec b) { return vsubq_f64(a, b); }
INLINE vec v_mul(vec a, vec b) { return vmulq_f64(a, b); }
INLINE vec v_div(vec a, vec b) { return vdivq_f64(a, b); }
INLINE vec v_sqrt(vec a) { return vsqrtq_f64(a); }
INLINE vec v_fma(vec a, vec b, vec c) { return vfmaq_f64(c, a, b); }
INLINE mask v_less(vec a, vec b) { return vcltq_f64(a, b); }
INLINE mask v_equal(vec a, vec b) { return vceqq_f64(a, b); }
INLINE vec v_select(mask m, vec yes, vec no) { return vbslq_f64(m, yes, no); }
/* Neither of NEON's own minima treats NaN as the kernels need. */
INLINE vec v_min(vec a, vec b) { return v_select(v_less(a, b), a, b); }
INLINE vec v_max(vec a, vec b) { return v_select(v_less(b, a), a, b); }
INLINE vec v_bits_up(vec a) { return vreinterpretq_f64_u64(vshlq_n_u64(vreinterpretq_u64_f64(a), 52)); }
INLINE vec v_bits_down(vec a) { return vreinterpretq_f64_u64(vshrq_n_u64(vreinterpretq_u64_f64(a), 52)); }
INLINE vec v_or(vec a, vec b) { return vreinterpretq_f64_u64(vorrq_u64(vreinterpretq_u64_f64(a), vreinterpretq_u64_f64(b))); }
INLINE double v_sum(vec a) { return vaddvq_f64(a); }
INLINE double v_lowest(vec a) { return vgetq_lane_f64(v_min(a, vextq_f64(a, a, 1)), 0); }
INLINE double v_highest(vec a) { return vgetq_lane_f64(v_max(a, vextq_f64(a, a, 1)), 0); }

#else
/* Portable C, for any other processor. A compiler vectorises only some of it. */
#define LANES 2
typedef struct { double at[LANES]; } vec;
typedef struct { int at[LANES]; } mask;
#define EACH(type, value) \
    type out; \
    for (int l = 0; l < LANES; l++) out.at[l] = (value); \
    return out
INLINE uint64_t bits_of(double x) { uint64_t bits; memcpy(&bits, &x, 8); return bits; }
INLINE double double_of(uint64_t bits) { double x; memcpy(&x, &bits, 8); return x; }
INLINE mask m_first(ptrdiff_t n) { EACH(mask, l < n); }
INLINE unsigned m_bits(mask m) { return (unsigned)(m.at[0] | m.at[1] << 1); }
INLINE vec v_set(double x) { EACH(vec, x); }
INLINE vec v_load(const double *p) { EACH(vec, p[l]); }
INLINE vec v_load_part(const double *p, ptrdiff_t n, vec fill) { EACH(vec, l < n ? p[l] : fill.at[l]); }
INLINE vec v_load_floats(const float *p) { EACH(vec, p[l]); }
INLINE void v_store(double *p, vec a) { for (int l = 0; l < LANES; l++) p[l] = a.at[l]; }
INLINE void v_store_part(double *p, ptrdiff_t n, vec a) { for (int l = 0; l < LANES; l++) if (l < n) p[l] = a.at[l]; }
INLINE vec v_add(vec a, vec b) { EACH(vec, a.at[l] + b.at[l]); }
INLINE vec v_sub(vec a, vec b) { EACH(vec, a.at[l] - b.at[l]); }
INLINE vec v_mul(vec a, vec b) { EACH(vec, a.at[l] * b.at[l]); }
INLINE vec v_div(vec a, vec b) { EACH(vec, a.at[l] / b.at[l]); }
INLINE vec v_sqrt(vec a) { EACH(vec, sqrt(a.at[l])); }
INLINE vec v_fma(vec a, vec b, vec c) { EACH(vec, a.at[l] * b.at[l] + c.at[l]); }
INLINE vec v_min(vec a, vec b) { EACH(vec, a.at[l] < b.at[l] ? a.at[l] : b.at[l]); }
INLINE vec v_max(vec a, vec b) { EACH(vec, a.at[l] > b.at[l] ? a.at[l] : b.at[l]); }
INLINE mask v_less(vec a, vec b) { EACH(mask, a.at[l] < b.at[l]); }
INLINE mask v_equal(vec a, vec b) { EACH(mask, a.at[l] == b.at[l]); }
INLINE vec v_select(mask m, vec yes, vec no) { EACH(vec, m.at[l] ? yes.at[l] : no.at[l]); }
INLINE vec v_bits_up(vec a) { EACH(vec, double_of(bits_of(a.at[l]) << 52)); }
INLINE vec v_bits_down(vec a) { EACH(vec, double_of(bits_of(a.at[l]) >> 52)); }
INLINE vec v_or(vec a, vec b) { EACH(vec, double_of(bits_of(a.at[l]) | bits_of(b.at[l]))); }
INLINE double v_sum(vec a) { return a.at[0] + a.at[1]; }
INLINE double v_lowest(vec a) { return a.at[0] < a.at[1] ? a.at[0] : a.at[1]; }
INLINE double v_highest(vec a) { return a.at[0] > a.at[1] ? a.at[0] : a.at[1]; }
#endif

/* Keeps a loaded vector in a register. gcc would rather load it again for each use, which costs double when unaligned. */
INLINE vec v_held(vec a) {
#if SR_LEVEL != SR_BASELINE && defined(__GNUC__)
    __asm__("" : "+v"(a));
#endif
    return a;
}

INLINE ptrdiff_t at_most(ptrdiff_t n, ptrdiff_t limit) { return n < limit ? n : limit; }

/* Elements j to j + width of a row of either precision; the other lanes hold fill. */
INLINE vec load_row(const void *row, int is_float32, ptrdiff_t j, ptrdiff_t width, double fill) {
    if (!is_float32)
        return width == LANES ? v_load((const double *)row + j) : v_load_part((const double *)row + j, width, v_set(fill));
    if (width == LANES) return v_load_floats((const float *)row + j);
    double tail[LANES];
    for (int l = 0; l < LANES; l++) tail[l] = l < width ? ((const float *)row)[j + l] : fill;
    return v_load(tail);
}

/* Runs the statements for each whole vector from first to end and then for the tail, with j and width set. */
#define ALONG_PART(first, end, lanes, ...) \
    do { \
        ptrdiff_t j = (first); \
        for (; j + (lanes) <= (end); j += (lanes)) { const ptrdiff_t width = (lanes); __VA_ARGS__ } \
        if (j < (end)) { const ptrdiff_t width = (end) - j; __VA_ARGS__ } \
    } while (0)

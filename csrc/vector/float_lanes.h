/* A vector of FLOATS floats. Include it after lanes.h, whose conventions it follows. */

#if SR_LEVEL == SR_AVX512
#define FLOATS 16
typedef __m512 fvec;
INLINE fvec f_set(float x) { return _mm512_set1_ps(x); }
INLINE fvec f_load(const float *p) { return _mm512_loadu_ps(p); }
INLINE void f_store(float *p, fvec a) { _mm512_storeu_ps(p, a); }
INLINE fvec f_add(fvec a, fvec b) { return _mm512_add_ps(a, b); }
INLINE fvec f_sub(fvec a, fvec b) { return _mm512_sub_ps(a, b); }
INLINE fvec f_mul(fvec a, fvec b) { return _mm512_mul_ps(a, b); }
INLINE fvec f_div(fvec a, fvec b) { return _mm512_div_ps(a, b); }
INLINE fvec f_fma(fvec a, fvec b, fvec c) { return _mm512_fmadd_ps(a, b, c); }
INLINE fvec f_min(fvec a, fvec b) { return _mm512_min_ps(a, b); }
INLINE fvec f_max(fvec a, fvec b) { return _mm512_max_ps(a, b); }
INLINE fvec f_sqrt(fvec a) { return _mm512_sqrt_ps(a); }
INLINE fvec f_if_less(fvec a, fvec b, fvec yes) { return _mm512_maskz_mov_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), yes); }
INLINE fvec f_bits_up(fvec a) { return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(a), 23)); }
INLINE float f_sum(fvec a) { return _mm512_reduce_add_ps(a); }

#elif SR_LEVEL == SR_AVX2
#define FLOATS 8
typedef __m256 fvec;
INLINE fvec f_set(float x) { return _mm256_set1_ps(x); }
INLINE fvec f_load(const float *p) { return _mm256_loadu_ps(p); }
INLINE void f_store(float *p, fvec a) { _mm256_storeu_ps(p, a); }
INLINE fvec f_add(fvec a, fvec b) { return _mm256_add_ps(a, b); }
INLINE fvec f_sub(fvec a, fvec b) { return _mm256_sub_ps(a, b); }
INLINE fvec f_mul(fvec a, fvec b) { return _mm256_mul_ps(a, b); }
INLINE fvec f_div(fvec a, fvec b) { return _mm256_div_ps(a, b); }
INLINE fvec f_fma(fvec a, fvec b, fvec c) { return _mm256_fmadd_ps(a, b, c); }
INLINE fvec f_min(fvec a, fvec b) { return _mm256_min_ps(a, b); }
INLINE fvec f_max(fvec a, fvec b) { return _mm256_max_ps(a, b); }
INLINE fvec f_sqrt(fvec a) { return _mm256_sqrt_ps(a); }
INLINE fvec f_if_less(fvec a, fvec b, fvec yes) { return _mm256_and_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ), yes); }
INLINE fvec f_bits_up(fvec a) { return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(a), 23)); }
INLINE float f_sum(fvec a) {
    __m128 half = _mm_add_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
    half = _mm_add_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_add_ss(half, _mm_movehdup_ps(half)));
}

#else
/* Portable C, which compilers turn into SSE2 or NEON. */
#define FLOATS 4
typedef struct { float at[FLOATS]; } fvec;
#define EACH_FLOAT(value) \
    fvec out; \
    for (int l = 0; l < FLOATS; l++) out.at[l] = (value); \
    return out
INLINE float shifted_float(float x) { uint32_t bits; memcpy(&bits, &x, 4); bits <<= 23; memcpy(&x, &bits, 4); return x; }
INLINE fvec f_set(float x) { EACH_FLOAT(x); }
INLINE fvec f_load(const float *p) { EACH_FLOAT(p[l]); }
INLINE void f_store(float *p, fvec a) { for (int l = 0; l < FLOATS; l++) p[l] = a.at[l]; }
INLINE fvec f_add(fvec a, fvec b) { EACH_FLOAT(a.at[l] + b.at[l]); }
INLINE fvec f_sub(fvec a, fvec b) { EACH_FLOAT(a.at[l] - b.at[l]); }
INLINE fvec f_mul(fvec a, fvec b) { EACH_FLOAT(a.at[l] * b.at[l]); }
INLINE fvec f_div(fvec a, fvec b) { EACH_FLOAT(a.at[l] / b.at[l]); }
INLINE fvec f_fma(fvec a, fvec b, fvec c) { EACH_FLOAT(a.at[l] * b.at[l] + c.at[l]); }
INLINE fvec f_min(fvec a, fvec b) { EACH_FLOAT(a.at[l] < b.at[l] ? a.at[l] : b.at[l]); }
INLINE fvec f_max(fvec a, fvec b) { EACH_FLOAT(a.at[l] > b.at[l] ? a.at[l] : b.at[l]); }
INLINE fvec f_sqrt(fvec a) { EACH_FLOAT(sqrtf(a.at[l])); }
INLINE fvec f_if_less(fvec a, fvec b, fvec yes) { EACH_FLOAT(a.at[l] < b.at[l] ? yes.at[l] : 0); }
INLINE fvec f_bits_up(fvec a) { EACH_FLOAT(shifted_float(a.at[l])); }
INLINE float f_sum(fvec a) { return (a.at[0] + a.at[1]) + (a.at[2] + a.at[3]); }
#endif

/* Only the first width elements are touched, and the other lanes hold fill. */
INLINE fvec f_load_part(const float *p, ptrdiff_t width, float fill) {
    if (width == FLOATS) return f_load(p);
#if SR_LEVEL == SR_AVX512
    return _mm512_mask_loadu_ps(f_set(fill), (__mmask16)((1u << width) - 1), p);
#else
    float tail[FLOATS];
    for (int l = 0; l < FLOATS; l++) tail[l] = l < width ? p[l] : fill;
    return f_load(tail);
#endif
}

INLINE void f_store_part(float *p, ptrdiff_t width, fvec a) {
    float tail[FLOATS];
    f_store(width == FLOATS ? p : tail, a);
    for (int l = 0; l < width && width < FLOATS; l++) p[l] = tail[l];
}

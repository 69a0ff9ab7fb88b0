/* The instruction sets for which each file in vector/ is compiled. */
#ifndef SR_TARGET_H
#define SR_TARGET_H

#include <stddef.h>
#include <stdint.h>

#define SR_BASELINE 0
#define SR_AVX2 1
#define SR_AVX512 2

#if defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))
#define SR_X86 1
#endif

/* Declares the three copies of a table of primitives, and table_for(target) to choose one. */
#define SR_DECLARE_TABLES(table)                                                                     \
    extern const table table##_baseline, table##_avx2, table##_avx512;                               \
    static inline const table *table##_for(int target) {                                             \
        return target == SR_AVX512 ? &table##_avx512 : target == SR_AVX2 ? &table##_avx2 : &table##_baseline; \
    }

#if defined(__GNUC__) || defined(__clang__)
#define sr_prefetch(address) __builtin_prefetch(address)
#define sr_prefetch_far(address) __builtin_prefetch(address, 0, 2) /* into the second cache */
static inline int sr_lowest_bit(uint64_t bits) { return __builtin_ctzll(bits); }
#else
#include <intrin.h>
#ifdef SR_X86
#define sr_prefetch(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#define sr_prefetch_far(address) _mm_prefetch((const char *)(address), _MM_HINT_T1)
#else
#define sr_prefetch(address) __prefetch(address)
#define sr_prefetch_far(address) __prefetch(address)
#endif
static inline int sr_lowest_bit(uint64_t bits) {
    unsigned long position;
    _BitScanForward64(&position, bits);
    return (int)position;
}
#endif

/* The widest target that both the processor and the operating system support. */
int sr_best_target(void);

#endif

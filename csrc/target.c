#include "target.h"

#ifdef SR_X86
#ifdef _MSC_VER
#include <intrin.h>
static void read_cpuid(int leaf, unsigned out[4]) { __cpuidex((int *)out, leaf, 0); }
static uint64_t saved_registers(void) { return _xgetbv(0); }
#else
#include <cpuid.h>
static void read_cpuid(int leaf, unsigned out[4]) { __cpuid_count(leaf, 0, out[0], out[1], out[2], out[3]); }
static uint64_t saved_registers(void) {
    uint32_t low, high;
    __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return (uint64_t)high << 32 | low;
}
#endif

static int has_all(uint64_t bits, uint64_t wanted) { return (bits & wanted) == wanted; }

int sr_best_target(void) {
    enum { EAX, EBX, ECX };
    const unsigned fma_popcnt_osxsave_avx = 1u << 12 | 1u << 23 | 1u << 27 | 1u << 28;
    const unsigned avx2 = 1u << 5, avx512_f_dq_bw_vl = 1u << 16 | 1u << 17 | 1u << 30 | 1u << 31;
    const unsigned ymm_state = 0x06, zmm_state = 0xe6;
    unsigned highest[4], basic[4], extended[4];

    read_cpuid(0, highest);
    if (highest[EAX] < 7) return SR_BASELINE;
    read_cpuid(1, basic);
    read_cpuid(7, extended);
    if (!has_all(basic[ECX], fma_popcnt_osxsave_avx) || !has_all(extended[EBX], avx2)) return SR_BASELINE;
    if (!has_all(saved_registers(), ymm_state)) return SR_BASELINE;
    return has_all(extended[EBX], avx512_f_dq_bw_vl) && has_all(saved_registers(), zmm_state) ? SR_AVX512 : SR_AVX2;
}
#else
int sr_best_target(void) { return SR_BASELINE; }
#endif

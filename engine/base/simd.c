#include "base/simd.h"

#include <stdatomic.h>
#include <sys/auxv.h>

static atomic_int chosen = -1;

static enum simd_level widest_level(void) {
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
        return SIMD_PORTABLE;
    bool has_avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl");
    return has_avx512 ? SIMD_AVX512 : SIMD_WIDE;
#elif defined(HAS_SVE_FORMS)
    return getauxval(AT_HWCAP) & HWCAP_SVE ? SIMD_WIDE : SIMD_PORTABLE;
#else
    return SIMD_PORTABLE;
#endif
}

void simd_limit(const char *name) {
    enum simd_level level = widest_level();
    if (name && !strcmp(name, "portable"))
        level = SIMD_PORTABLE;
    if (name && !strcmp(name, "avx2") && level == SIMD_AVX512)
        level = SIMD_WIDE;
    atomic_store_explicit(&chosen, level, memory_order_relaxed);
}

enum simd_level simd_level(void) {
    if (atomic_load_explicit(&chosen, memory_order_relaxed) < 0)
        simd_limit(getenv("MOBJ_SIMD"));
    return atomic_load_explicit(&chosen, memory_order_relaxed);
}

// The vector units. The binary stays portable, and chooses among forms of a loop as it runs.
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

// Marks a function whose loops the compiler vectorises. On x86-64 it is built for AVX-512, for AVX2
// and for the baseline, and the loader picks one.
#if defined(__clang__)
#define VECTORIZED
#elif defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define VECTORIZED                                                                                 \
    __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"),                   \
                   optimize("vect-cost-model=dynamic", "unroll-loops")))
#else
#define VECTORIZED __attribute__((optimize("tree-vectorize", "vect-cost-model=dynamic")))
#endif

// The busiest loops have forms of their own, and simd_level() says which may run.
enum simd_level {
    SIMD_PORTABLE,
    SIMD_WIDE, // AVX2, or SVE
    SIMD_AVX512,
};

// The widest that the processor has and MOBJ_SIMD allows.
enum simd_level simd_level(void);
// Takes the place of MOBJ_SIMD: "portable", "avx2", or anything else for no limit.
void simd_limit(const char *name);

#if defined(__x86_64__)
#include <immintrin.h>
#define FOR_WIDE __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define FOR_AVX512 __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,bmi,bmi2,popcnt")))
// An AVX-512 form returns how far it came, and the portable loop goes on from there.
#define IF_AVX512(call) (simd_level() == SIMD_AVX512 ? (call) : 0)
// Eight items of an array, as 64 bits each.
#define GATHER_64(array, places) _mm512_i64gather_epi64(places, array, 8)
#elif defined(__aarch64__) && !defined(__clang__) && __GNUC__ >= 10
#define HAS_SVE_FORMS
#define FOR_WIDE __attribute__((target("+sve")))
#define IF_AVX512(call) 0
#else
#define FOR_WIDE
#define IF_AVX512(call) 0
#endif

enum {
    VECTOR_BYTES = 64
};

// Zeroed bytes in which no vector straddles two cache lines. The caller frees them.
static inline void *allocate_for_vectors(size_t size) {
    size = (size + VECTOR_BYTES - 1) / VECTOR_BYTES * VECTOR_BYTES;
    void *bytes = aligned_alloc(VECTOR_BYTES, size);
    if (!bytes)
        out_of_memory();
    return memset(bytes, 0, size);
}

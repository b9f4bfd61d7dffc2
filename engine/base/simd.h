// Marks a function whose loops the compiler vectorises. On x86-64 it is built for AVX-512, for AVX2
// and for the baseline, and the loader picks one, so the binary stays portable.
#pragma once

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

#if defined(__clang__)
#define VECTORIZED
#elif defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define VECTORIZED                                                                                 \
    __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"),                   \
                   optimize("vect-cost-model=dynamic")))
#else
#define VECTORIZED __attribute__((optimize("tree-vectorize", "vect-cost-model=dynamic")))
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

// The wrappers of malloc's family and of mmap. The usual operator new, strdup, reallocarray and the
// like end up here too, and their callers are found by unwinding.
#include "agent/agent.h"

#include <stdarg.h>

#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif

#define ALLOCATE(size, call) (enter_allocator() ? leave_with_block(call, size, CALLER()) : (call))

static inline void *leave_with_block(void *block, size_t size, uint64_t caller) {
    if (block)
        log_block(LOG_ALLOCATE, block, size, caller);
    leave_allocator();
    return block;
}

EXPORT void *malloc(size_t size) {
    return ALLOCATE(size, next.malloc(size));
}

EXPORT void *calloc(size_t nmemb, size_t size) {
    if (agent_features() & FEATURE_SAMPLES)
        sampler_notice_first_thread();
    if (UNLIKELY(!next.calloc))
        return NULL; // dlsym asks before glibc 2.34, and can do without
    return ALLOCATE(nmemb * size, next.calloc(nmemb, size));
}

EXPORT void *aligned_alloc(size_t alignment, size_t size) {
    return ALLOCATE(size, next.aligned_alloc(alignment, size));
}

EXPORT void *memalign(size_t alignment, size_t size) {
    return ALLOCATE(size, next.memalign(alignment, size));
}

EXPORT void *valloc(size_t size) {
    return ALLOCATE(size, next.valloc(size));
}

EXPORT void *pvalloc(size_t size) {
    return ALLOCATE(size, next.pvalloc(size));
}

EXPORT int posix_memalign(void **memptr, size_t alignment, size_t size) {
    if (!enter_allocator())
        return next.posix_memalign(memptr, alignment, size);
    int result = next.posix_memalign(memptr, alignment, size);
    leave_with_block(result == 0 ? *memptr : NULL, size, CALLER());
    return result;
}

// When it fails, the old block lives on without a site.
EXPORT void *realloc(void *ptr, size_t size) {
    if (!enter_allocator())
        return next.realloc(ptr, size);
    if (ptr)
        log_free(ptr);
    return leave_with_block(next.realloc(ptr, size), size, CALLER());
}

EXPORT void free(void *ptr) {
    if (!enter_allocator()) {
        next.free(ptr);
        return;
    }
    if (ptr)
        log_free(ptr);
    next.free(ptr);
    leave_allocator();
}

static size_t whole_pages(size_t size) {
    return (size + agent.page_size - 1) & -agent.page_size;
}

// A mapping of a file is no block: its name says more than its caller does.
EXPORT void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset) {
    if (!enter_allocator())
        return next.mmap(addr, len, prot, flags, fd, offset);
    void *start = next.mmap(addr, len, prot, flags, fd, offset);
    if (start != MAP_FAILED && flags & MAP_ANONYMOUS)
        log_block(LOG_MAP, start, whole_pages(len), CALLER());
    else if (start != MAP_FAILED)
        log_unmap(start, whole_pages(len));
    leave_allocator();
    return start;
}

EXPORT __typeof__(mmap64) mmap64 __attribute__((alias("mmap")));

EXPORT int munmap(void *addr, size_t len) {
    if (!enter_allocator())
        return next.munmap(addr, len);
    log_unmap(addr, whole_pages(len));
    int result = next.munmap(addr, len);
    leave_allocator();
    return result;
}

EXPORT void *mremap(void *addr, size_t old_len, size_t new_len, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    void *target = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    if (!enter_allocator())
        return next.mremap(addr, old_len, new_len, flags, target);
    log_unmap(addr, whole_pages(old_len));
    void *start = next.mremap(addr, old_len, new_len, flags, target);
    if (start != MAP_FAILED)
        log_block(LOG_MAP, start, whole_pages(new_len), CALLER());
    leave_allocator();
    return start;
}

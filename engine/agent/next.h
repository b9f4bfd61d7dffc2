// The definitions that the program would have used, were the agent not in front of them.
#pragma once

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <threads.h>
#include <unistd.h>

// The allocator comes first: a look-up that fails allocates.
// clang-format off
#define EACH_NEXT(X)                                                                               \
    X(malloc) X(free) X(calloc) X(realloc) X(posix_memalign) X(aligned_alloc) X(memalign)          \
    X(valloc) X(pvalloc) X(mmap) X(munmap) X(mremap)                                               \
    X(pthread_mutex_lock) X(pthread_mutex_trylock)                                                 \
    X(pthread_mutex_timedlock) X(pthread_mutex_clocklock)                                          \
    X(pthread_rwlock_rdlock) X(pthread_rwlock_tryrdlock)                                           \
    X(pthread_rwlock_timedrdlock) X(pthread_rwlock_clockrdlock)                                    \
    X(pthread_rwlock_wrlock) X(pthread_rwlock_trywrlock)                                           \
    X(pthread_rwlock_timedwrlock) X(pthread_rwlock_clockwrlock)                                    \
    X(pthread_spin_lock) X(pthread_spin_trylock)                                                   \
    X(pthread_cond_wait) X(pthread_cond_timedwait) X(pthread_cond_clockwait)                       \
    X(sem_wait) X(sem_trywait) X(sem_timedwait) X(sem_clockwait) X(pthread_barrier_wait)           \
    X(pthread_join) X(pthread_timedjoin_np) X(pthread_clockjoin_np)                                \
    X(pthread_create) X(thrd_create) X(dlclose) X(_exit)
// clang-format on

struct next_functions {
#define DECLARE(name) __typeof__(name) *name;
    EACH_NEXT(DECLARE)
#undef DECLARE
};

extern __attribute__((visibility("hidden"))) struct next_functions next;

// All at once and early, since a look-up takes the loader's lock.
void find_next_functions(void);

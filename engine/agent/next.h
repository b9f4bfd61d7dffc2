// The definitions that the program would have used, were the agent not in front of them.
#pragma once

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <threads.h>
#include <unistd.h>

#if !__GLIBC_PREREQ(2, 30)
int pthread_mutex_clocklock(pthread_mutex_t *, clockid_t, const struct timespec *);
int pthread_rwlock_clockrdlock(pthread_rwlock_t *, clockid_t, const struct timespec *);
int pthread_rwlock_clockwrlock(pthread_rwlock_t *, clockid_t, const struct timespec *);
int pthread_cond_clockwait(pthread_cond_t *, pthread_mutex_t *, clockid_t, const struct timespec *);
int sem_clockwait(sem_t *, clockid_t, const struct timespec *);
#endif
#if !__GLIBC_PREREQ(2, 31)
int pthread_clockjoin_np(pthread_t, void **, clockid_t, const struct timespec *);
#endif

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
    X(pthread_mutex_unlock) X(pthread_rwlock_unlock) X(pthread_spin_unlock) X(sem_post)            \
    X(pthread_cond_signal) X(pthread_cond_broadcast)                                               \
    X(pthread_join) X(pthread_timedjoin_np) X(pthread_clockjoin_np)                                \
    X(pthread_create) X(thrd_create) X(pthread_cancel) X(dlclose) X(_exit)                         \
    X(sigaltstack) X(setrlimit) X(prlimit) X(mlockall) X(setns) X(prctl) X(syscall)                \
    X(clock_gettime) X(getauxval)
// clang-format on

struct next_functions {
#define DECLARE(name) __typeof__(name) *name;
    EACH_NEXT(DECLARE)
#undef DECLARE
    bool is_glibc; // else musl
};

extern __attribute__((visibility("hidden"))) struct next_functions next;

// All at once and early, since a look-up takes the loader's lock.
void find_next_functions(void);
// The program must not find them in dlerror.
void forget_lookup_errors(void);

const void *module_of(const void *address);
// False for a function of an allocator, a sanitizer or another preloaded library.
bool is_libcs_own(const void *function);

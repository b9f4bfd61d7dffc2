// The wrappers of everything that waits. Where it changes nothing, the lock is tried first, so that
// only a real wait reads the clock.
#include "agent/agent.h"

// Exports a wrapper only to callers that ask for one version of its function. A program that looks
// whether the function exists must not find the wrapper on a libc that lacks it.
#define EXPORT_AS(function, minor)                                                                 \
    EXPORT __typeof__(function) versioned_##function##minor                                        \
        __attribute__((alias("wrap_" #function)));                                                 \
    __asm__(".symver versioned_" #function #minor ", " #function "@GLIBC_2." #minor)
#define EXPORT_SINCE(function, minor)                                                              \
    EXPORT_AS(function, minor);                                                                    \
    EXPORT_AS(function, 34)

#define TIMED(kind, lock, size, call)                                                              \
    ({                                                                                             \
        struct wait wait_;                                                                         \
        wait_begin(&wait_, kind, lock, size);                                                      \
        int result_ = (call);                                                                      \
        wait_end(&wait_);                                                                          \
        result_;                                                                                   \
    })

// Times `call` unless `passes` says that it need not be, or `attempt` does its work at once.
#define TRY_THEN_TIME(kind, lock, passes, attempt, call)                                           \
    (!tracing() || (passes) ? (call) : (attempt) == 0 ? 0 : TIMED(kind, lock, sizeof *(lock), call))

enum {
    MUTEX_PROTOCOL_BITS = 16 | 32 | 64, // glibc's robust, priority-inheriting and -protecting
    THREAD_ID_REACH = 1024,             // a join sleeps on a word this near the start of pthread_t
};

static inline bool tracing(void) {
    return agent_features() & FEATURE_WAITS;
}

// Some calls refuse a bad deadline even when the lock is free, which a try would hide.
static bool is_refused(clockid_t clock, const struct timespec *deadline) {
    return (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC) ||
           (deadline && (uint64_t)deadline->tv_nsec >= SECOND);
}

// Mutexes.

// A failed try can leave a mark on a mutex with a protocol, and in a process of one thread a try
// is much dearer than libc's lock. For those, the lock word is only looked at. musl's lock
// begins with a try in any case.
static inline bool may_try(const pthread_mutex_t *mutex) {
    return !is_known_to_have_one_thread() &&
           (!next.is_glibc || !(mutex->__data.__kind & MUTEX_PROTOCOL_BITS));
}

static inline bool looks_free(pthread_mutex_t *mutex) {
    return !may_try(mutex) && __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) == 0;
}

static inline int try_mutex(pthread_mutex_t *mutex) {
    return may_try(mutex) ? next.pthread_mutex_trylock(mutex) : EBUSY;
}

static __attribute__((noinline)) int wait_for_mutex(pthread_mutex_t *mutex) {
    return TIMED(AGENT_WAIT_MUTEX, mutex, sizeof *mutex, next.pthread_mutex_lock(mutex));
}

EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex) {
    if (!tracing() || looks_free(mutex))
        return next.pthread_mutex_lock(mutex);
    return LIKELY(try_mutex(mutex) == 0) ? 0 : wait_for_mutex(mutex);
}

EXPORT int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *abstime) {
    return TRY_THEN_TIME(AGENT_WAIT_MUTEX, mutex, looks_free(mutex), try_mutex(mutex),
                         next.pthread_mutex_timedlock(mutex, abstime));
}

static int wrap_pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clockid,
                                        const struct timespec *abstime) {
    return TRY_THEN_TIME(AGENT_WAIT_MUTEX, mutex, is_refused(clockid, NULL) || looks_free(mutex),
                         try_mutex(mutex), next.pthread_mutex_clocklock(mutex, clockid, abstime));
}
EXPORT_SINCE(pthread_mutex_clocklock, 30);

// Read-write locks and spin locks.

EXPORT int pthread_rwlock_rdlock(pthread_rwlock_t *rwlock) {
    return TRY_THEN_TIME(AGENT_WAIT_READ_LOCK, rwlock, false, next.pthread_rwlock_tryrdlock(rwlock),
                         next.pthread_rwlock_rdlock(rwlock));
}

EXPORT int pthread_rwlock_timedrdlock(pthread_rwlock_t *rwlock, const struct timespec *abstime) {
    return TRY_THEN_TIME(AGENT_WAIT_READ_LOCK, rwlock, is_refused(CLOCK_REALTIME, abstime),
                         next.pthread_rwlock_tryrdlock(rwlock),
                         next.pthread_rwlock_timedrdlock(rwlock, abstime));
}

static int wrap_pthread_rwlock_clockrdlock(pthread_rwlock_t *rwlock, clockid_t clockid,
                                           const struct timespec *abstime) {
    return TRY_THEN_TIME(AGENT_WAIT_READ_LOCK, rwlock, is_refused(clockid, abstime),
                         next.pthread_rwlock_tryrdlock(rwlock),
                         next.pthread_rwlock_clockrdlock(rwlock, clockid, abstime));
}
EXPORT_SINCE(pthread_rwlock_clockrdlock, 30);

EXPORT int pthread_rwlock_wrlock(pthread_rwlock_t *rwlock) {
    return TRY_THEN_TIME(AGENT_WAIT_WRITE_LOCK, rwlock, false,
                         next.pthread_rwlock_trywrlock(rwlock), next.pthread_rwlock_wrlock(rwlock));
}

EXPORT int pthread_rwlock_timedwrlock(pthread_rwlock_t *rwlock, const struct timespec *abstime) {
    return TRY_THEN_TIME(AGENT_WAIT_WRITE_LOCK, rwlock, is_refused(CLOCK_REALTIME, abstime),
                         next.pthread_rwlock_trywrlock(rwlock),
                         next.pthread_rwlock_timedwrlock(rwlock, abstime));
}

static int wrap_pthread_rwlock_clockwrlock(pthread_rwlock_t *rwlock, clockid_t clockid,
                                           const struct timespec *abstime) {
    return TRY_THEN_TIME(AGENT_WAIT_WRITE_LOCK, rwlock, is_refused(clockid, abstime),
                         next.pthread_rwlock_trywrlock(rwlock),
                         next.pthread_rwlock_clockwrlock(rwlock, clockid, abstime));
}
EXPORT_SINCE(pthread_rwlock_clockwrlock, 30);

EXPORT int pthread_spin_lock(pthread_spinlock_t *lock) {
    return TRY_THEN_TIME(AGENT_WAIT_SPIN_LOCK, lock, false, next.pthread_spin_trylock(lock),
                         next.pthread_spin_lock(lock));
}

// Semaphores and barriers.

static int try_semaphore(sem_t *semaphore) {
    KEEP_ERRNO;
    return next.sem_trywait(semaphore);
}

// sem_wait and sem_timedwait act on a pending cancellation even when they need not wait.
static int cancel_or_try_semaphore(sem_t *semaphore) {
    pthread_testcancel();
    return try_semaphore(semaphore);
}

EXPORT int sem_wait(sem_t *sem) {
    return TRY_THEN_TIME(AGENT_WAIT_SEMAPHORE, sem, false, cancel_or_try_semaphore(sem),
                         next.sem_wait(sem));
}

EXPORT int sem_timedwait(sem_t *sem, const struct timespec *abstime) {
    return TRY_THEN_TIME(AGENT_WAIT_SEMAPHORE, sem, is_refused(CLOCK_REALTIME, abstime),
                         cancel_or_try_semaphore(sem), next.sem_timedwait(sem, abstime));
}

static int wrap_sem_clockwait(sem_t *sem, clockid_t clock, const struct timespec *abstime) {
    return TRY_THEN_TIME(AGENT_WAIT_SEMAPHORE, sem, is_refused(clock, abstime), try_semaphore(sem),
                         next.sem_clockwait(sem, clock, abstime));
}
EXPORT_SINCE(sem_clockwait, 30);

EXPORT int pthread_barrier_wait(pthread_barrier_t *barrier) {
    if (!tracing())
        return next.pthread_barrier_wait(barrier);
    note_release(AGENT_WAIT_BARRIER, barrier, __builtin_return_address(0)); // it may be the last
    return TIMED(AGENT_WAIT_BARRIER, barrier, sizeof *barrier, next.pthread_barrier_wait(barrier));
}

// Conditions, whose waits include taking the mutex again, and joins.

#define TIME_CONDITION(condition, mutex, call)                                                     \
    (tracing() ? (mark_traced(mutex, sizeof *(mutex)),                                             \
                  note_release(AGENT_WAIT_MUTEX, mutex, __builtin_return_address(0)),              \
                  TIMED(AGENT_WAIT_CONDITION, condition, sizeof *(condition), call))               \
               : (call))

#define TIME_JOIN(thread, call)                                                                    \
    (tracing() ? TIMED(AGENT_WAIT_JOIN, (void *)(thread), THREAD_ID_REACH, call) : (call))

#ifdef __x86_64__ // programs built for its older condition variable go straight to libc
__asm__(".symver pthread_cond_wait, pthread_cond_wait@@@GLIBC_2.3.2\n"
        ".symver pthread_cond_timedwait, pthread_cond_timedwait@@@GLIBC_2.3.2");
#endif

EXPORT int pthread_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex) {
    return TIME_CONDITION(cond, mutex, next.pthread_cond_wait(cond, mutex));
}

EXPORT int pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex,
                                  const struct timespec *abstime) {
    return TIME_CONDITION(cond, mutex, next.pthread_cond_timedwait(cond, mutex, abstime));
}

static int wrap_pthread_cond_clockwait(pthread_cond_t *cond, pthread_mutex_t *mutex,
                                       clockid_t clock_id, const struct timespec *abstime) {
    return TIME_CONDITION(cond, mutex, next.pthread_cond_clockwait(cond, mutex, clock_id, abstime));
}
EXPORT_SINCE(pthread_cond_clockwait, 30);

EXPORT int pthread_join(pthread_t th, void **thread_return) {
    return TIME_JOIN(th, next.pthread_join(th, thread_return));
}

EXPORT int pthread_timedjoin_np(pthread_t th, void **thread_return,
                                const struct timespec *abstime) {
    return TIME_JOIN(th, next.pthread_timedjoin_np(th, thread_return, abstime));
}

static int wrap_pthread_clockjoin_np(pthread_t th, void **thread_return, clockid_t clockid,
                                     const struct timespec *abstime) {
    return TIME_JOIN(th, next.pthread_clockjoin_np(th, thread_return, clockid, abstime));
}
EXPORT_SINCE(pthread_clockjoin_np, 31);

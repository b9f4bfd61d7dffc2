// The wrappers of what ends others' waits. A release that someone waits for leaves a note, which
// the waiter sends on with its wait, and now and then sends its own stack.
#include "agent/agent.h"

static struct release_note *note_of(const volatile void *lock) {
    return &agent.board->notes[spread_bits((uintptr_t)lock, RELEASE_NOTE_COUNT)];
}

void count_waiter_in(const volatile void *lock, uint64_t now) {
    struct release_note *note = note_of(lock);
    if (atomic_fetch_add_explicit(&note->waiters, 1, memory_order_relaxed) == 0)
        atomic_store_explicit(&note->held_since, now, memory_order_relaxed);
}

// A note may be torn by the next release. Then it names that one, or fails the test of its time.
void count_waiter_out(struct agent_wait *wait, uint64_t now) {
    struct release_note *note = note_of((void *)(uintptr_t)wait->lock);
    atomic_fetch_sub_explicit(&note->waiters, 1, memory_order_relaxed);
    struct agent_release last = note->last;
    if (note->lock == wait->lock && last.time >= wait->began && last.time <= now)
        wait->release = last;
}

static inline bool is_awaited(const volatile void *lock) {
    return agent_features() & FEATURE_WAITS &&
           atomic_load_explicit(&note_of(lock)->waiters, memory_order_relaxed) && this_thread.tid;
}

struct release {
    struct agent_wait wait;
    bool sends_stack;
};

static struct release leave_note(enum agent_wait_kind kind, const volatile void *lock, void *call,
                                 bool wakes_all) {
    KEEP_ERRNO;
    struct release_note *note = note_of(lock);
    uint64_t now = agent_now();
    uint64_t since = atomic_exchange_explicit(&note->held_since, now, memory_order_relaxed);
    struct agent_release release = {now, (uintptr_t)call, this_thread.tid, wakes_all};
    note->lock = (uintptr_t)lock;
    note->last = release;
    return (struct release){
        {.lock = (uintptr_t)lock, .began = now, .kind = kind, .period = 1, .release = release},
        choose_period(now > since ? now - since : 0)};
}

// Afterwards, so as not to hold the lock for longer.
static __attribute__((noinline)) void send_stack(const struct release *release) {
    KEEP_ERRNO;
    struct agent_message message;
    begin_message(&message, AGENT_RELEASE);
    message.wait = release->wait;
    message.state.known = capture_registers(message.state.registers);
    uintptr_t pointer = (uintptr_t)message.state.registers[REGISTER_SP];
    send_message(&message, (void *)pointer, readable_stack_bytes(pointer, WAIT_MESSAGE_BYTES));
}

#define RELEASE(kind, lock, wakes_all, call)                                                       \
    ({                                                                                             \
        if (LIKELY(!is_awaited(lock)))                                                             \
            return (call);                                                                         \
        struct release release_ = leave_note(kind, lock, __builtin_return_address(0), wakes_all);  \
        int result_ = (call);                                                                      \
        if (release_.sends_stack && agent_features())                                              \
            send_stack(&release_);                                                                 \
        result_;                                                                                   \
    })

void note_release(enum agent_wait_kind kind, const volatile void *lock, void *call) {
    if (!is_awaited(lock))
        return;
    struct release release = leave_note(kind, lock, call, kind == AGENT_WAIT_BARRIER);
    if (release.sends_stack)
        send_stack(&release);
}

EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    return RELEASE(AGENT_WAIT_MUTEX, mutex, false, next.pthread_mutex_unlock(mutex));
}

EXPORT int pthread_rwlock_unlock(pthread_rwlock_t *rwlock) {
    return RELEASE(AGENT_WAIT_WRITE_LOCK, rwlock, false, next.pthread_rwlock_unlock(rwlock));
}

EXPORT int pthread_spin_unlock(pthread_spinlock_t *lock) {
    return RELEASE(AGENT_WAIT_SPIN_LOCK, lock, false, next.pthread_spin_unlock(lock));
}

EXPORT int sem_post(sem_t *sem) {
    return RELEASE(AGENT_WAIT_SEMAPHORE, sem, false, next.sem_post(sem));
}

#ifdef __x86_64__ // as for the waits
__asm__(".symver pthread_cond_signal, pthread_cond_signal@@@GLIBC_2.3.2\n"
        ".symver pthread_cond_broadcast, pthread_cond_broadcast@@@GLIBC_2.3.2");
#endif

EXPORT int pthread_cond_signal(pthread_cond_t *cond) {
    return RELEASE(AGENT_WAIT_CONDITION, cond, false, next.pthread_cond_signal(cond));
}

EXPORT int pthread_cond_broadcast(pthread_cond_t *cond) {
    return RELEASE(AGENT_WAIT_CONDITION, cond, true, next.pthread_cond_broadcast(cond));
}

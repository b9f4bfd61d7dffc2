// Times a wait. It is posted on the board as it begins, where the recorder finds it should it last,
// and sent as a message when it ends.
#include "agent/agent.h"

// glibc runs these handlers both when a thread is cancelled and when longjmp leaves their frame,
// and they need no unwinder library. musl's would be left dangling by longjmp, so there a wait that
// is left either way ends with the thread's next wait, or with the thread.
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *),
                           void *argument);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);

enum {
    WAIT_STACK_BYTES = WAIT_MESSAGE_BYTES - sizeof(struct agent_message),
    MUSL_FRAME_REACH = 512,
};

static struct waiter *claim_waiter(void) {
    adopt_thread();
    struct wait_board *board = agent.board;
    for (uint32_t i = 0; may_use_item(PART_WAITERS, i); i++) {
        uint64_t nobody = 0;
        if (board->waiters[i].owner ||
            !atomic_compare_exchange_strong(&board->waiters[i].owner, &nobody,
                                            owner_of(agent.pid, this_thread.tid)))
            continue;
        uint32_t used = board->waiters_used;
        while (used <= i && !atomic_compare_exchange_weak(&board->waiters_used, &used, i + 1))
            continue;
        return &board->waiters[i];
    }
    agent.channel->lost_waits++;
    return NULL;
}

void mark_traced(const volatile void *lock, size_t lock_size) {
    uint64_t address = (uintptr_t)lock;
    uint64_t mark = address | (uint64_t)lock_size << LOCK_SIZE_SHIFT;
    _Atomic uint64_t *entry = &agent.board->traced_locks[traced_lock_index(agent.pid, address)];
    if (atomic_load_explicit(entry, memory_order_relaxed) != mark)
        atomic_store_explicit(entry, mark, memory_order_relaxed);
}

static struct agent_message *message_of(const struct waiter *waiter) {
    return &agent.board->messages[waiter - agent.board->waiters].message;
}

// A short one is kept with a chance in proportion to its length, so that sums are right on average.
uint32_t choose_period(uint64_t length) {
    const struct channel *channel = agent.channel;
    if (channel->paused || length < channel->wait_threshold)
        return 0;
    uint64_t period = channel->thin_below / (length + 1) + 1;
    if (period == 1)
        return 1;
    return (next_random() >> 32) % period == 0 ? period : 0;
}

static void finish_wait(void *context) {
    struct waiter *waiter = context;
    // After a fork in a signal handler, the wait is the parent's.
    if (waiter != this_thread.waiter || !this_thread.waiting)
        return;
    if (agent.has_withdrawn)
        waiter->began = 0;
    if (!agent_features())
        return;
    KEEP_ERRNO;
    struct agent_message *message = message_of(waiter);
    atomic_store_explicit(&waiter->began, 0, memory_order_relaxed);
    atomic_thread_fence(memory_order_release); // withdrawn before the message changes
    message->time = agent_now();
    count_waiter_out(&message->wait, message->time);
    uint64_t began = message->wait.began;
    size_t size = message->data_size < WAIT_STACK_BYTES ? message->data_size : WAIT_STACK_BYTES;
    if (atomic_load_explicit(&waiter->stack_taken, memory_order_relaxed) == began) {
        size = 0;
        message->wait.period = !agent.channel->paused;
    } else {
        message->wait.period = choose_period(message->time - began);
    }
    if (message->wait.period && !send_message(message, message->data, size))
        agent.channel->lost_waits += message->wait.period;
    atomic_signal_fence(memory_order_seq_cst);
    this_thread.waiting = NULL;
}

void release_waiter(void) {
    if (!this_thread.waiter)
        return;
    finish_wait(this_thread.waiter);
    this_thread.waiter->began = 0;
    this_thread.waiter->owner = 0;
    this_thread.waiter = NULL;
}

void wait_begin(struct wait *wait, enum agent_wait_kind kind, const volatile void *lock,
                size_t lock_size) {
    wait->waiter = NULL;
    if (!next.is_glibc && wait >= this_thread.waiting)
        finish_wait(this_thread.waiter);
    if (this_thread.waiting || this_thread.ended || agent_is_closed())
        return;
    KEEP_ERRNO;
    this_thread.waiting = wait;
    atomic_signal_fence(memory_order_seq_cst); // a handler that waits must see it
    if (!this_thread.waiter && !(this_thread.waiter = claim_waiter())) {
        this_thread.waiting = NULL;
        return;
    }
    wait->waiter = this_thread.waiter;
    if (next.is_glibc)
        _pthread_cleanup_push(&wait->cleanup, finish_wait, wait->waiter);
    else if (kind == AGENT_WAIT_CONDITION) // musl sleeps on a word in its own frame
        mark_traced((char *)((uintptr_t)wait & -16) - MUSL_FRAME_REACH, MUSL_FRAME_REACH);
    mark_traced(lock, lock_size);

    struct agent_message *message = message_of(wait->waiter);
    begin_message(message, AGENT_WAIT);
    message->wait = (struct agent_wait){
        .lock = (uintptr_t)lock, .began = message->time, .kind = kind, .period = 1};
    count_waiter_in(lock, message->time);
    message->state.known = capture_registers(message->state.registers);
    uintptr_t pointer = (uintptr_t)message->state.registers[REGISTER_SP];
    size_t size = readable_stack_bytes(pointer, WAIT_STACK_BYTES);
    copy_bytes(message->data, (void *)pointer, size);
    message->data_size = size;
    // Release: the message is whole before the recorder sees that a wait is on.
    atomic_store_explicit(&wait->waiter->began, message->time, memory_order_release);
}

void wait_end(struct wait *wait) {
    if (!wait->waiter)
        return;
    if (next.is_glibc)
        _pthread_cleanup_pop(&wait->cleanup, 0);
    finish_wait(wait->waiter);
}

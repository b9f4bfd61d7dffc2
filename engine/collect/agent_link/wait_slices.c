#include "collect/agent_link/wait_slices.h"

#include "collect/agent_link/liveness.h"
#include "store/event.h"

#include <pthread.h>
#include <string.h>

_Static_assert((int)AGENT_WAIT_BARRIER == WAIT_BARRIER && (int)AGENT_WAIT_JOIN == WAIT_JOIN,
               "the agent's kinds of wait are the store's");

// A wait is reported before it ends only once it is too long to be sampled, and no shorter than
// this.
#define SHORTEST_OPEN_WAIT (10 * MILLISECOND)
#define THINNING_LIMIT (2 * SECOND) // enough when every place on the board is in use

enum {
    CALIBRATED_WAITS_A_SECOND = 5000,
    MOST_WAITS_A_SECOND = 50000, // beyond this, unwinding would fall behind and lose some unevenly
    STACK_BYTES_A_DRAIN = 1 << 20, // of waits in progress; the rest are reported a little later
    BURST_BYTES = 2 << 20, // in one drain, beyond which waits are sampled before agents are told
    SLICES_A_STACK = 64,   // in case the first was lost
    THRESHOLD_FACTOR = 5,
    LOCK_REACH = 1024, // the largest size that the agent marks
};

// A few times what it costs to trace a wait that takes no time.
uint64_t calibrate_wait_threshold(void) {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    char stack[4096] = "", copy[sizeof stack];
    uint64_t least = UINT64_MAX;
    for (int round = 0; round < 16; round++) {
        enum {
            TRIES = 32
        };
        uint64_t start = monotonic_now();
        for (int i = 0; i < TRIES; i++) {
            monotonic_now();
            memcpy(copy, stack, sizeof stack);
            __asm__ volatile("" : : "r"(copy), "r"(stack) : "memory");
            pthread_mutex_lock(&mutex);
            pthread_mutex_unlock(&mutex);
            monotonic_now();
        }
        least = min_u64(least, (monotonic_now() - start) / TRIES);
    }
    return THRESHOLD_FACTOR * least;
}

static void pace_waits(struct agent_link *link, uint64_t now) {
    struct wait_reader *waits = &link->waits;
    if (now - waits->paced_at < 10 * MILLISECOND)
        return;
    bool calibrated = link->options.sync == SYNC_CALIBRATE;
    uint64_t limit = calibrated ? CALIBRATED_WAITS_A_SECOND : MOST_WAITS_A_SECOND;
    uint64_t rate = waits->arrivals * SECOND / (now - waits->paced_at);
    if (rate > limit)
        waits->thin_below = max_u64(waits->thin_below, MICROSECOND) * (rate / limit + 1);
    else if (rate < limit / 2)
        waits->thin_below -= (waits->thin_below + 3) / 4;
    waits->thin_below = min_u64(waits->thin_below, THINNING_LIMIT);
    if (calibrated)
        waits->thin_below = max_u64(waits->thin_below, link->totals.sync_threshold);
    link->channel->thin_below = waits->thin_below;
    waits->paced_at = now;
    waits->arrivals = 0;
}

static uint64_t boundary_before(const struct agent_link *link, uint64_t time) {
    return time - (time - link->origin) % AGENT_SLICE;
}

static bool is_sound(const struct agent_link *link, const struct agent_message *message) {
    return message->wait.began >= link->created_at && message->wait.began <= message->time &&
           message->wait.kind <= AGENT_WAIT_JOIN && message->wait.period &&
           message->state.red_zone == 0;
}

// Whether the slice from then on is the first of its wait to be reported.
static bool is_first_slice(const struct agent_link *link, uint64_t began, uint64_t from) {
    return from <= began || from <= link->origin || from <= link->resumed_at;
}

static void add_slices(struct agent_link *link, const struct agent_message *message, uint64_t from,
                       uint64_t until) {
    uint64_t resumed_at = link->resumed_at;
    from = max_u64(from, max_u64(link->origin, resumed_at < until ? resumed_at : 0));
    struct agent_message slice = *message;
    for (; from < until; from = slice.time) {
        slice.wait.slice_start = from;
        slice.time = min_u64(boundary_before(link, from) + AGENT_SLICE, until);
        bool has_stack = is_first_slice(link, slice.wait.began, from) ||
                         (from / AGENT_SLICE + slice.tid) % SLICES_A_STACK == 0;
        slice.data_size = has_stack ? message->data_size : 0;
        batch_add(&link->outgoing, &slice, message->data);
        link->totals.waits += from == slice.wait.began;
    }
}

static uint64_t reported_until(const struct agent_link *link, uint64_t owner, uint64_t began) {
    const struct map_entry *entry = map_find(&link->waits.reported, owner, began);
    return entry ? entry->number : began;
}

void agent_link_thin(struct agent_link *link, uint64_t one_in) {
    link->waits.backlog_thinning = one_in - 1;
}

void expect_bytes(struct agent_link *link, size_t bytes) {
    link->waits.one_in = (bytes / BURST_BYTES + 1) * (link->waits.backlog_thinning + 1);
}

bool admit_message(struct agent_link *link, struct agent_message *head) {
    if (head->kind != AGENT_WAIT && head->kind != AGENT_RELEASE)
        return true;
    struct wait_reader *waits = &link->waits;
    uint64_t began = head->wait.began;
    waits->arrivals++;
    if (waits->one_in == 1 || head->time - began >= THINNING_LIMIT ||
        reported_until(link, owner_of(head->pid, head->tid), began) != began)
        return true;
    if (head->kind == AGENT_WAIT)
        head->wait.period = (uint32_t)min_u64(head->wait.period * waits->one_in, UINT32_MAX);
    return hash_number(waits->draws++) % waits->one_in == 0;
}

void slice_ended_wait(struct agent_link *link, const struct agent_message *message) {
    if (!is_sound(link, message)) {
        link->totals.damaged++;
        return;
    }
    uint64_t owner = owner_of(message->pid, message->tid);
    add_slices(link, message, reported_until(link, owner, message->wait.began), message->time);
    map_remove(&link->waits.reported, owner, message->wait.began);
}

void pass_release(struct agent_link *link, const struct agent_message *message) {
    if (!is_sound(link, message))
        link->totals.damaged++;
    else if (!link->paused)
        batch_add(&link->outgoing, message, message->data);
}

static void free_waiter(struct waiter *waiter, uint64_t owner) {
    if (waiter->owner != owner)
        return; // given back just before its thread ended, and perhaps taken again
    waiter->began = 0;
    atomic_compare_exchange_strong(&waiter->owner, &owner, 0);
}

static size_t waiters_used(const struct wait_board *board) {
    return min_u64(board->waiters_used, WAITER_COUNT);
}

// The thread that execs takes over the first thread's id, so that one does not look gone.
void drop_waits_before_exec(struct agent_link *link, const struct agent_message *exec) {
    struct waiter *waiters = link->board->waiters;
    for (size_t i = 0, count = waiters_used(link->board); i < count; i++) {
        uint64_t owner = waiters[i].owner, began = waiters[i].began;
        if (owner >> 32 == exec->pid && began && began < exec->time)
            free_waiter(&waiters[i], owner);
    }
}

static bool copy_open_wait(const struct agent_link *link, size_t index, uint64_t owner,
                           uint64_t began, union wait_message *copy) {
    const union wait_message *posted = &link->board->messages[index];
    struct agent_message *message = &copy->message;
    *message = posted->message;
    if (message->data_size > sizeof *copy - sizeof *message)
        return false;
    memcpy(message->data, posted->message.data, message->data_size);
    atomic_thread_fence(memory_order_acquire); // the copy is made before `began` is read again
    return link->board->waiters[index].began == began && message->wait.began == began &&
           message->kind == AGENT_WAIT && owner_of(message->pid, message->tid) == owner &&
           is_sound(link, message);
}

static void slice_open_wait(struct agent_link *link, size_t index, uint64_t now, bool last) {
    struct waiter *waiter = &link->board->waiters[index];
    uint64_t began = waiter->began, owner = waiter->owner;
    uint64_t until = last ? now : boundary_before(link, now);
    uint64_t threshold = link->options.sync == SYNC_THRESHOLD ? link->options.sync_threshold : 0;
    if (!began || reported_until(link, owner, began) >= until ||
        now - began <
            max_u64(threshold, last ? 0 : max_u64(SHORTEST_OPEN_WAIT, link->waits.thin_below)))
        return;
    bool is_first = is_first_slice(link, began, reported_until(link, owner, began));
    if (is_first && !last && link->waits.stack_bytes * link->waits.one_in > STACK_BYTES_A_DRAIN)
        return;
    // The recording ends as the first process does, so that one's waits lasted until now.
    if (!(last && owner >> 32 == link->first_pid) && owner_is_gone(owner)) {
        free_waiter(waiter, owner);
        return;
    }
    union wait_message copy;
    if (!copy_open_wait(link, index, owner, began, &copy))
        return;
    if (!link->paused)
        add_slices(link, &copy.message, reported_until(link, owner, began), until);
    link->waits.stack_bytes += is_first ? copy.message.data_size : 0;
    link->waits.arrivals += is_first;
    waiter->stack_taken = link->paused ? 0 : began;
    map_insert(&link->waits.reported, owner, began, NULL)->number = until;
}

// Forgets waits whose end never came, and frees the places of threads that were killed.
static void sweep_board(struct agent_link *link, uint64_t now) {
    struct map kept = {0}, *reported = &link->waits.reported;
    for (struct map_entry *entry = NULL; (entry = map_next(reported, entry));)
        if (entry->number + 60 * SECOND > now)
            map_insert(&kept, entry->key, entry->subkey, NULL)->number = entry->number;
    map_deinit(reported);
    *reported = kept;
    for (size_t i = 0, count = waiters_used(link->board); i < count; i++) {
        uint64_t owner = link->board->waiters[i].owner;
        if (owner && !link->board->waiters[i].began && owner_is_gone(owner))
            free_waiter(&link->board->waiters[i], owner);
    }
    link->waits.next_sweep = now + SECOND;
}

void slice_open_waits(struct agent_link *link, uint64_t now, bool last) {
    pace_waits(link, now);
    link->waits.stack_bytes = 0;
    for (size_t i = 0, count = waiters_used(link->board); i < count; i++)
        slice_open_wait(link, i, now, last);
    if (now >= link->waits.next_sweep)
        sweep_board(link, now);
}

bool agent_link_traces_futex(const struct agent_link *link, uint32_t pid, uint64_t address) {
    if (!link->board)
        return false;
    // Locks are small; only a pthread_t, which is well aligned, lies far before its futex.
    for (uint64_t start = address; address - start < LOCK_REACH;) {
        uint64_t mark = atomic_load_explicit(
            &link->board->traced_locks[traced_lock_index(pid, start)], memory_order_relaxed);
        if (mark % (UINT64_C(1) << LOCK_SIZE_SHIFT) == start &&
            address - start < mark >> LOCK_SIZE_SHIFT)
            return true;
        start = address - start < 64 ? start - 4 : (start - 1) & -UINT64_C(16);
    }
    return false;
}

#include "locate/naming/parked_waits.h"

#include "locate/naming/lock_calls.h"
#include "program/tasks.h"

#include <sys/sysinfo.h>

#define LEAST_PAUSE (5 * MILLISECOND)
#define LONGEST_STRETCH (500 * MILLISECOND) // that one poll stands for

enum {
    COST_RATIO = 100,
    STAND_INS_LIMIT = 64,
    FIRST_STAND_IN_TID = 5000000, // above any that Linux gives
};

struct stand_in {
    uint64_t thread;      // in TABLE_THREADS, once it is needed
    uint64_t wait, began; // which wait it was last given, and since when
    uint64_t polled;      // when that was
    struct event event;
};

struct polled_process {
    uint64_t polled;
    struct stand_in stand_ins[];
};

struct poll {
    struct naming *naming;
    struct thread *thread;
    struct polled_process *process;
    uint64_t from, start, now; // the last poll, and the stretch that this one stands for
    size_t count, limit;
    uint64_t waits[STAND_INS_LIMIT];
    struct event events[STAND_INS_LIMIT]; // of the waits that are new
};

void parked_waits_deinit(struct parked_waits *waits) {
    map_free_pointers(&waits->processes);
}

static struct stand_in *still_waiting(const struct poll *poll, uint64_t wait) {
    EACH(one, poll->process->stand_ins, poll->limit)
        if (one->wait == wait && one->polled == poll->from)
            return one;
    return NULL;
}

// A lock function keeps the time of its wait on the stack, so an unchanged stack is the same wait.
static bool take_wait(void *context, const struct parked_wait *parked) {
    struct poll *poll = context;
    uint64_t wait = hash_bytes(parked->user.stack, parked->user.stack_size) + parked->task;
    struct event *event = &poll->events[poll->count];
    poll->waits[poll->count++] = wait;
    if (!still_waiting(poll, wait)) {
        thread_stamp(poll->thread, event);
        event_set(event, COLUMN_KIND, KIND_WAIT);
        event_set(event, COLUMN_FLAGS, FLAG_WAIT | FLAG_POLLED);
        event_set(event, COLUMN_WAIT_KIND, parked->kind);
        event_set(event, COLUMN_VADDR, parked->lock);
        event_set(event, COLUMN_ORIGIN, ORIGIN_LOCK);
        thread_name_stack(poll->thread,
                          &(struct stack_sample){.user = parked->user, .starts_at_return = true},
                          event);
        end_stack_at_own_call(poll->naming, event);
        thread_name_data(poll->thread, &(struct data_clues){.user = parked->user}, event);
    }
    return poll->count < poll->limit;
}

static void write_slice(struct poll *poll, struct stand_in *one) {
    struct catalog *catalog = poll->naming->catalog;
    if (!one->thread) {
        struct thread_row row = {
            .process = catalog_thread(catalog, thread_id(poll->thread))->process,
            .tid = FIRST_STAND_IN_TID + (uint64_t)(one - poll->process->stand_ins),
            .thrid = NO_NUMBER,
            .started = NO_NUMBER,
            .ended = NO_NUMBER,
            .name = "parked goroutine"};
        one->thread = catalog_add_thread(catalog, &row);
    }
    one->polled = poll->now;
    event_set(&one->event, COLUMN_THREAD, one->thread);
    event_set(&one->event, COLUMN_TSTAMP, poll->start);
    naming_write_interval(poll->naming, &one->event, one->began, poll->now);
}

// A wait that goes on keeps its stand-in.
static void write_waits(struct poll *poll) {
    bool is_written[STAND_INS_LIMIT];
    for (size_t i = 0; i < poll->count; i++) {
        struct stand_in *one = still_waiting(poll, poll->waits[i]);
        is_written[i] = one || !poll->events[i].known;
        if (one)
            write_slice(poll, one);
    }
    struct stand_in *spare = poll->process->stand_ins;
    for (size_t i = 0; i < poll->count; i++) {
        if (is_written[i])
            continue;
        while (spare->polled == poll->now)
            spare++;
        *spare =
            (struct stand_in){spare->thread, poll->waits[i], poll->start, .event = poll->events[i]};
        write_slice(poll, spare);
    }
}

static void forget_ended(struct parked_waits *waits, uint64_t now) {
    AUTO_ARRAY number_list ended = {0};
    for (struct map_entry *entry = NULL; (entry = map_next(&waits->processes, entry));) {
        if (((const struct polled_process *)entry->pointer)->polled != now) {
            ARRAY_PUSH(&ended, entry->key);
            free(entry->pointer);
        }
    }
    ARRAY_EACH(space, &ended)
        map_remove(&waits->processes, *space, 0);
}

static uint64_t own_cpu_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

void parked_waits_poll(struct parked_waits *waits, struct naming *naming, uint64_t now,
                       bool is_paused) {
    if (now < waits->next_poll)
        return;
    uint64_t began = own_cpu_time();
    waits->stand_ins = waits->stand_ins ?: min_u64((uint64_t)get_nprocs(), STAND_INS_LIMIT);
    size_t place = 0;
    for (struct thread *thread;
         !is_paused && (thread = program_next_with_tasks(naming->program, &place));) {
        struct map_entry *entry =
            map_insert(&waits->processes, space_id(thread_space(thread)), 0, NULL);
        if (!entry->pointer)
            entry->pointer = allocate(1, sizeof(struct polled_process) +
                                             waits->stand_ins * sizeof(struct stand_in));
        AUTO_FREE struct poll *poll = NEW(struct poll);
        poll->naming = naming;
        poll->thread = thread;
        poll->process = entry->pointer;
        poll->from = poll->process->polled;
        poll->now = poll->process->polled = now;
        poll->start = now - min_u64(now - poll->from, LONGEST_STRETCH);
        poll->limit = waits->stand_ins;
        if (poll->from) { // the first poll only starts the clock
            thread_poll_waits(thread, take_wait, poll);
            write_waits(poll);
        }
    }
    forget_ended(waits, now);
    // Naming a new stack can take long, once. That is no reason to poll more seldom.
    uint64_t cost = own_cpu_time() - began;
    waits->next_poll = now + max_u64(LEAST_PAUSE, min_u64(cost, waits->last_cost) * COST_RATIO);
    waits->last_cost = cost;
}

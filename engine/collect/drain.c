#include "collect/drain.h"

#include "base/clock.h"

#include <errno.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct drain {
    struct drain_options options;
    int poller, stop_signal, ready_signal;
    pthread_t thread;
    bool is_running;

    pthread_mutex_t lock; // guards the next four
    ARRAY(struct run) runs;
    size_t queued_bytes, taken_bytes;
    uint64_t pass_time;

    uint64_t scratch[(PERF_RECORD_SIZE_LIMIT + 1) / 8];
};

struct pass {
    struct run run;
    size_t backlog;
    uint64_t switches, dropped;
};

// The kernel gives a stack copy all the room that was asked for, and mostly fills little of it.
static void append_with_short_stack(struct run *run, const struct perf_event_header *header,
                                    const struct perf_record *record) {
    const uint8_t *bytes = (const uint8_t *)header;
    size_t stack_at = (size_t)(record->sample.user_stack - bytes);
    uint64_t room, kept = (record->sample.user_stack_size + 7) & ~UINT64_C(7);
    memcpy(&room, bytes + stack_at - sizeof room, sizeof room);
    size_t rest = header->size - stack_at - room, size = stack_at + kept + rest;
    uint8_t *copy = run_append(run, ENTRY_PERF, record->time, size);
    memcpy(copy, bytes, stack_at + kept);
    memcpy(copy + stack_at - sizeof kept, &kept, sizeof kept);
    memcpy(copy + stack_at + kept, bytes + stack_at + room, rest);
    ((struct perf_event_header *)copy)->size = (uint16_t)size;
}

static void append_whole(struct run *run, const struct perf_event_header *header, uint64_t time) {
    memcpy(run_append(run, ENTRY_PERF, time, header->size), header, header->size);
}

static bool append_record(const struct drain_options *options, struct run *run,
                          const struct perf_event_header *header) {
    uint64_t time, id;
    if (header->type != PERF_RECORD_SAMPLE) {
        if (!perf_record_peek_time(&options->trailer, header, header->size, &time))
            return false;
        append_whole(run, header, time);
        return true;
    }
    if (!perf_record_peek_id(&options->trailer, header, header->size, &id))
        return false;
    const struct perf_layout *layout = options->layout_of(options->context, id);
    struct perf_record record;
    if (!layout || !perf_record_decode(layout, header, header->size, &record))
        return false;
    if (record.sample.user_stack && record.sample.user_stack_size)
        append_with_short_stack(run, header, &record);
    else
        append_whole(run, header, record.time);
    return true;
}

static bool is_switch(const struct perf_event_header *header) {
    return header->type == PERF_RECORD_SWITCH || header->type == PERF_RECORD_SWITCH_CPU_WIDE;
}

static bool has_room(const struct drain *drain, const struct pass *pass,
                     const struct perf_event_header *header) {
    size_t limit = drain->options.backlog_limit;
    if (header->type == PERF_RECORD_SAMPLE || is_switch(header))
        limit -= limit / 8;
    return pass->backlog + pass->run.size + header->size <= limit;
}

static void hand_over(struct drain *drain, struct pass *pass) {
    if (!pass->run.size)
        return;
    struct run run = {reallocate(pass->run.bytes, pass->run.size, 1), pass->run.size,
                      pass->run.size};
    pass->run = (struct run){0};
    pass->backlog += run.size;
    pthread_mutex_lock(&drain->lock);
    ARRAY_PUSH(&drain->runs, run);
    drain->queued_bytes += run.size;
    pthread_mutex_unlock(&drain->lock);
}

static void empty_ring(struct drain *drain, struct ring *ring, struct pass *pass) {
    ring_begin_pass(ring);
    for (const struct perf_event_header *header; (header = ring_next(ring, drain->scratch));) {
        pass->switches += is_switch(header) && header->misc & PERF_RECORD_MISC_SWITCH_OUT;
        if (!has_room(drain, pass, header) || !append_record(&drain->options, &pass->run, header))
            pass->dropped++;
    }
    hand_over(drain, pass);
}

static uint64_t make_pass(struct drain *drain) {
    uint64_t began = monotonic_now();
    pthread_mutex_lock(&drain->lock);
    struct pass pass = {.backlog = drain->queued_bytes + drain->taken_bytes};
    pthread_mutex_unlock(&drain->lock);
    for (size_t index = 0; index < drain->options.ring_count; index++)
        empty_ring(drain, &drain->options.rings[index], &pass);
    if (pass.dropped)
        run_append_number(&pass.run, ENTRY_DROPPED, began, pass.dropped);
    hand_over(drain, &pass);
    size_t limit = drain->options.backlog_limit;
    drain->options.after_pass(drain->options.context, pass.switches,
                              limit - min_u64(pass.backlog, limit), &pass.run);
    hand_over(drain, &pass);
    pthread_mutex_lock(&drain->lock);
    drain->pass_time = began;
    pthread_mutex_unlock(&drain->lock);
    return began;
}

// Returns whether to go on.
static bool wait_for_records(const struct drain *drain, uint64_t until) {
    uint64_t now = monotonic_now();
    int timeout = until > now ? (int)((until - now + MILLISECOND - 1) / MILLISECOND) : 0;
    struct epoll_event events[64];
    int count = epoll_wait(drain->poller, events, COUNT_OF(events), timeout);
    for (int index = 0; index < count; index++)
        if (events[index].data.fd == drain->stop_signal)
            return false;
    return true;
}

static void *run_drain(void *argument) {
    struct drain *drain = argument;
    uint64_t due = monotonic_now();
    for (bool going = true; going;) {
        going = wait_for_records(drain, due);
        uint64_t began = make_pass(drain);
        if (began >= due) {
            eventfd_write(drain->ready_signal, 1);
            due = began + drain->options.interval;
        }
    }
    return NULL;
}

// Edge-triggered, since a ring whose own thread has ended reports a hang-up for good.
static bool watch(const struct drain *drain, int descriptor) {
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.fd = descriptor};
    return descriptor >= 0 && epoll_ctl(drain->poller, EPOLL_CTL_ADD, descriptor, &event) == 0;
}

static bool start_thread(struct drain *drain) {
    if (drain->ready_signal < 0 || drain->poller < 0 || !watch(drain, drain->stop_signal))
        return false;
    for (size_t index = 0; index < drain->options.ring_count; index++)
        if (!watch(drain, drain->options.rings[index].descriptor))
            return false;
    errno = pthread_create(&drain->thread, NULL, run_drain, drain);
    drain->is_running = errno == 0;
    return drain->is_running;
}

struct error *drain_start(const struct drain_options *options, struct drain **out) {
    struct drain *drain = NEW(struct drain);
    drain->options = *options;
    pthread_mutex_init(&drain->lock, NULL);
    drain->poller = epoll_create1(EPOLL_CLOEXEC);
    drain->stop_signal = eventfd(0, EFD_CLOEXEC);
    drain->ready_signal = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (!start_thread(drain)) {
        struct error *error = error_errno("cannot start the thread that reads the samples");
        drain_destroy(drain);
        return error;
    }
    *out = drain;
    return NULL;
}

void drain_stop(struct drain *drain) {
    if (!drain->is_running)
        return;
    eventfd_write(drain->stop_signal, 1);
    pthread_join(drain->thread, NULL);
    drain->is_running = false;
}

void drain_destroy(struct drain *drain) {
    if (!drain)
        return;
    drain_stop(drain);
    ARRAY_EACH(run, &drain->runs)
        free(run->bytes);
    ARRAY_FREE(&drain->runs);
    close_pointed(&drain->poller);
    close_pointed(&drain->stop_signal);
    close_pointed(&drain->ready_signal);
    pthread_mutex_destroy(&drain->lock);
    free(drain);
}

int drain_descriptor(const struct drain *drain) {
    return drain->ready_signal;
}

uint64_t drain_take(struct drain *drain, struct merge *merge) {
    eventfd_t passes;
    eventfd_read(drain->ready_signal, &passes);
    pthread_mutex_lock(&drain->lock);
    ARRAY_EACH(run, &drain->runs)
        merge_add(merge, run);
    drain->runs.count = 0;
    drain->taken_bytes = drain->queued_bytes;
    drain->queued_bytes = 0;
    uint64_t pass_time = drain->pass_time;
    pthread_mutex_unlock(&drain->lock);
    return pass_time;
}

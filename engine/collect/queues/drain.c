#include "collect/queues/drain.h"

#include "base/clock.h"

#include <errno.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct drain {
    struct drain_options options;
    int poller, stop_signal;
    pthread_t thread;
    bool is_running;

    uint64_t scratch[(PERF_RECORD_SIZE_LIMIT + 1) / 8];
};

struct pass {
    struct run run, execs;
    size_t room;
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
    bool is_expendable = header->type == PERF_RECORD_SAMPLE || is_switch(header);
    size_t reserve = is_expendable ? drain->options.mailbox->limit / 8 : 0;
    return pass->run.size + header->size + reserve <= pass->room;
}

static void announce_exec(const struct drain *drain, struct pass *pass,
                          const struct perf_event_header *header) {
    struct perf_record record;
    if (perf_record_decode(&drain->options.trailer, header, header->size, &record) &&
        record.comm.is_exec)
        run_append_number(&pass->execs, ENTRY_EXEC_AHEAD, 0, record.comm.pid);
}

static void empty_ring(struct drain *drain, struct ring *ring, struct pass *pass) {
    ring_begin_pass(ring);
    for (const struct perf_event_header *header; (header = ring_next(ring, drain->scratch));) {
        pass->switches += is_switch(header) && header->misc & PERF_RECORD_MISC_SWITCH_OUT;
        if (!has_room(drain, pass, header) || !append_record(&drain->options, &pass->run, header))
            pass->dropped++;
        else if (header->type == PERF_RECORD_COMM)
            announce_exec(drain, pass, header);
    }
    pass->room -= min_u64(pass->run.size, pass->room);
    mailbox_post(drain->options.mailbox, &pass->execs);
    mailbox_post(drain->options.mailbox, &pass->run);
}

static void make_pass(struct drain *drain, uint64_t now) {
    const struct drain_options *options = &drain->options;
    struct pass pass = {.room = mailbox_room(options->mailbox)};
    for (size_t index = 0; index < options->ring_count; index++)
        empty_ring(drain, &options->rings[index], &pass);
    if (pass.dropped)
        run_append_number(&pass.run, ENTRY_LOST, now, pass.dropped);
    mailbox_post(options->mailbox, &pass.run);
    options->after_pass(options->context, pass.switches, pass.room, &pass.run);
    mailbox_post(options->mailbox, &pass.run);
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
        uint64_t began = monotonic_now();
        make_pass(drain, began);
        if (began >= due ||
            mailbox_room(drain->options.mailbox) < drain->options.mailbox->limit / 2) {
            mailbox_ring(drain->options.mailbox, began);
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
    if (drain->poller < 0 || !watch(drain, drain->stop_signal))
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
    drain->poller = epoll_create1(EPOLL_CLOEXEC);
    drain->stop_signal = eventfd(0, EFD_CLOEXEC);
    if (!start_thread(drain)) {
        struct error *error = error_errno("cannot start the thread that reads the samples");
        drain_destroy(drain);
        return error;
    }
    *out = drain;
    return NULL;
}

void drain_destroy(struct drain *drain) {
    if (!drain)
        return;
    if (drain->is_running) {
        eventfd_write(drain->stop_signal, 1);
        pthread_join(drain->thread, NULL);
    }
    close_pointed(&drain->poller);
    close_pointed(&drain->stop_signal);
    free(drain);
}

#include "collect/stages/drain.h"

#include "base/clock.h"
#include "locate/agent_messages.h"

#include <errno.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

// A record is stamped before it is written, so the newest ones may yet get company.
#define WRITING_TIME (MILLISECOND / 2)

struct drain {
    struct drain_options options;
    int poller, stop_signal;
    pthread_t thread;
    bool is_running;

    struct perf_layout trailer;
    struct merge changes;
    number_list exits; // in this pass
    uint64_t scratch[(PERF_RECORD_SIZE_LIMIT + 1) / 8];
};

static void write_whole(struct drained_record *to, const struct source *source, uint64_t period,
                        const struct perf_event_header *header) {
    *to = (struct drained_record){source, period};
    memcpy(to->header, header, header->size);
}

// The kernel gives a stack copy all the room that was asked for, and mostly fills little of it.
static void pass_sample(struct drain *drain, const struct source *source, uint64_t period,
                        const struct perf_event_header *header, const struct perf_record *record) {
    const uint8_t *bytes = (const uint8_t *)header;
    size_t stack_at = header->size;
    uint64_t room = 0, kept = (record->sample.user_stack_size + 7) & ~UINT64_C(7);
    if (record->sample.user_stack) {
        stack_at = (size_t)(record->sample.user_stack - bytes);
        memcpy(&room, bytes + stack_at - sizeof room, sizeof room);
        kept = kept ?: sizeof kept; // with no room at all, the record would have another shape
    }
    size_t rest = header->size - stack_at - room, size = stack_at + kept + rest;
    struct drained_record *to = dispatch_for_thread(drain->options.dispatcher, record->tid,
                                                    ENTRY_PERF, record->time, sizeof *to + size);
    if (!to)
        return;
    *to = (struct drained_record){source, period};
    uint8_t *copy = memcpy(to->header, bytes, stack_at + kept);
    if (room)
        memcpy(copy + stack_at - sizeof kept, &kept, sizeof kept);
    memcpy(copy + stack_at + kept, bytes + stack_at + room, rest);
    to->header->size = (uint16_t)size;
}

static void take_sample(struct drain *drain, const struct source *source,
                        const struct perf_event_header *header) {
    struct perf_record record;
    if (!perf_record_decode(&source->layout, header, header->size, &record)) {
        drain->options.dispatcher->dropped++;
        return;
    }
    uint64_t period = pacer_weigh(drain->options.pacer, source, &record) *
                      dispatcher_draw(drain->options.dispatcher);
    if (period)
        pass_sample(drain, source, period, header, &record);
}

static bool concerns_everyone(const struct perf_event_header *header) {
    return header->type == PERF_RECORD_LOST || header->type == PERF_RECORD_LOST_SAMPLES ||
           header->type == PERF_RECORD_THROTTLE;
}

// The identity that source_base asks for, which is all that is read of another process's record.
struct identity {
    uint64_t id, time;
    uint32_t pid, tid;
};

static bool identify(const struct perf_event_header *header, struct identity *identity) {
    const uint64_t *words = (const uint64_t *)header;
    size_t count = header->size / sizeof *words;
    if (count < 5)
        return false;
    // A sample starts with the id, the IP, the thread and the time. Any other record ends with the
    // thread, the time, the CPU and the id.
    bool is_sample = header->type == PERF_RECORD_SAMPLE;
    const uint64_t *thread = is_sample ? &words[3] : &words[count - 4];
    *identity = (struct identity){.id = is_sample ? words[1] : words[count - 1], .time = thread[1]};
    memcpy(&identity->pid, thread, sizeof identity->pid);
    memcpy(&identity->tid, (const uint32_t *)thread + 1, sizeof identity->tid);
    return true;
}

static void take_record(struct drain *drain, const struct source *source,
                        const struct perf_event_header *header, const struct identity *identity) {
    const struct family *family = drain->options.family;
    bool is_wanted = identity->tid != NO_ID && // as in the last moments of a thread
                     (family_has(family, identity->pid, identity->time) ||
                      (!source->is_per_cpu && family->follows_children));
    pacer_count(drain->options.pacer, source, identity->time, is_wanted);
    if (header->type == PERF_RECORD_SAMPLE) {
        if (is_wanted)
            take_sample(drain, source, header);
    } else if (is_wanted || concerns_everyone(header)) {
        struct drained_record *to =
            dispatch_for_thread(drain->options.dispatcher, identity->tid, ENTRY_PERF,
                                identity->time, sizeof *to + header->size);
        if (to)
            write_whole(to, source, 0, header);
    }
}

// Reads the records up to `until`. Changes are gathered in `changes`, and the rest dispatched.
static void read_ring(struct drain *drain, struct ring *ring, uint64_t until, struct run *changes) {
    struct identity identity;
    ring_begin_pass(ring);
    for (const struct perf_event_header *header; (header = ring_next(ring, drain->scratch));) {
        const struct source *source = identify(header, &identity)
                                          ? sources_find_id(drain->options.sources, identity.id)
                                          : NULL;
        if (!source) {
            drain->options.dispatcher->dropped++;
            continue;
        }
        if (identity.time > until) {
            ring_put_back(ring, header);
            break;
        }
        size_t size = sizeof(struct drained_record) + header->size;
        if (changes && !concerns_everyone(header))
            write_whole(run_append(changes, ENTRY_PERF, identity.time, size), source, 0, header);
        else
            take_record(drain, source, header, &identity);
    }
    ring_end_pass(ring);
}

static void take_change(struct drain *drain, const struct entry *entry) {
    const struct drained_record *drained = (const void *)entry->payload;
    struct perf_record record;
    if (!perf_record_decode(&drain->trailer, drained->header, drained->header->size, &record) ||
        !family_follow(drain->options.family, &record, !drained->source->is_per_cpu))
        return;
    if (record.type == PERF_RECORD_FORK)
        pacer_saw_fork(drain->options.pacer, record.task.parent_tid);
    if (record.type == PERF_RECORD_EXIT)
        ARRAY_PUSH(&drain->exits, record.task.tid);
    if (record.type == PERF_RECORD_COMM && record.comm.is_exec)
        dispatch_to_all(drain->options.dispatcher, ENTRY_EXEC_AHEAD, 0,
                        &(uint64_t){record.comm.pid}, sizeof(uint64_t));
    dispatch_to_all(drain->options.dispatcher, ENTRY_PERF, entry->time, drained, entry->size);
}

// A child may run on one CPU before the ring with its fork has been read. So changes are read
// first, in order of time, and nothing is read that is newer than the pass: whatever caused an
// older record was written before that was stamped.
static void read_changes(struct drain *drain, uint64_t until) {
    const struct drain_options *options = &drain->options;
    struct run run = {0};
    for (size_t place = 0; place < options->rings->cpus.count; place++)
        read_ring(drain, rings_of_use(options->rings, RING_CHANGES) + place, until, &run);
    merge_add(&drain->changes, &run);
    for (const struct entry *entry; (entry = merge_next(&drain->changes, UINT64_MAX));)
        take_change(drain, entry);
}

static void take_spe_sample(void *context, const struct spe_sample *sample) {
    struct drain *drain = context;
    const struct source *source = sources_find_id(drain->options.sources, sample->id);
    if (source)
        take_record(drain, source, &sample->header,
                    &(struct identity){sample->id, sample->time, sample->pid, sample->tid});
}

static void read_spe_ring(struct drain *drain, struct spe_ring *ring) {
    spe_ring_read(ring, tick_clock_now(), take_spe_sample, drain);
    drain->options.dispatcher->dropped += ring->lost;
    ring->lost = 0;
}

static void read_rings(struct drain *drain, uint64_t until) {
    const struct rings *rings = drain->options.rings;
    const struct ring *changes = rings_of_use(rings, RING_CHANGES);
    read_changes(drain, until);
    ARRAY_EACH(ring, &rings->all)
        if (ring < changes || ring >= changes + rings->cpus.count)
            read_ring(drain, ring, until, NULL);
    ARRAY_EACH(ring, &rings->spe)
        if (ring->packets)
            read_spe_ring(drain, ring);
    ARRAY_EACH(tid, &drain->exits) // after their last samples
        pacer_saw_exit(drain->options.pacer, (uint32_t)*tid);
    drain->exits.count = 0;
}

static void take_message(void *dispatcher, const struct agent_message *message) {
    if (agent_message_is_change(message)) {
        dispatch_to_all(dispatcher, ENTRY_AGENT, message->time, message, message->size);
        return;
    }
    void *room =
        dispatch_for_thread(dispatcher, message->tid, ENTRY_AGENT, message->time, message->size);
    if (room)
        memcpy(room, message, message->size);
}

static uint64_t thinning_for_cost(const struct drain *drain) {
    return drain->options.pacer ? pacer_thinning(drain->options.pacer) : 1;
}

static void make_pass(struct drain *drain, uint64_t now, bool is_last) {
    const struct drain_options *options = &drain->options;
    if (options->rings)
        read_rings(drain, is_last ? UINT64_MAX : now);
    if (options->agent) {
        agent_link_thin(options->agent, dispatcher_thinning(options->dispatcher));
        agent_link_drain(options->agent, is_last, take_message, options->dispatcher);
    }
    budget_review(options->budget, now, options->pacer ? pacer_busy_cpus(options->pacer) : 0,
                  max_u64(dispatcher_thinning(options->dispatcher), thinning_for_cost(drain)));
    if (!options->pacer)
        return;
    struct run notices = {0};
    pacer_review(options->pacer, monotonic_now(), &notices);
    mailbox_post(&options->dispatcher->lanes[0], &notices);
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

// The other threads wake to cold caches, so a recording that must save wakes them less often.
static void *run_drain(void *argument) {
    struct drain *drain = argument;
    struct dispatcher *dispatcher = drain->options.dispatcher;
    if (drain->options.is_urgent)
        pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){1});
    for (uint64_t due = monotonic_now(), intervals = 0; wait_for_records(drain, due);) {
        uint64_t began = monotonic_now();
        make_pass(drain, began, false);
        if (began >= due) {
            due = began + drain->options.interval;
            intervals++;
        }
        if (intervals >= thinning_for_cost(drain) ||
            dispatcher->unrung > dispatcher->pool->limit / 16) {
            dispatcher_ring(dispatcher, began - WRITING_TIME);
            intervals = 0;
        }
    }
    make_pass(drain, monotonic_now(), true);
    dispatcher_ring(dispatcher, UINT64_MAX);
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
    for (size_t index = 0; drain->options.rings && index < drain->options.rings->all.count; index++)
        if (!watch(drain, drain->options.rings->all.items[index].descriptor))
            return false;
    errno = pthread_create(&drain->thread, NULL, run_drain, drain);
    drain->is_running = errno == 0;
    return drain->is_running;
}

struct error *drain_start(const struct drain_options *options, struct drain **out) {
    struct drain *drain = NEW(struct drain);
    drain->options = *options;
    drain->trailer = source_trailer();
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
    merge_deinit(&drain->changes);
    ARRAY_FREE(&drain->exits);
    free(drain);
}

#include "collect/stages/pipeline.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#define DRAIN_INTERVAL (10 * MILLISECOND)
#define COMMIT_INTERVAL (250 * MILLISECOND)

enum {
    LOW_PRIORITY = 10,
    LOWEST_PRIORITY = 19,
    SAMPLES_PER_LANE = 48000, // a second
    LEAST_BACKLOG = 48 << 20,
    MOST_BACKLOG = 384 << 20,
    BACKLOG_PER_SAMPLE = 1536, // a second: some tenths of a second of the usual stacks
};

#define ROOM_TO_YIELD 0.8

#define BREAKPOINTS_SHARE 0.25
#define BREAKPOINTS_SAVED (4 * MILLISECOND)
#define WATCHPOINTS_SHARE 0.1
#define WATCHPOINTS_SAVED (12 * MILLISECOND)
#define POLLING_SHARE 0.4
#define POLLING_SAVED (80 * MILLISECOND)

static uint64_t most_samples(const struct sampler *sampler) {
    return sampler ? sampler->wishes.rate * sampler->rings.cpus.count : 0;
}

static struct error *create_queues(struct pipeline *pipeline, size_t lane_count) {
    size_t backlog = LEAST_BACKLOG + most_samples(pipeline->options.sampler) * BACKLOG_PER_SAMPLE;
    pool_init(&pipeline->pool, min_u64(backlog, MOST_BACKLOG));
    pipeline->dispatcher = (struct dispatcher){pipeline->to_locate, 0, &pipeline->pool};
    TRY(mailbox_init(&pipeline->to_write, lane_count));
    while (pipeline->dispatcher.lane_count < lane_count)
        TRY(mailbox_init(&pipeline->to_locate[pipeline->dispatcher.lane_count++], 1));
    return NULL;
}

struct error *pipeline_create(const struct pipeline_options *options, struct pipeline **out) {
    CLEANUP(pipeline_cleanup) struct pipeline *pipeline = NEW(struct pipeline);
    struct writing_options writing = options->writing;
    struct budget *budget = &pipeline->budget;
    size_t lane_count = min_u64(1 + most_samples(options->sampler) / SAMPLES_PER_LANE, LANE_LIMIT);
    pipeline->options = *options;
    TRY(create_queues(pipeline, lane_count));
    budget->fraction = options->overhead;
    if (options->sampler) {
        pipeline->pacer = pacer_create(options->sampler, budget);
        pipeline->breakpoints =
            budget_add(budget, "breakpoints", BREAKPOINTS_SHARE, BREAKPOINTS_SAVED);
        pipeline->watchpoints =
            budget_add(budget, "watchpoints", WATCHPOINTS_SHARE, WATCHPOINTS_SAVED);
        // A breakpoint is loaded at each switch for as long as it stays. A watchpoint is soon gone,
        // but parts a thread's events from its siblings' for good: the kernel then stops and starts
        // their clock at each switch, where it used to hand it over.
        pipeline->breakpoints->slows_switches = true;
        pipeline->watchpoints->slows_switches = !options->sampler->wishes.per_cpu;
    }
    writing.samples_by_signal = !options->sampler;
    writing.lacks_kernel = options->sampler && !options->sampler->wishes.kernel;
    if (options->sampler && !options->no_breakpoints && isa_host())
        pipeline->watcher = watcher_create(pipeline->watchpoints, &pipeline->registers);
    writing.polling = budget_add(budget, "polling", POLLING_SHARE, POLLING_SAVED);
    for (size_t lane = 0; lane < lane_count; lane++) {
        struct locating_options locating = {&pipeline->to_write,
                                            lane,
                                            pipeline->watcher ? pipeline->breakpoints : NULL,
                                            writing.start,
                                            &pipeline->pool,
                                            &pipeline->registers,
                                            pipeline->watcher};
        pipeline->lanes[lane] =
            (struct lane){&pipeline->to_locate[lane], locating_create(&locating)};
    }
    pipeline->writing = writing_create(&writing);
    *out = TAKE(pipeline);
    return NULL;
}

static void *run_lane(void *argument) {
    struct lane *lane = argument;
    CLEANUP(merge_deinit) struct merge merge = {0};
    for (uint64_t horizon = 0; horizon != UINT64_MAX;) {
        horizon = mailbox_take(lane->mailbox, &merge);
        locating_advance(lane->locating, &merge, horizon);
    }
    return NULL;
}

static struct error *start_drain(struct pipeline *pipeline) {
    struct sampler *sampler = pipeline->options.sampler;
    struct drain_options options = {
        .rings = sampler ? &sampler->rings : NULL,
        .sources = sampler ? &sampler->sources : NULL,
        .pacer = pipeline->pacer,
        .family = pipeline->options.family,
        .agent = pipeline->options.writing.agent,
        .budget = &pipeline->budget,
        .dispatcher = &pipeline->dispatcher,
        .interval = DRAIN_INTERVAL,
        // An agent's logs can keep it busy without end.
        .is_urgent = !pipeline->options.writing.agent && !pipeline->options.yields,
    };
    return drain_start(&options, &pipeline->drain);
}

static struct error *start_lane(struct lane *lane, const number_list *adopted) {
    ARRAY_EACH(pid, adopted)
        locating_adopt(lane->locating, (uint32_t)*pid);
    errno = pthread_create(&lane->thread, NULL, run_lane, lane);
    lane->runs = errno == 0;
    return errno ? error_errno("cannot start a thread that locates samples") : NULL;
}

struct error *pipeline_start(struct pipeline *pipeline, const number_list *adopted) {
    ARRAY_EACH(pid, adopted)
        family_add(pipeline->options.family, (uint32_t)*pid);
    TRY(start_drain(pipeline));
    if (pipeline->pacer)
        pacer_pause(pipeline->pacer, pipeline->options.writing.paused);
    for (size_t lane = 0; lane < pipeline->dispatcher.lane_count; lane++)
        TRY(start_lane(&pipeline->lanes[lane], adopted));
    ARRAY_EACH(pid, adopted)
        writing_adopt(pipeline->writing, (uint32_t)*pid);
    return NULL;
}

// Reading symbols takes a CPU for a tenth of a second, which hides a short program's contention.
// Only a privileged thread can take its priority back when its queue fills, so another yields less.
static void yield_while_there_is_room(struct pipeline *pipeline) {
    if (!pipeline->options.yields)
        return;
    int usual = getpriority(PRIO_PROCESS, (id_t)getpid());
    int lowered = usual < 0 ? LOWEST_PRIORITY : LOW_PRIORITY;
    setpriority(PRIO_PROCESS, 0, pool_room(&pipeline->pool) > ROOM_TO_YIELD ? lowered : usual);
}

static struct error *write_until_last(struct pipeline *pipeline) {
    const struct pipeline_options *options = &pipeline->options;
    TRY(writer_commit(options->writing.writer));
    for (uint64_t commit_at = COMMIT_INTERVAL;;) {
        uint64_t horizon = mailbox_take(&pipeline->to_write, &pipeline->written_merge);
        if (horizon == UINT64_MAX)
            return NULL;
        yield_while_there_is_room(pipeline);
        writing_advance(pipeline->writing, &pipeline->written_merge, horizon);
        if (horizon < commit_at)
            continue;
        writing_settle(pipeline->writing, horizon);
        TRY(TAKE(pipeline->writing->namer.naming.failure));
        TRY(options->before_commit(options->context, horizon));
        TRY(writer_commit(options->writing.writer));
        commit_at = horizon + COMMIT_INTERVAL;
    }
}

static void *run_writing(void *argument) {
    struct pipeline *pipeline = argument;
    pipeline->failure = write_until_last(pipeline);
    pipeline->has_failed = pipeline->failure != NULL;
    return NULL;
}

struct error *pipeline_start_writing(struct pipeline *pipeline) {
    errno = pthread_create(&pipeline->writing_thread, NULL, run_writing, pipeline);
    pipeline->writing_runs = errno == 0;
    return errno ? error_errno("cannot start the thread that writes the samples") : NULL;
}

void pipeline_pause(struct pipeline *pipeline, bool paused) {
    struct run notice = {0};
    run_append_number(&notice, ENTRY_PAUSE, monotonic_now(), paused);
    mailbox_post(&pipeline->to_locate[0], &notice);
    if (pipeline->pacer)
        pacer_pause(pipeline->pacer, paused);
}

// The drain's last horizon ends each lane, and the lanes' last ones end the writing thread.
static void stop_threads(struct pipeline *pipeline) {
    if (pipeline->pacer)
        pacer_pause(pipeline->pacer, true);
    drain_destroy(TAKE(pipeline->drain));
    for (struct lane *lane = pipeline->lanes; lane < pipeline->lanes + LANE_LIMIT; lane++) {
        if (lane->runs)
            pthread_join(lane->thread, NULL);
        lane->runs = false;
    }
    if (pipeline->writing_runs)
        pthread_join(pipeline->writing_thread, NULL);
    pipeline->writing_runs = false;
}

struct error *pipeline_finish(struct pipeline *pipeline, uint64_t end) {
    stop_threads(pipeline);
    TRY(TAKE(pipeline->failure));
    writing_finish(pipeline->writing, &pipeline->written_merge, end);
    return TAKE(pipeline->writing->namer.naming.failure);
}

void pipeline_destroy(struct pipeline *pipeline) {
    if (!pipeline)
        return;
    stop_threads(pipeline);
    for (size_t lane = 0; lane < pipeline->dispatcher.lane_count; lane++) {
        locating_destroy(pipeline->lanes[lane].locating);
        mailbox_deinit(&pipeline->to_locate[lane]);
    }
    watcher_destroy(pipeline->watcher);
    debug_registers_deinit(&pipeline->registers);
    dispatcher_deinit(&pipeline->dispatcher);
    writing_destroy(pipeline->writing);
    mailbox_deinit(&pipeline->to_write);
    merge_deinit(&pipeline->written_merge);
    pacer_destroy(pipeline->pacer);
    pool_deinit(&pipeline->pool);
    error_destroy(pipeline->failure);
    free(pipeline);
}

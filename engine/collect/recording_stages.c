#include "collect/recording_private.h"
#include "program/archive.h"
#include "store/facts.h"

#include <errno.h>
#include <poll.h>

#define DRAIN_INTERVAL (10 * MILLISECOND)
#define COMMIT_INTERVAL (250 * MILLISECOND)
// A record is stamped before it is written, so the newest ones may yet get company.
#define WRITING_TIME (MILLISECOND / 2)

enum {
    LOCATOR_BACKLOG = 12 << 20,
    WRITING_BACKLOG = 24 << 20,
};

struct agent_delivery {
    struct run *run;
    size_t room;
    uint64_t dropped;
};

static void queue_message(void *context, const struct agent_message *message) {
    struct agent_delivery *delivery = context;
    bool can_be_dropped = message->kind == AGENT_SAMPLE || message->kind == AGENT_WAIT;
    if (can_be_dropped && delivery->run->size + message->size > delivery->room)
        delivery->dropped++;
    else
        memcpy(run_append(delivery->run, ENTRY_AGENT, message->time, message->size), message,
               message->size);
}

static void drain_agent(struct agent_link *agent, bool last, size_t room, struct run *run) {
    struct agent_delivery delivery = {.run = run, .room = room};
    agent_link_drain(agent, last, queue_message, &delivery);
    if (delivery.dropped)
        run_append_number(run, ENTRY_LOST, monotonic_now(), delivery.dropped);
}

static void after_pass(void *context, uint64_t switches, size_t room, struct run *more) {
    const struct recording *recording = context;
    if (recording->agent)
        drain_agent(recording->agent, false, room, more);
    if (recording->sampler)
        sampler_govern(recording->sampler, switches, more);
}

static const struct perf_layout *layout_of(void *context, uint64_t id) {
    const struct recording *recording = context;
    const struct open_event *event = sampler_find(recording->sampler, id);
    return event ? &event->layout : NULL;
}

static struct error *start_drain(struct recording *recording) {
    const struct rings *rings = recording->sampler ? sampler_rings(recording->sampler) : NULL;
    struct drain_options options = {
        .rings = rings ? rings->all.items : NULL,
        .ring_count = rings ? rings->all.count : 0,
        .mailbox = &recording->to_locate.mailbox,
        .interval = DRAIN_INTERVAL,
        .trailer = sampler_trailer(),
        .context = recording,
        .layout_of = layout_of,
        .after_pass = after_pass,
    };
    return drain_start(&options, &recording->drain);
}

static void create_stages(struct recording *recording) {
    const struct recording_options *options = &recording->options;
    recording->locating = locating_create(&(struct locating_options){
        .sampler = recording->sampler,
        .namer = &recording->to_write.mailbox,
        .start = recording->start,
        .clock_gives_addresses = recording->source != SOURCE_HARDWARE,
        .all_processes = options->all_processes,
        .only_pid = options->no_follow ? recording->pid : 0,
    });
    recording->writing = writing_create(&(struct writing_options){
        .writer = recording->output.writer,
        .agent = recording->agent,
        .start = recording->start,
        .states = recording->states,
        .samples_storms = permissions_allow(&recording->permissions, RIGHT_ALL_CPUS),
        .agent_traces_waits = options->sync != SYNC_OFF,
        .agent_follows_heap = options->heap,
        .paused = recording->is_paused,
    });
}

struct error *stages_start(struct recording *recording) {
    TRY(mailbox_init(&recording->to_locate.mailbox, LOCATOR_BACKLOG));
    TRY(mailbox_init(&recording->to_write.mailbox, WRITING_BACKLOG));
    create_stages(recording);
    if (recording->agent)
        agent_link_begin(recording->agent, recording->pid, recording->start);
    TRY(start_drain(recording));
    if (recording->sampler)
        sampler_start(recording->sampler);
    ARRAY_EACH(pid, &recording->adopted) {
        locating_adopt(recording->locating, (uint32_t)*pid);
        writing_adopt(recording->writing, (uint32_t)*pid);
    }
    return NULL;
}

void stages_locate(struct recording *recording) {
    uint64_t horizon = mailbox_take(&recording->to_locate.mailbox, &recording->to_locate.merge);
    locating_advance(recording->locating, &recording->to_locate.merge,
                     horizon - min_u64(horizon, WRITING_TIME));
}

static struct error *prepare_commit(struct recording *recording, uint64_t horizon) {
    struct naming *naming = &recording->writing->namer.naming;
    uint64_t kept = recording->options.keep_last;
    if (naming->failure)
        return TAKE(naming->failure);
    recording_set_running_facts(recording, horizon);
    if (recording->options.archive)
        TRY(program_archive(naming->program, recording->output.writer));
    if (!kept || horizon <= kept)
        return NULL;
    fact_set_number(naming->catalog, FACT_KEPT_FROM, horizon - kept);
    return writer_forget_before(recording->output.writer, horizon - kept);
}

static struct error *write_until_last(struct recording *recording) {
    struct stage *stage = &recording->to_write;
    TRY(writer_commit(recording->output.writer));
    for (uint64_t commit_at = COMMIT_INTERVAL;;) {
        poll(&(struct pollfd){.fd = stage->mailbox.bell, .events = POLLIN}, 1, -1);
        uint64_t horizon = mailbox_take(&stage->mailbox, &stage->merge);
        if (horizon == UINT64_MAX)
            return NULL;
        writing_advance(recording->writing, &stage->merge, horizon);
        if (horizon < commit_at)
            continue;
        writing_settle(recording->writing, horizon);
        TRY(prepare_commit(recording, horizon));
        TRY(writer_commit(recording->output.writer));
        commit_at = horizon + COMMIT_INTERVAL;
    }
}

static void *run_writing(void *argument) {
    struct recording *recording = argument;
    recording->failure = write_until_last(recording);
    recording->has_failed = recording->failure != NULL;
    return NULL;
}

struct error *stages_start_writing(struct recording *recording) {
    errno = pthread_create(&recording->writing_thread, NULL, run_writing, recording);
    recording->writing_thread_runs = errno == 0;
    return errno ? error_errno("cannot start the thread that writes the samples") : NULL;
}

struct error *stages_finish(struct recording *recording, uint64_t end) {
    if (recording->sampler)
        sampler_stop(recording->sampler);
    drain_destroy(TAKE(recording->drain));
    mailbox_take(&recording->to_locate.mailbox, &recording->to_locate.merge);
    if (recording->agent) {
        struct run last = {0};
        drain_agent(recording->agent, true, LOCATOR_BACKLOG, &last);
        merge_add(&recording->to_locate.merge, &last);
    }
    locating_advance(recording->locating, &recording->to_locate.merge, UINT64_MAX);
    if (recording->writing_thread_runs)
        pthread_join(recording->writing_thread, NULL);
    if (recording->failure)
        return TAKE(recording->failure);
    mailbox_take(&recording->to_write.mailbox, &recording->to_write.merge);
    end = time_since(recording->start, end);
    writing_finish(recording->writing, &recording->to_write.merge, end);
    recording_set_last_facts(recording);
    TRY(prepare_commit(recording, end));
    return writer_finish(recording->output.writer);
}

void stages_deinit(struct recording *recording) {
    drain_destroy(TAKE(recording->drain));
    locating_destroy(TAKE(recording->locating));
    writing_destroy(TAKE(recording->writing));
    mailbox_deinit(&recording->to_locate.mailbox);
    mailbox_deinit(&recording->to_write.mailbox);
    merge_deinit(&recording->to_locate.merge);
    merge_deinit(&recording->to_write.merge);
}

#include "collect/recording_private.h"
#include "program/archive.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define DRAIN_INTERVAL (10 * MILLISECOND)
#define COMMIT_INTERVAL (250 * MILLISECOND)
// A record is stamped before it is written, so the newest ones may yet get company.
#define WRITING_TIME (MILLISECOND / 2)

enum {
    BACKLOG_LIMIT = 24 << 20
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
        run_append_number(run, ENTRY_DROPPED, monotonic_now(), delivery.dropped);
}

static void after_pass(void *context, uint64_t switches, size_t room, struct run *more) {
    const struct recording *recording = context;
    if (recording->agent)
        drain_agent(recording->agent, false, room, more);
    if (recording->perf)
        sampler_govern(recording->perf, switches, more);
}

static const struct perf_layout *layout_of(void *context, uint64_t id) {
    const struct recording *recording = context;
    const struct open_event *event = sampler_find(recording->perf, id);
    return event ? &event->layout : NULL;
}

struct error *recording_start_drain(struct recording *recording) {
    const struct rings *rings = recording->perf ? sampler_rings(recording->perf) : NULL;
    struct drain_options options = {
        .rings = rings ? rings->all.items : NULL,
        .ring_count = rings ? rings->all.count : 0,
        .backlog_limit = BACKLOG_LIMIT,
        .interval = DRAIN_INTERVAL,
        .trailer = sampler_trailer(),
        .context = recording,
        .layout_of = layout_of,
        .after_pass = after_pass,
    };
    return drain_start(&options, &recording->drain);
}

static void set_paused(struct recording *recording, bool paused) {
    struct run notice = {0};
    run_append_number(&notice, ENTRY_SAMPLING, monotonic_now(), !paused);
    merge_add(&recording->merge, &notice);
    if (recording->perf)
        sampler_pause(recording->perf, paused);
    if (recording->agent)
        agent_link_pause(recording->agent, paused);
    recording->is_paused = paused;
    recording->was_ever_paused = true;
}

static bool command_runs(const struct recording *recording) {
    return recording->launch.pid && !recording->launch.has_ended;
}

// What the terminal sends has reached the command too, which may well go on, as a shell does.
static void handle_stop_signal(struct recording *recording, const struct signalfd_siginfo *signal) {
    bool from_terminal = signal->ssi_code == SI_KERNEL && signal->ssi_signo != SIGHUP;
    if (command_runs(recording) && from_terminal)
        return;
    if (command_runs(recording) && signal->ssi_pid != (uint32_t)recording->launch.pid)
        kill(recording->launch.pid, (int)signal->ssi_signo);
    recording->stop_requests++;
}

static void handle_signals(struct recording *recording) {
    struct signalfd_siginfo signal;
    while (read(recording->signals, &signal, sizeof signal) == sizeof signal) {
        int number = (int)signal.ssi_signo;
        if (number == recording->options.toggle_signal && recording->drain) {
            set_paused(recording, !recording->is_paused);
            recording->options.tell(recording->is_paused ? "paused" : "recording");
        } else if (number == SIGCHLD) {
            launch_reap(&recording->launch, false);
        } else if (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT) {
            handle_stop_signal(recording, &signal);
        }
    }
}

// Returns whether the recording goes on. A command is given the first request to stop, and is
// recorded while it shuts down.
static bool wait_for_work(struct recording *recording) {
    struct pollfd watched[] = {{.fd = drain_descriptor(recording->drain), .events = POLLIN},
                               {.fd = recording->signals, .events = POLLIN},
                               {.fd = recording->target_watcher, .events = POLLIN}};
    poll(watched, COUNT_OF(watched), -1);
    if (watched[1].revents)
        handle_signals(recording);
    if (recording->launch.pid)
        return command_runs(recording) && recording->stop_requests < 2;
    if (recording->pid && recording->target_watcher < 0 && kill((pid_t)recording->pid, 0) != 0 &&
        errno == ESRCH)
        return false;
    return !watched[2].revents && !recording->stop_requests;
}

static struct error *prepare_commit(struct recording *recording, uint64_t horizon) {
    struct collector *collector = recording->collector;
    uint64_t tstamp = collector_tstamp(collector, horizon), kept = recording->options.keep_last;
    if (collector->failure)
        return TAKE(collector->failure);
    recording_set_running_facts(recording, horizon);
    if (recording->options.archive)
        TRY(program_archive(collector->program, recording->output.writer));
    return kept && tstamp > kept ? writer_forget_before(recording->output.writer, tstamp - kept)
                                 : NULL;
}

static struct error *record_until_end(struct recording *recording) {
    const struct recording_options *options = &recording->options;
    uint64_t resume_at = options->delay ? recording->start + options->delay : UINT64_MAX;
    uint64_t end_at =
        options->duration ? recording->start + options->delay + options->duration : UINT64_MAX;
    uint64_t commit_at = recording->start;
    while (wait_for_work(recording) && monotonic_now() < end_at) {
        if (monotonic_now() >= resume_at) {
            set_paused(recording, false);
            resume_at = UINT64_MAX;
        }
        uint64_t horizon = drain_take(recording->drain, &recording->merge);
        horizon -= min_u64(horizon, WRITING_TIME);
        collector_advance(recording->collector, &recording->merge, horizon);
        if (horizon >= commit_at) {
            collector_settle(recording->collector, horizon);
            TRY(prepare_commit(recording, horizon));
            TRY(writer_commit(recording->output.writer));
            commit_at = horizon + COMMIT_INTERVAL;
        }
    }
    return NULL;
}

static void stop_sources(struct recording *recording) {
    if (recording->perf)
        sampler_stop(recording->perf);
    drain_stop(recording->drain);
    drain_take(recording->drain, &recording->merge);
    drain_destroy(TAKE(recording->drain));
    if (recording->agent) {
        struct run last = {0};
        drain_agent(recording->agent, true, BACKLOG_LIMIT, &last);
        merge_add(&recording->merge, &last);
    }
}

static struct error *complete_file(struct recording *recording, uint64_t end) {
    collector_finish(recording->collector, &recording->merge, end);
    recording_set_last_facts(recording);
    TRY(prepare_commit(recording, end));
    return writer_finish(recording->output.writer);
}

// A command that goes on is then left wholly alone.
static void close_sources(struct recording *recording) {
    drain_destroy(TAKE(recording->drain));
    collector_destroy(TAKE(recording->collector));
    sampler_destroy(TAKE(recording->perf));
    agent_link_destroy(TAKE(recording->agent));
    merge_deinit(&recording->merge);
}

struct error *recording_run(struct recording *recording, struct recording_summary *summary) {
    struct error *error = record_until_end(recording);
    uint64_t end = monotonic_now();
    stop_sources(recording);
    if (!error)
        error = complete_file(recording, end);
    const struct collector_totals *totals = &recording->collector->totals;
    *summary = (struct recording_summary){
        .path = recording->output.path,
        .source = recording->source,
        .duration = end - recording->start,
        .samples = totals->samples,
        .kernel_samples = totals->kernel_samples,
        .with_address = totals->with_address,
        .lost = totals->lost,
        .throttled = totals->throttled,
        .command_runs = recording->launch.pid && !launch_reap(&recording->launch, false),
        .fatal_signal = recording->launch.fatal_signal,
    };
    close_sources(recording);
    return error;
}

int recording_wait(struct recording *recording) {
    while (command_runs(recording)) {
        poll(&(struct pollfd){.fd = recording->signals, .events = POLLIN}, 1, -1);
        handle_signals(recording);
    }
    return recording->launch.status;
}

// The signals stay blocked: one that came late must not change mobj's exit status.
void recording_destroy(struct recording *recording) {
    close_sources(recording);
    launch_deinit(&recording->launch);
    output_deinit(&recording->output);
    hardware_plan_deinit(&recording->plan);
    string_list_deinit(&recording->notes);
    ARRAY_FREE(&recording->adopted);
    close_pointed(&recording->signals);
    close_pointed(&recording->target_watcher);
    free(recording);
}

#include "collect/recording_private.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define SHUTDOWN_TIME (2 * SECOND) // for which a command is recorded after it is told to stop

static void set_paused(struct recording *recording, bool paused) {
    struct run notice = {0};
    run_append_number(&notice, ENTRY_PAUSE, monotonic_now(), paused);
    merge_add(&recording->to_locate.merge, &notice);
    if (recording->sampler)
        sampler_pause(recording->sampler, paused);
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
    uint64_t grace = command_runs(recording) && !recording->was_asked_to_stop ? SHUTDOWN_TIME : 0;
    recording->end_at = min_u64(recording->end_at, monotonic_now() + grace);
    recording->was_asked_to_stop = true;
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

// Returns whether the target is still there.
static bool wait_for_work(struct recording *recording) {
    struct pollfd watched[] = {{.fd = recording->to_locate.mailbox.bell, .events = POLLIN},
                               {.fd = recording->signals, .events = POLLIN},
                               {.fd = recording->target_watcher, .events = POLLIN}};
    poll(watched, COUNT_OF(watched), -1);
    if (watched[1].revents)
        handle_signals(recording);
    if (recording->launch.pid)
        return command_runs(recording);
    if (recording->pid && recording->target_watcher < 0 && kill((pid_t)recording->pid, 0) != 0 &&
        errno == ESRCH)
        return false;
    return !watched[2].revents;
}

static void record_until_end(struct recording *recording) {
    const struct recording_options *options = &recording->options;
    uint64_t resume_at = options->delay ? recording->start + options->delay : UINT64_MAX;
    recording->end_at =
        options->duration ? recording->start + options->delay + options->duration : UINT64_MAX;
    while (wait_for_work(recording) && !recording->has_failed &&
           monotonic_now() < recording->end_at) {
        if (monotonic_now() >= resume_at) {
            set_paused(recording, false);
            resume_at = UINT64_MAX;
        }
        stages_locate(recording);
    }
}

// A command that goes on is then left wholly alone.
static void close_sources(struct recording *recording) {
    stages_deinit(recording);
    sampler_destroy(TAKE(recording->sampler));
    agent_link_destroy(TAKE(recording->agent));
}

struct error *recording_run(struct recording *recording, struct recording_summary *summary) {
    struct error *error = stages_start_writing(recording);
    if (!error)
        record_until_end(recording);
    uint64_t end = monotonic_now();
    error = error_first(error, stages_finish(recording, end));
    const struct naming_totals *totals = &recording->writing->namer.naming.totals;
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

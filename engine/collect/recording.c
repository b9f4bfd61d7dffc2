#include "collect/recording.h"

#include "collect/hardware/planner.h"
#include "collect/recording_private.h"
#include "store/facts.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define SHUTDOWN_TIME (2 * SECOND)      // for which a command is recorded after it is told to stop
#define LONGEST_NAP (100 * MILLISECOND) // after which a failure to write is noticed

static void set_paused(struct recording *recording, bool paused) {
    pipeline_pause(recording->pipeline, paused);
    if (recording->agent)
        agent_link_pause(recording->agent, paused);
    recording->is_paused = paused;
    recording->was_ever_paused = true;
}

static bool command_runs(const struct recording *recording) {
    return recording->launch.pid && !recording->launch.has_ended;
}

static void pass_to_command(const struct recording *recording,
                            const struct signalfd_siginfo *signal) {
    if (command_runs(recording) && signal->ssi_pid != (uint32_t)recording->launch.pid)
        kill(recording->launch.pid, (int)signal->ssi_signo);
}

// What the terminal sends has reached the command too, which may well go on, as a shell does.
static void handle_stop_signal(struct recording *recording, const struct signalfd_siginfo *signal) {
    bool from_terminal = signal->ssi_code == SI_KERNEL && signal->ssi_signo != SIGHUP;
    if (command_runs(recording) && from_terminal)
        return;
    pass_to_command(recording, signal);
    uint64_t grace = command_runs(recording) && !recording->was_asked_to_stop ? SHUTDOWN_TIME : 0;
    recording->end_at = min_u64(recording->end_at, monotonic_now() + grace);
    recording->was_asked_to_stop = true;
}

static void toggle(struct recording *recording) {
    if (!recording->pipeline)
        return;
    set_paused(recording, !recording->is_paused);
    recording->options.tell(recording->is_paused ? "paused" : "recording");
}

static void handle_signals(struct recording *recording) {
    struct signalfd_siginfo signal;
    while (read(recording->signals, &signal, sizeof signal) == sizeof signal) {
        int number = (int)signal.ssi_signo;
        bool is_shared = number != SIGCHLD && launch_shares_signal(&recording->launch, number);
        if (number == recording->options.toggle_signal) {
            toggle(recording);
        } else if (number == SIGCHLD) {
            launch_reap(&recording->launch, false);
        } else if (is_shared || number == SIGPIPE || number == SIGXFSZ) {
            continue; // the command's affair, or that of a write which has failed
        } else if (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT) {
            handle_stop_signal(recording, &signal);
        } else {
            pass_to_command(recording, &signal);
        }
    }
}

// Returns whether the target is still there.
static bool wait_for_target(struct recording *recording, uint64_t until) {
    struct pollfd watched[] = {{.fd = recording->signals, .events = POLLIN},
                               {.fd = recording->target_watcher, .events = POLLIN}};
    uint64_t nap = min_u64(time_since(monotonic_now(), until), LONGEST_NAP);
    ppoll(watched, COUNT_OF(watched), &(struct timespec){.tv_nsec = (long)nap}, NULL);
    if (watched[0].revents)
        handle_signals(recording);
    if (recording->launch.pid)
        return command_runs(recording);
    if (recording->pid && recording->target_watcher < 0 && kill((pid_t)recording->pid, 0) != 0 &&
        errno == ESRCH)
        return false;
    return !watched[1].revents;
}

static void record_until_end(struct recording *recording) {
    const struct recording_options *options = &recording->options;
    uint64_t resume_at = options->delay ? recording->start + options->delay : UINT64_MAX;
    recording->end_at =
        options->duration ? recording->start + options->delay + options->duration : UINT64_MAX;
    while (wait_for_target(recording, min_u64(resume_at, recording->end_at)) &&
           !recording->pipeline->has_failed && monotonic_now() < recording->end_at) {
        if (monotonic_now() >= resume_at) {
            set_paused(recording, false);
            resume_at = UINT64_MAX;
        }
    }
}

// A command that goes on is then left wholly alone.
static void close_sources(struct recording *recording) {
    pipeline_destroy(TAKE(recording->pipeline));
    free(TAKE(recording->family));
    sampler_destroy(TAKE(recording->sampler));
    agent_link_destroy(TAKE(recording->agent));
}

static struct error *finish_file(struct recording *recording, uint64_t end) {
    TRY(pipeline_finish(recording->pipeline, end));
    recording_set_last_facts(recording);
    TRY(recording_prepare_commit(recording, end));
    return writer_finish(recording->output.writer);
}

struct error *recording_run(struct recording *recording, struct recording_summary *summary) {
    struct error *error = pipeline_start_writing(recording->pipeline);
    if (!error)
        record_until_end(recording);
    uint64_t end = monotonic_now() - recording->start;
    error = error_first(error, finish_file(recording, end));
    const struct naming_totals *totals = &recording->pipeline->writing->namer.naming.totals;
    const struct catalog *catalog = writer_catalog(recording->output.writer);
    *summary = (struct recording_summary){
        .path = recording->output.path,
        .source = recording->source,
        .is_software = recording->plan.is_software,
        .duration = end,
        .samples = totals->samples,
        .kernel_samples = totals->kernel_samples,
        .with_address = totals->with_address,
        .lost = totals->lost,
        .throttled = totals->throttled,
        .cpu_time = totals->cpu_time,
        .recorder_cpu = fact_number(catalog, 0, FACT_RECORDER_CPU, 0),
        .sampling_cost = fact_number(catalog, 0, FACT_SAMPLING_COST, 0),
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

#include "base/small_files.h"
#include "base/text.h"
#include "collect/hardware/planner.h"
#include "collect/host/clock_costs.h"
#include "collect/recording.h"
#include "collect/recording_private.h"
#include "collect/sources/table.h"
#include "program/live_process.h"
#include "store/facts.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

const char *const source_names[] = {"auto", "hardware", "clock", "signal", NULL};

static struct error *take_signals(struct recording *recording) {
    // Blocked, SIGPIPE and SIGXFSZ turn into errors of the write that caused them.
    static const int taken[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD, SIGPIPE, SIGXFSZ};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t index = 0; index < COUNT_OF(taken); index++) {
        struct sigaction action;
        sigaction(taken[index], NULL, &action);
        if (action.sa_handler != SIG_IGN || taken[index] != SIGHUP) // as under nohup
            sigaddset(&signals, taken[index]);
    }
    add_foreign_signals(&signals);
    if (recording->options.toggle_signal)
        sigaddset(&signals, recording->options.toggle_signal);
    inheritance_save(&recording->inheritance, &signals);
    recording->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    return recording->signals < 0 ? error_errno("cannot watch for signals") : NULL;
}

static struct error *find_process(struct recording *recording) {
    AUTO_FREE char *path = format_string("/proc/%u/status", recording->options.pid);
    AUTO_FREE char *group = procfs_field(path, "Tgid");
    uint64_t pid;
    if (!group || !parse_number(group, &pid))
        return error_new("there is no process %u", recording->options.pid);
    recording->pid = (uint32_t)pid;
    recording->target_watcher = (int)syscall(SYS_pidfd_open, recording->pid, 0);
    return NULL;
}

static struct error *choose_source(struct recording *recording) {
    const struct recording_options *options = &recording->options;
    enum perf_right needed = options->all_processes ? RIGHT_ALL_CPUS : RIGHT_USER_MODE;
    recording->source = options->source;
    if (options->source == SOURCE_SIGNAL || permissions_allow(&recording->permissions, needed))
        return NULL;
    struct obstacle obstacle = obstacle_to_right(&recording->permissions, needed);
    if (options->all_processes || options->pid)
        return error_new("cannot record %s: %s; %s",
                         options->pid ? "a running process" : "all processes", obstacle.cause,
                         obstacle.remedy);
    if (options->source != SOURCE_AUTO || options->events || options->counters)
        return error_new("cannot use perf events: %s; %s. --source signal works without them",
                         obstacle.cause, obstacle.remedy);
    recording_note(recording, true, "using the signal source, because %s; for the clock source, %s",
                   obstacle.cause, obstacle.remedy);
    recording->source = SOURCE_SIGNAL;
    return NULL;
}

static enum state_source choose_states(const struct recording *recording) {
    if (recording->options.no_states)
        return STATES_NONE;
    if (recording->source == SOURCE_SIGNAL)
        return STATES_POLLED;
    bool can_sample = !obstacle_to_kernel_symbols(&recording->permissions).cause && isa_host();
    return can_sample ? STATES_SAMPLED : STATES_SWITCHED;
}

// Another user's process is left to events on its threads, whose refusal says why.
static bool samples_cpus(const struct recording *recording) {
    const struct recording_options *options = &recording->options;
    return options->all_processes ||
           (!options->per_thread && permissions_allow(&recording->permissions, RIGHT_ALL_CPUS) &&
            (!options->pid || kill((pid_t)recording->pid, 0) == 0));
}

// Beyond either limit the clock skips samples, and nothing stands for that time.
static void lower_rate_to_possible(struct recording *recording, uint64_t interrupt_cost) {
    uint64_t permitted = highest_permitted_rate();
    uint64_t kept_up = SECOND / (2 * interrupt_cost) / 1000 * 1000;
    if (recording->options.rate <= min_u64(permitted, kept_up))
        return;
    recording->options.rate = min_u64(permitted, kept_up);
    if (permitted < kept_up)
        recording_note(recording, true,
                       "sampling at %s Hz, because kernel.perf_event_max_sample_rate allows no "
                       "more; raise that with sysctl",
                       show_count(permitted).text);
    else
        recording_note(recording, true,
                       "sampling at %s Hz, because a timer's interrupt takes %s on this machine, "
                       "and at a higher rate the timer would skip samples",
                       show_count(kept_up).text, show_duration(interrupt_cost).text);
}

static struct error *prepare_perf_events(struct recording *recording) {
    const struct recording_options *options = &recording->options;
    uint64_t interrupt_cost = measure_interrupt_cost();
    lower_rate_to_possible(recording, interrupt_cost);
    struct source_wishes wishes = {
        .rate = options->rate,
        .interrupt_cost = interrupt_cost,
        .timer_cost = samples_cpus(recording) ? 0 : measure_timer_cost(),
        .kernel = permissions_allow(&recording->permissions, RIGHT_KERNEL_MODE),
        .switches = recording->states != STATES_NONE,
        .switch_samples = recording->states == STATES_SAMPLED,
        .per_cpu = samples_cpus(recording),
        .follow = !options->no_follow,
        .all_processes = options->all_processes,
        .starts_at_exec = options->command && !options->all_processes,
        .paused = recording->is_paused,
    };
    struct hardware_request request = {
        .wish = options->source == SOURCE_HARDWARE ? HARDWARE_REQUIRED
                : options->source == SOURCE_AUTO   ? HARDWARE_IF_SOUND
                                                   : HARDWARE_NEVER,
        .events = options->events,
        .counters = options->counters,
        .min_latency = options->min_latency,
        .rate = options->rate,
        .base = source_base(&wishes, options->all_processes),
    };
    TRY(hardware_plan_init(&recording->plan, &request));
    ARRAY_EACH(note, &recording->plan.notes)
        recording_note(recording, true, "%s", *note);
    recording->source = recording->plan.supplies_memory ? SOURCE_HARDWARE : SOURCE_CLOCK;
    wishes.clock_is_outside_mem = recording->plan.mem_unit;
    return sampler_create(&wishes, &recording->plan, &recording->sampler);
}

static struct error *prepare_agent(struct recording *recording) {
    const struct recording_options *options = &recording->options;
    bool samples = recording->source == SOURCE_SIGNAL;
    if (!samples && !options->heap && options->sync == SYNC_OFF)
        return NULL;
    struct agent_options agent = {
        .sample_period = samples ? SECOND / options->rate : 0,
        .heap = options->heap,
        .sync = options->sync,
        .sync_threshold = options->sync_threshold,
        .follow = !options->no_follow,
        .paused = recording->is_paused,
        .user = recording->account.differs ? recording->account.user : geteuid(),
    };
    CLEANUP(error_cleanup)
    struct error *unfit = agent_check_command(options->command[0], agent.user);
    if (unfit && samples)
        return TAKE(unfit);
    if (unfit) // it may yet start a program that takes the agent
        recording_note(recording, true, "%s", unfit->message);
    return agent_link_create(&agent, &recording->agent);
}

static struct error *hold_command(struct recording *recording) {
    CLEANUP(string_list_deinit) string_list environment = {0};
    if (recording->agent)
        agent_link_environment(recording->agent, &environment);
    ARRAY_PUSH(&environment, NULL);
    struct launch_options launch = {
        .command = recording->options.command,
        .environment = environment.items,
        .account = recording->account,
        .inheritance = &recording->inheritance,
    };
    TRY(launch_hold(&recording->launch, &launch));
    recording->pid = (uint32_t)recording->launch.pid;
    return NULL;
}

// All are listed before any is attached, since a thread that starts later inherits its events.
// Events on CPUs report it instead, so they are on before the list is made.
static struct error *attach_to_running(struct recording *recording) {
    struct sampler *sampler = recording->sampler;
    TRY(sampler_attach(sampler, NO_THREAD));
    if (sampler->wishes.per_cpu)
        source_set_enabled(sources_find(&sampler->sources, &changes_source), true);
    AUTO_ARRAY number_list family = {0}, tids = {0};
    ARRAY_PUSH(&family, recording->pid);
    for (size_t index = 0; index < family.count; index++) {
        uint32_t pid = (uint32_t)family.items[index];
        if (pid == (uint32_t)getpid())
            continue;
        ARRAY_PUSH(&recording->adopted, pid);
        if (!recording->options.no_follow)
            procfs_children(pid, &family);
    }
    size_t own_threads = 0;
    ARRAY_EACH(pid, &recording->adopted) {
        procfs_list_threads((uint32_t)*pid, &tids);
        own_threads = *pid == recording->pid ? tids.count : own_threads;
    }
    for (size_t index = 0; index < tids.count; index++) {
        CLEANUP(error_cleanup)
        struct error *error = sampler_attach(recording->sampler, (int)tids.items[index]);
        if (error && (index < own_threads || error->system_code != EACCES))
            return TAKE(error);
        if (error)
            recording_note(recording, false,
                           "some descendants belong to another user, and were "
                           "left out; run mobj under sudo to include them");
    }
    return NULL;
}

static struct error *attach(struct recording *recording) {
    if (!recording->sampler)
        return NULL;
    if (recording->options.all_processes)
        return sampler_attach(recording->sampler, NO_THREAD);
    if (recording->options.command)
        return sampler_attach(recording->sampler, (int)recording->pid);
    return attach_to_running(recording);
}

static struct error *open_sources(struct recording *recording) {
    const struct recording_options *options = &recording->options;
    TRY(take_signals(recording));
    if (options->pid)
        TRY(find_process(recording));
    recording->permissions = permissions_probe();
    TRY(choose_source(recording));
    recording->states = choose_states(recording);
    if (recording->source != SOURCE_SIGNAL)
        TRY(prepare_perf_events(recording));
    TRY(prepare_agent(recording));
    if (options->command)
        TRY(hold_command(recording));
    return attach(recording);
}

static struct error *start_pipeline(struct recording *recording) {
    const struct recording_options *options = &recording->options;
    recording->family = NEW(struct family);
    recording->family->has_everyone = options->all_processes;
    recording->family->follows_children = !options->no_follow;
    recording->family->awaited = options->command ? recording->pid : 0;
    struct pipeline_options pipeline = {
        .sampler = recording->sampler,
        .family = recording->family,
        .writing = {.writer = recording->output.writer,
                    .agent = recording->agent,
                    .start = recording->start,
                    .states = recording->states,
                    .samples_storms = recording->sampler && recording->sampler->wishes.per_cpu,
                    .agent_traces_waits = options->sync != SYNC_OFF,
                    .agent_follows_heap = options->heap,
                    .paused = recording->is_paused},
        .overhead = options->overhead,
        .before_commit = recording_prepare_commit,
        .context = recording,
        .no_breakpoints = options->no_breakpoints,
        .yields = options->yields,
    };
    TRY(pipeline_create(&pipeline, &recording->pipeline));
    if (recording->agent)
        agent_link_begin(recording->agent, recording->pid, recording->start);
    return pipeline_start(recording->pipeline, &recording->adopted);
}

static struct error *begin(struct recording *recording, struct account owner) {
    const struct recording_options *options = &recording->options;
    TRY(output_create(&recording->output, options->output,
                      recording->pid ? recording->pid : (uint32_t)getpid(), options->force, owner));
    hardware_plan_register(&recording->plan, writer_catalog(recording->output.writer));
    recording_set_first_facts(recording);
    // Where permitted, so that a thousand busy threads do not starve the recorder. But a
    // heavy thread also draws its group's share of the machine away from the program's threads.
    setpriority(PRIO_PROCESS, 0, options->yields ? -1 : -20);
    recording->start = monotonic_now();
    fact_set_number(writer_catalog(recording->output.writer), FACT_START, recording->start);
    TRY(start_pipeline(recording));
    if (options->command)
        TRY(launch_release(&recording->launch));
    recording->output.is_kept = true;
    return NULL;
}

struct error *recording_start(const struct recording_options *options, struct recording **out) {
    CLEANUP(recording_cleanup) struct recording *recording = NEW(struct recording);
    struct account caller = account_behind_sudo();
    recording->options = *options;
    recording->options.overhead = options->overhead ?: DEFAULT_OVERHEAD_PERCENT / 100.0;
    recording->account = options->as_root ? (struct account){0} : caller;
    recording->target_watcher = -1;
    recording->is_paused = recording->was_ever_paused = options->paused || options->delay;
    TRY(open_sources(recording));
    TRY(begin(recording, caller));
    *out = TAKE(recording);
    return NULL;
}

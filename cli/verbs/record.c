// mobj record: turns the command line into a recording, and sums it up.
#include "base/small_files.h"
#include "base/text.h"
#include "collect/launch.h"
#include "collect/recording.h"
#include "verb.h"

#include <signal.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum {
    DEFAULT_RATE = 1000,
    HIGHEST_RATE = 50000,
};

static const struct option_spec record_options[] = {
    {"output", "FILE", "the experiment (run.N.mobj); %p, %h and %r are the pid, host and rank",
     'o'},
    {"force", NULL, "replace the file if it exists", 'f'},
    {"pid", "PID", "record a running process instead of a command", 'p'},
    {"all", NULL, "record every process, while the command runs or until Ctrl-C", 'a'},
    {"no-follow", NULL, "leave child processes out"},
    {"as-root", NULL, "under sudo, run the command as root, not as the calling user"},
    {"source", "SOURCE", "where samples come from: auto, hardware, clock or signal (auto)"},
    {"rate", "HZ", "samples a second of CPU time (1000)"},
    {"overhead", "PERCENT",
     "of the program's CPU time that recording may cost, before it thins (5)"},
    {"per-thread", NULL,
     "tie events to the program's threads, even where whole CPUs may be sampled"},
    {"event", "NAMES", "sample these libpfm4 or raw events, not the CPU's loads and stores", 'e'},
    {"min-latency", "CYCLES", "with the hardware source, sample only loads at least this slow"},
    {"counters", "LIST", "also count these events, such as cycles,instructions,page-faults"},
    {"sync", "calibrate|all|MICROSECONDS", "trace lock calls, keeping waits above a threshold",
     .optional = true},
    {"heap", NULL, "follow allocations, for AllocSite and the fields of heap blocks"},
    {"no-states", NULL, "do not record when threads are blocked or preempted"},
    {"no-breakpoints", NULL, "leave the debug registers alone: no watchpoints, no resampling"},
    {"archive", NULL, "keep the sampled functions' code and source files in the experiment"},
    {"delay", "SECONDS", "start sampling after this long"},
    {"duration", "SECONDS", "end the recording this long after sampling starts"},
    {"paused", NULL, "start with sampling off, until the toggle signal"},
    {"toggle-signal", "SIG", "pause and resume when mobj gets this signal (USR2 with --paused)"},
    {"keep-last", "SECONDS", "keep only this much of the recent past, so the file stays bounded"},
    {"quiet", NULL, "print notes and errors, but no summary", 'q'},
    {NULL},
};

// 0 for one that cannot be the toggle.
static int toggle_signal_named(const char *text) {
    static const struct {
        const char *name;
        int number;
    } signals[] = {{"USR1", SIGUSR1}, {"USR2", SIGUSR2},     {"PROF", SIGPROF},
                   {"ALRM", SIGALRM}, {"VTALRM", SIGVTALRM}, {"URG", SIGURG}};
    uint64_t written;
    int number = parse_number(text, &written) && written < NSIG ? (int)written : 0;
    const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (number == signals[i].number || strcasecmp(signals[i].name, name) == 0)
            return signals[i].number;
    return number >= SIGRTMIN ? number : 0;
}

static struct error *read_toggle_signal(const struct call *call,
                                        struct recording_options *options) {
    const char *text = call_value(call, "toggle-signal");
    if (!text) {
        options->toggle_signal = options->paused ? SIGUSR2 : 0;
        return NULL;
    }
    options->toggle_signal = toggle_signal_named(text);
    if (options->toggle_signal)
        return NULL;
    return error_usage("--toggle-signal takes USR1, USR2, PROF, ALRM, VTALRM, URG or the number of "
                       "a real-time signal, not '%s'",
                       text);
}

static struct error *read_sync(const struct call *call, struct recording_options *options) {
    const char *text = call_value(call, "sync");
    uint64_t microseconds;
    if (!call_has(call, "sync")) {
        options->sync = SYNC_OFF;
    } else if (!text || strcmp(text, "calibrate") == 0) {
        options->sync = SYNC_CALIBRATE;
    } else if (strcmp(text, "all") == 0) {
        options->sync = SYNC_ALL;
    } else if (parse_number(text, &microseconds) && microseconds <= UINT32_MAX) {
        options->sync = microseconds ? SYNC_THRESHOLD : SYNC_ALL;
        options->sync_threshold = microseconds * MICROSECOND;
    } else {
        return error_usage("--sync takes calibrate, all or a number of microseconds, not '%s'",
                           text);
    }
    return NULL;
}

static struct error *read_length(const struct call *call, const char *name, uint64_t *length) {
    TRY(call_seconds(call, name, length));
    if (call_has(call, name) && (!*length || *length > INT64_MAX / 4))
        return error_usage("--%s takes a time above 0 and under 70 years", name);
    return NULL;
}

// --event and --counters add up when they are given more than once.
static const char *joined_values(const struct call *call, const char *name, struct text *list) {
    ARRAY_EACH(option, &call->options)
        if (strcmp(option->name, name) == 0)
            text_format(list, "%s%s", list->length ? "," : "", option->value);
    return call_has(call, name) ? text_string(list) : NULL;
}

static struct error *check_target(const struct recording_options *options) {
    if (!options->command && !options->pid && !options->all_processes)
        return error_usage("nothing to record: give a command, --pid PID or --all");
    if (options->pid && (options->command || options->all_processes))
        return error_usage("--pid goes with neither a command nor --all; to limit the time, use "
                           "--duration");
    if (options->all_processes && options->no_follow)
        return error_usage("--all records every process, so --no-follow does not go with it");
    if (options->all_processes && options->per_thread)
        return error_usage("--all samples whole CPUs, so --per-thread does not go with it");
    const char *needs_agent = options->source == SOURCE_SIGNAL ? "--source signal"
                              : options->heap                  ? "--heap"
                              : options->sync != SYNC_OFF      ? "--sync"
                                                               : NULL;
    if (needs_agent && !options->command)
        return error_usage("%s preloads a library, so mobj must start the command itself",
                           needs_agent);
    return NULL;
}

static struct error *check_combinations(const struct recording_options *options) {
    TRY(check_target(options));
    if (options->source == SOURCE_SIGNAL &&
        (options->all_processes || options->events || options->counters))
        return error_usage("--all, --event and --counters need perf events, which --source signal "
                           "does without");
    if (options->min_latency &&
        (options->source == SOURCE_SIGNAL || options->source == SOURCE_CLOCK))
        return error_usage("--min-latency is for the hardware source: no other measures latency");
    if (options->paused && options->delay)
        return error_usage("--paused waits for a signal and --delay for a time: give one of them");
    return NULL;
}

static void tell(const char *line) {
    say("%s", line);
}

static struct error *read_options(const struct call *call, struct recording_options *options) {
    options->command = call->operand_count ? call->operands : NULL;
    options->output = call_value(call, "output");
    options->force = call_has(call, "force");
    options->all_processes = call_has(call, "all");
    options->no_follow = call_has(call, "no-follow");
    options->as_root = call_has(call, "as-root");
    options->heap = call_has(call, "heap");
    options->no_states = call_has(call, "no-states");
    options->no_breakpoints = call_has(call, "no-breakpoints");
    options->archive = call_has(call, "archive");
    options->paused = call_has(call, "paused");
    uint64_t pid = 0;
    int source = SOURCE_AUTO;
    TRY(call_number(call, "pid", 1, INT32_MAX, &pid));
    TRY(call_choice(call, "source", source_names, &source));
    options->pid = (uint32_t)pid;
    options->source = (enum sample_source)source;
    TRY(call_number(call, "rate", 1, HIGHEST_RATE, &options->rate));
    uint64_t percent = 0;
    TRY(call_number(call, "overhead", 1, 100, &percent));
    options->overhead = (double)percent / 100;
    options->per_thread = call_has(call, "per-thread");
    TRY(call_number(call, "min-latency", 1, UINT16_MAX, &options->min_latency));
    TRY(call_seconds(call, "delay", &options->delay));
    if (options->delay)
        TRY(read_length(call, "delay", &options->delay));
    TRY(read_length(call, "duration", &options->duration));
    TRY(read_length(call, "keep-last", &options->keep_last));
    TRY(read_sync(call, options));
    TRY(read_toggle_signal(call, options));
    return check_combinations(options);
}

static void announce(const struct recording_options *options) {
    if (options->toggle_signal)
        say("%s; `kill -%d %d` %s", options->paused ? "paused" : "recording",
            options->toggle_signal, getpid(),
            options->paused ? "resumes, and pauses again" : "pauses, and resumes again");
    else if (!options->command && !options->duration)
        say("recording; Ctrl-C ends it");
}

static void suggest_next(const struct recording_summary *summary) {
    AUTO_TEXT struct text file = {0};
    text_add_shell_word(&file, summary->path);
    if (summary->with_address > summary->samples / 10)
        say("wrote %s; next: mobj drill %s VA_Line Vaddr Thread", summary->path,
            text_string(&file));
    else
        say("wrote %s; next: mobj diagnose %s", summary->path, text_string(&file));
}

static void say_cost(const struct recording_summary *summary) {
    AUTO_TEXT struct text line = {0};
    text_format(&line, "cost: %s of CPU time in the recorder",
                show_duration(summary->recorder_cpu).text);
    if (summary->sampling_cost && summary->cpu_time > summary->sampling_cost)
        text_format(&line, ", and about %.1f%% of the program's",
                    100 * (double)summary->sampling_cost / (double)summary->cpu_time);
    say("%s", text_string(&line));
}

static void sum_up(const struct recording_summary *summary) {
    if (summary->fatal_signal && summary->fatal_signal != SIGINT &&
        summary->fatal_signal != SIGPIPE)
        say("the command was ended by signal %d (%s)", summary->fatal_signal,
            strsignal(summary->fatal_signal));
    AUTO_TEXT struct text line = {0};
    text_format(&line, "%s sample%s in %s from the %s source", show_count(summary->samples).text,
                summary->samples == 1 ? "" : "s", show_duration(summary->duration).text,
                summary->is_software ? "software" : source_names[summary->source]);
    double percent = summary->samples ? 100 / (double)summary->samples : 0;
    if (summary->samples)
        text_format(&line, ", %.0f%% with an address", (double)summary->with_address * percent);
    if ((double)summary->kernel_samples * percent >= 1)
        text_format(&line, ", %.0f%% in the kernel", (double)summary->kernel_samples * percent);
    say("%s, %s lost", text_string(&line), show_count(summary->lost).text);
    say_cost(summary);
    if (summary->lost)
        say("records came faster than they could be read; try a lower --rate, or --no-states");
    if (summary->throttled)
        say("the kernel throttled sampling %s times; lower --rate, or raise "
            "kernel.perf_event_max_sample_rate",
            show_count(summary->throttled).text);
    suggest_next(summary);
}

static struct error *run_record(struct call *call) {
    AUTO_TEXT struct text events = {0}, counters = {0};
    struct recording_options options = {.rate = DEFAULT_RATE,
                                        .events = joined_values(call, "event", &events),
                                        .counters = joined_values(call, "counters", &counters),
                                        .tell = tell};
    TRY(read_options(call, &options));
    CLEANUP(recording_cleanup) struct recording *recording = NULL;
    AUTO_ARRAY number_list inherited = {0};
    procfs_own_descriptors(&inherited);
    TRY(recording_start(&options, &recording));
    if (options.command)
        leave_descriptors_to_command(&inherited);
    if (!call_has(call, "quiet"))
        announce(&options);
    struct recording_summary summary;
    CLEANUP(error_cleanup) struct error *failure = recording_run(recording, &summary);
    if (failure) {
        say("%s", failure->message);
        say("the recording has stopped; %s is incomplete, and holds what came before",
            summary.path);
    } else if (!call_has(call, "quiet")) {
        sum_up(&summary);
    }
    if (summary.command_runs)
        say("the command goes on; waiting for it to end");
    int status = recording_wait(recording);
    call->exit_status = failure && !status ? EXIT_FAILED : status;
    return NULL;
}

const struct verb record_verb = {
    .name = "record",
    .synopsis = "[-o FILE] [options] [--] COMMAND... | --pid PID | --all",
    .summary = "sample a program's memory accesses, stacks and waits",
    .description = "The command keeps its stdin, stdout and exit status; mobj speaks on stderr. "
                   "Under sudo it runs as the calling user, who owns the file. `mobj doctor` says "
                   "what this machine and user can record.",
    .example = "mobj record ./server --threads 8\n"
               "sudo mobj record --sync --heap -o before.mobj -- ./server\n"
               "mobj record --pid 4711 --keep-last 60",
    .options = {record_options},
    .operands_end_options = true,
    .run = run_record,
};

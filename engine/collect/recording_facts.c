#include "base/text.h"
#include "collect/host/machine.h"
#include "collect/recording_private.h"
#include "collect/sources/table.h"
#include "program/archive.h"
#include "store/facts.h"

#include <inttypes.h>

void recording_note(struct recording *recording, bool aloud, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *note = format_string_v(format, arguments);
    va_end(arguments);
    if (aloud)
        recording->options.tell(note);
    ARRAY_PUSH(&recording->notes, note);
}

static void store_notes(struct recording *recording) {
    ARRAY_EACH(note, &recording->notes)
        fact_add_note(writer_catalog(recording->output.writer), "%s", *note);
    string_list_deinit(&recording->notes);
}

static void set_command(const struct recording *recording, struct catalog *catalog) {
    const struct recording_options *options = &recording->options;
    AUTO_TEXT struct text line = {0};
    if (options->all_processes)
        text_add(&line, "(all processes)");
    if (options->pid)
        text_format(&line, "(process %u)", recording->pid);
    for (char *const *word = options->command; word && *word; word++) {
        text_add(&line, line.length ? " " : "");
        text_add_shell_word(&line, *word);
    }
    fact_set_text(catalog, FACT_COMMAND, text_string(&line));
}

static void note_limits(struct recording *recording) {
    struct obstacle kernel = obstacle_to_kernel_symbols(&recording->permissions);
    if (recording->sampler && !permissions_allow(&recording->permissions, RIGHT_KERNEL_MODE))
        recording_note(recording, false, "time in the kernel was not sampled, because %s; %s",
                       kernel.cause, kernel.remedy);
    if (recording->states == STATES_SWITCHED && kernel.cause)
        recording_note(recording, false,
                       "what threads wait for was polled from /proc, so short waits are estimates "
                       "and some stacks are cut off, because %s; %s",
                       kernel.cause, kernel.remedy);
    if (recording->states == STATES_POLLED)
        recording_note(recording, false,
                       "thread states were polled from /proc, so all intervals are estimates; the "
                       "clock source has them exactly, and --sync has lock waits");
    const struct rings *rings = recording->sampler ? &recording->sampler->rings : NULL;
    if (rings && rings->stack_bytes < STACK_COPY_BYTES)
        recording_note(recording, rings_are_cramped(rings),
                       "the rings hold only %s a CPU, so samples copy %s of stack and deep stacks "
                       "are cut off%s",
                       show_bytes(rings_size(rings)).text, show_bytes(rings->stack_bytes).text,
                       rings_are_cramped(rings) ? "; " LOCKED_MEMORY_REMEDY : "");
}

void recording_set_first_facts(struct recording *recording) {
    const struct recording_options *options = &recording->options;
    struct catalog *catalog = writer_catalog(recording->output.writer);
    machine_describe(catalog);
    set_command(recording, catalog);
    fact_set_text(catalog, FACT_SOURCE,
                  recording->plan.is_software ? "software" : source_names[recording->source]);
    ARRAY_EACH(event, &recording->plan.events)
        if (event->meaning.kind == KIND_MEMORY && event->attr.type == PERF_TYPE_SOFTWARE)
            fact_set_number(catalog, FACT_MEM_FAULTS, 1);
    fact_set_text(catalog, FACT_MEM_UNIT, recording->plan.mem_unit ?: "ns");
    if (recording->plan.mem_unit)
        fact_set_number(catalog, FACT_MEM_TIME, 1);
    else if (recording->plan.has_latency)
        fact_set_number(catalog, FACT_LOAD_LATENCY, 1);
    fact_set_number(catalog, FACT_DATE, (uint64_t)time(NULL));
    fact_set_number(catalog, FACT_RATE, options->rate);
    if (recording->states != STATES_NONE)
        fact_set_text(catalog, FACT_STATES,
                      recording->states == STATES_POLLED ? "polling" : "switches");
    if (options->sync != SYNC_OFF || recording->states != STATES_NONE)
        fact_set_text(catalog, FACT_SYNC, options->sync != SYNC_OFF ? "agent" : "futex");
    const struct source *wakings =
        recording->sampler ? sources_find(&recording->sampler->sources, &wakings_source) : NULL;
    if (wakings && wakings->descriptors.count)
        fact_set_text(catalog, FACT_WAKERS, "kernel");
    else if (options->sync != SYNC_OFF)
        fact_set_text(catalog, FACT_WAKERS, "agent");
    if (options->heap)
        fact_set_number(catalog, FACT_HEAP, 1);
    struct obstacle frames = obstacle_to_frames(&recording->permissions);
    if (frames.cause) {
        AUTO_FREE char *line = format_string("%s; %s", frames.cause, frames.remedy);
        fact_set_text(catalog, FACT_WHY_NO_PADDR, line);
    }
    if (!isa_host())
        fact_set_text(catalog, FACT_WHY_NO_VADDR, "mobj decodes only x86-64 and AArch64");
    note_limits(recording);
    store_notes(recording);
}

struct error *recording_prepare_commit(void *context, uint64_t horizon) {
    const struct recording *recording = context;
    const struct naming *naming = &recording->pipeline->writing->namer.naming;
    uint64_t kept = recording->options.keep_last;
    fact_set_number(naming->catalog, FACT_DURATION, horizon);
    fact_set_number(naming->catalog, FACT_LOST, naming->totals.lost);
    fact_set_number(naming->catalog, FACT_THROTTLED, naming->totals.throttled);
    if (recording->options.archive)
        TRY(program_archive(naming->program, naming->writer));
    if (!kept || horizon <= kept)
        return NULL;
    fact_set_number(naming->catalog, FACT_KEPT_FROM, horizon - kept);
    return writer_forget_before(naming->writer, horizon - kept);
}

static void note_outsiders(struct recording *recording, uint64_t images_with_agent) {
    const struct recording_options *options = &recording->options;
    struct catalog *catalog = writer_catalog(recording->output.writer);
    bool ran_alone;
    AUTO_FREE char *outsiders = agent_link_outsiders(recording->agent, &ran_alone);
    if (outsiders)
        recording_note(recording, true, "%s ran without mobj's agent, and so without%s%s%s: %s",
                       ran_alone ? "the command" : "part of the command",
                       recording->source == SOURCE_SIGNAL ? " --source signal" : "",
                       options->heap ? " --heap" : "", options->sync != SYNC_OFF ? " --sync" : "",
                       outsiders);
    else if (!images_with_agent)
        recording_note(recording, true,
                       "no program loaded mobj's agent, so it saw nothing; it needs a dynamically "
                       "linked program that is not setuid, and LD_PRELOAD left as it is");
    if (images_with_agent && !ran_alone)
        return;
    if (options->heap)
        fact_set_number(catalog, FACT_HEAP, 0);
    if (options->sync != SYNC_OFF && recording->states != STATES_NONE)
        fact_set_text(catalog, FACT_SYNC, "futex");
}

static void note_agents_totals(struct recording *recording) {
    struct agent_totals totals = agent_link_totals(recording->agent);
    recording->pipeline->writing->namer.naming.totals.lost +=
        totals.lost_samples + totals.lost_waits + totals.damaged;
    if (recording->options.sync != SYNC_OFF)
        fact_set_number(writer_catalog(recording->output.writer), FACT_SYNC_THRESHOLD,
                        totals.sync_threshold);
    note_outsiders(recording, totals.images);
    if (recording->source == SOURCE_SIGNAL && recording->launch.fatal_signal == SAMPLE_SIGNAL)
        recording_note(recording, true,
                       "the command was killed by the signal source's own signal, whose handler it "
                       "removed in a way that the agent cannot see; use --source clock");
    if (totals.threads_without_timer)
        recording_note(recording, true,
                       "%" PRIu64 " threads could not get a timer and were not sampled; raise "
                       "`ulimit -i` or `ulimit -v`",
                       totals.threads_without_timer);
    if (totals.heap_gaps)
        recording_note(
            recording, true,
            "allocations came faster than they could be followed, so some blocks have no "
            "AllocSite");
    if (totals.samples && totals.sampled_time) {
        uint64_t real_rate =
            (uint64_t)((double)totals.samples * SECOND / (double)totals.sampled_time + 0.5);
        recording_note(recording, real_rate < recording->options.rate * 9 / 10,
                       "the signal source got %" PRIu64 " samples a CPU second of the %" PRIu64
                       " asked for, as the kernel's tick allows; each is weighted by its time",
                       real_rate, recording->options.rate);
    }
}

// Only what there is evidence for is named. The caller frees the text.
static char *cause_of_missed_time(const struct recording *recording, uint64_t missed) {
    const struct pipeline *pipeline = recording->pipeline;
    const struct naming_totals *totals = &pipeline->writing->namer.naming.totals;
    const struct source_wishes *wishes = recording->sampler ? &recording->sampler->wishes : NULL;
    uint64_t period = SECOND / recording->options.rate;
    if (wishes && !wishes->kernel && recording->launch.kernel_time >= missed / 2)
        return format_string("time in the kernel is not sampled; %s",
                             obstacle_to_right(&recording->permissions, RIGHT_KERNEL_MODE).remedy);
    if (totals->lost * period >= missed / 4)
        return copy_string("some were lost");
    if (totals->throttled)
        return copy_string("the kernel throttled sampling; lower --rate");
    if (wishes && period < 4 * wishes->interrupt_cost)
        return format_string("a timer's interrupt takes %s here, so the timer skipped samples; "
                             "lower --rate",
                             show_duration(wishes->interrupt_cost).text);
    if (!wishes)
        return copy_string("the signal source misses threads that run only between the kernel's "
                           "ticks, and programs that run without the agent");
    if (wishes->per_cpu)
        return copy_string("the timer came late, as it does when a virtual machine's host takes "
                           "its CPUs away, or while the kernel has interrupts off");
    if (pacer_exits(pipeline->pacer) * period >= missed / 2)
        return format_string("%s threads ended, and the time after each one's last sample is not "
                             "seen; %s",
                             show_count(pacer_exits(pipeline->pacer)).text,
                             obstacle_to_right(&recording->permissions, RIGHT_ALL_CPUS).remedy
                                 ?: "leave --per-thread out");
    return copy_string("nothing was lost or throttled, and few threads ended; the kernel gives an "
                       "ordinary user no samples of a setuid program");
}

// The kernel's account of the command is comparable only when all of its life was sampled.
static void note_missed_time(struct recording *recording) {
    const struct recording_options *options = &recording->options;
    if (!recording->launch.has_ended || recording->was_ever_paused || options->no_follow ||
        options->all_processes)
        return;
    uint64_t used = recording->launch.cpu_time;
    uint64_t missed =
        used - min_u64(used, recording->pipeline->writing->namer.naming.totals.cpu_time);
    fact_set_number(writer_catalog(recording->output.writer), FACT_MISSED_CPU, missed);
    if (missed < used / 5 || missed < 100 * MILLISECOND)
        return;
    AUTO_FREE char *cause = cause_of_missed_time(recording, missed);
    recording_note(recording, true, "%s of the command's %s of CPU time has no samples: %s",
                   show_duration(missed).text, show_duration(used).text, cause);
}

static void note_costs(struct recording *recording) {
    struct catalog *catalog = writer_catalog(recording->output.writer);
    const struct pipeline *pipeline = recording->pipeline;
    fact_set_number(catalog, FACT_RECORDER_CPU, process_cpu_time());
    if (!pipeline->pacer)
        return;
    fact_set_number(catalog, FACT_SAMPLING_COST,
                    pacer_program_cost(pipeline->pacer) + pipeline->breakpoints->spent +
                        pipeline->watchpoints->spent);
    AUTO_TEXT struct text thinned = {0};
    pacer_list_thinned(pipeline->pacer, &thinned);
    if (thinned.length)
        recording_note(recording, false,
                       "to keep within --overhead %g, these were thinned and weighted, so their "
                       "totals are estimates: %s",
                       100 * recording->options.overhead, text_string(&thinned));
    if (pipeline->dispatcher.has_thinned)
        recording_note(recording, false,
                       "while the recorder was behind, samples were thinned and weighted");
}

static void note_watchpoints(struct recording *recording) {
    const struct watcher *watcher = recording->pipeline->watcher;
    const char *why = watcher ? watcher_obstacle(watcher)
                      : recording->sampler
                          ? "The recording was made with --no-breakpoints."
                          : "The signal source has no watchpoints, as they need perf events.";
    if (isa_host())
        fact_set_text(writer_catalog(recording->output.writer),
                      why ? FACT_WHY_NO_WATCH : FACT_WATCHED, why ?: "writes");
}

void recording_set_last_facts(struct recording *recording) {
    const struct naming_totals *totals = &recording->pipeline->writing->namer.naming.totals;
    if (recording->agent)
        note_agents_totals(recording);
    note_missed_time(recording);
    note_costs(recording);
    note_watchpoints(recording);
    if (recording->launch.has_ended)
        fact_set_number(writer_catalog(recording->output.writer), FACT_EXIT_STATUS,
                        (uint64_t)recording->launch.status);
    if (totals->lost_switch_samples)
        recording_note(recording, false,
                       "%s context switches in sudden bursts have no stack or lock address",
                       show_count(totals->lost_switch_samples).text);
    if (recording->pipeline->writing->poller.refused)
        recording_note(recording, false,
                       "/proc would not say what some threads wait for, as that needs the right to "
                       "trace them; run mobj under sudo, or set kernel.yama.ptrace_scope=0");
    store_notes(recording);
}

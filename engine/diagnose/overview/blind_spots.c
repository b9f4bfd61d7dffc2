#include "diagnose/overview/blind_spots.h"

#include "store/facts.h"

#include <string.h>

enum {
    ENOUGH_SAMPLES = 100,
    OVERLOAD = 4, // times the CPU time spent waiting for a CPU, from which a note says so
};

#define LEAST_UNSEEN 0.15 // of CPU time, for a part that was not seen to be worth an entry
#define LEAST_UNSEEN_TIME MILLISECONDS(30) // starting and ending a process takes some
#define MUCH_UNSAMPLED 0.33 // where the kernel was seen: freeing memory at exit is never sampled
#define LEAST_LOST 0.05     // of the samples
#define MUCH_MEMORY_TIME 0.5

void note_sample_counts(struct survey *survey) {
    struct diagnosis *diagnosis = survey->diagnosis;
    diagnosis->has_enough_samples = diagnosis->samples >= ENOUGH_SAMPLES;
    if (!diagnosis->has_enough_samples)
        survey_note(survey,
                    "too few samples to judge sharing, spinning or balance: %s of the %d that it "
                    "takes. %s for longer, or with a higher --rate.",
                    show_count(diagnosis->samples).text, ENOUGH_SAMPLES,
                    *diagnosis->filter ? "Widen the filter, or record" : "Record");
    else if (!diagnosis->with_address &&
             fact_text(survey->catalog, survey->request->experiment, FACT_WHY_NO_VADDR))
        survey_note(survey, "no sample has a data address, so sharing was not judged: %s",
                    fact_text(survey->catalog, survey->request->experiment, FACT_WHY_NO_VADDR));
    else if (diagnosis->with_address + survey->without_access < ENOUGH_SAMPLES)
        survey_note(survey,
                    "too few samples have a data address to rule out sharing: %s of %s. `mobj "
                    "report --by Reason` says why.",
                    show_count(diagnosis->with_address).text, show_count(diagnosis->samples).text);
}

static void note_overload(struct survey *survey) {
    if (survey->cpu >= MILLISECONDS(10) && survey->preempted > OVERLOAD * survey->cpu)
        survey_note(survey,
                    "threads waited for a CPU %.0f times as long as they ran. That lengthens waits "
                    "for locks and hides the cost of sharing; for true shares, use fewer threads "
                    "or a quieter machine.",
                    (double)survey->preempted / (double)survey->cpu);
}

static bool could_hide_a_finding(const struct survey *survey, double time) {
    return time >= LEAST_UNSEEN * (survey->busy + survey->unsampled);
}

static void judge_unsampled_time(struct survey *survey) {
    const struct catalog *catalog = survey->catalog;
    uint64_t lost = survey_sum_of_facts(survey, FACT_LOST);
    double samples = (double)survey->diagnosis->samples;
    bool has_losses = (double)lost >= LEAST_LOST * samples && lost;
    double time = survey->unsampled;
    bool is_much = time >= LEAST_UNSEEN_TIME && could_hide_a_finding(survey, time);
    if (has_losses ||
        (is_much && fact_number(catalog, survey->request->experiment, FACT_THROTTLED, 0)))
        survey_add_unjudged(survey, "lost records",
                            is_much ? time : survey->busy * (double)lost / (samples + (double)lost),
                            "Samples came faster than they could be kept, so shares may be skewed.",
                            "Record with a lower --rate.");
    else if (is_much && !survey->sees_kernel)
        survey_add_unjudged(survey, "kernel time", time,
                            "No sample stands for this CPU time, and the kernel was not sampled. "
                            "Page faults, system calls and the kernel's locks may lie there.",
                            "Record as root, or with CAP_PERFMON; `mobj doctor` says how.");
    else if (is_much && time >= MUCH_UNSAMPLED * (survey->busy + time))
        survey_add_unjudged(survey, "unsampled time", time,
                            "No sample stands for this CPU time. It may be that of threads or "
                            "processes that ended before their first sample, or of their exits.",
                            "Record with a higher --rate.");
}

static const char *remedy_for(enum reason reason) {
    switch (reason) {
    case REASON_NO_CODE:
        return "Keep the program's symbols or unwind tables; for generated code, have its runtime "
               "write a perf map. Java's interpreter has no addresses: record once the program is "
               "warm.";
    case REASON_OVERWRITTEN:
        return "Record with --source clock, or for longer.";
    case REASON_NOT_SUPPLIED:
        return "Record with mobj, or with `perf record --call-graph dwarf` or `perf mem record`.";
    default:
        return "Record with --source hardware, on a machine that has a PMU.";
    }
}

static struct error *judge_missing_addresses(struct survey *survey) {
    if (!could_hide_a_finding(survey, survey->without_address))
        return NULL;
    AUTO_TABLE struct table reasons = {0};
    TRY(survey_ask(survey, (struct question){LACKS_ADDRESS, {"REASON"}, "samples", 1}, &reasons));
    enum reason reason = reasons.row_count && reasons.rows[0].keys[0].known
                             ? (enum reason)key_or_zero(&reasons, 0, 0)
                             : REASON_NOT_SUPPLIED;
    AUTO_FREE char *why = format_string(
        "These samples may have waited for memory, but their addresses are not known (mostly: %s), "
        "so neither sharing nor slow access would show there.",
        reason_names[reason].label);
    survey_add_unjudged(survey, "samples without an address", survey->without_address, why,
                        remedy_for(reason));
    return NULL;
}

static void judge_threads(struct survey *survey) {
    if (!survey_has_several(survey, COLUMN_THREAD))
        return;
    if (!fact_text(survey->catalog, survey->request->experiment, FACT_SYNC)) {
        survey_note(survey, "waits were not recorded, so lock contention and stalls were not "
                            "judged; `mobj record --sync` records them.");
        survey_add_unjudged(survey, "waiting", 0,
                            "Waits were not recorded, so locks and stalls would not show.",
                            "Record with mobj, without --no-states or with --sync.");
    }
    if (!survey->cpu || !survey_has(survey, COLUMN_CPUID) ||
        survey_has_several(survey, COLUMN_CPUID))
        return;
    survey_note(survey, "every thread ran on one CPU, where no cache line is contended; "
                        "sharing may still cost time on several.");
    if (survey->preempted > survey->cpu / 2)
        survey_add_unjudged(survey, "sharing", survey->busy,
                            "Threads that could have run side by side took turns on one CPU.",
                            "Record on two CPUs or more.");
}

static void judge_source(struct survey *survey) {
    double memory = survey->cpu ? (double)survey->activities[ACCESSING] : survey->busy;
    if (!survey->cpu && survey->mem)
        survey_add_unjudged(survey, "CPU time", survey->busy,
                            "There are no clock samples, so the run's time cannot be divided up.",
                            "Record with mobj, or give perf the event cpu-clock too.");
    if (survey->mem && !survey_has_memory_time(survey))
        survey_add_unjudged(survey, "memory access", survey->busy,
                            "The addresses are those of page faults, which say nothing of sharing "
                            "or of cache misses.",
                            "Record without --event.");
    else if (survey->mem && !survey_has(survey, COLUMN_PATTERN) &&
             memory >= MUCH_MEMORY_TIME * survey->busy)
        survey_add_unjudged(survey, "access patterns", memory,
                            "The samples do not say how their loops move through memory, so "
                            "strides, pointer chasing and random access would not show.",
                            "Record again with this version of mobj.");
}

static void judge_runtimes(struct survey *survey) {
    for (uint64_t id = 1; id <= catalog_last_id(survey->catalog, TABLE_FACTS); id++) {
        const struct fact_row *fact = catalog_fact(survey->catalog, id);
        if (strcmp(fact->name, FACT_BLIND_SPOT) != 0 || !survey_covers(survey, fact->experiment))
            continue;
        AUTO_FREE char *lines = copy_string(fact->text);
        char *rest = lines;
        AUTO_FREE char *what = printable_copy(strsep(&rest, "\n"));
        AUTO_FREE char *why = printable_copy(strsep(&rest, "\n") ?: "");
        AUTO_FREE char *remedy = printable_copy(rest ?: "");
        survey_add_unjudged(survey, what, 0, why, remedy);
    }
}

struct error *find_blind_spots(struct survey *survey) {
    judge_runtimes(survey);
    judge_unsampled_time(survey);
    judge_threads(survey);
    judge_source(survey);
    note_overload(survey);
    return judge_missing_addresses(survey);
}

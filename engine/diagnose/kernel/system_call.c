// One system call that takes much of the time, where no other finding says why.
#include "diagnose/kernel/calls.h"
#include "diagnose/words.h"
#include "runtimes/kernel/calls.h"

#define LEAST_SHARE 0.2            // of CPU time
#define LEAST_SHARE_AMONG_MANY 0.1 // when all calls together take
#define SHARE_OF_MANY 0.5
#define MOST_ON_FOUND_LOCKS 0.05 // of the call's time; with more, the lock is the cause

// A thread that finds a lock taken, or is woken for nothing, calls futex.
static bool is_explained_by_waits(const struct survey *survey, uint64_t id) {
    const char *call = catalog_syscall(survey->catalog, id)->name;
    ARRAY_EACH(other, &survey->storm_calls)
        if (*other == id)
            return true;
    ARRAY_EACH(finding, &survey->diagnosis->findings)
        if (finding->kind->calls_futex && starts_with(call, "futex"))
            return true;
    return id == survey->locked_call;
}

static struct error *judge(struct survey *survey, const char *call, uint64_t time) {
    AUTO_FREE char *whole = format_string("SYSCALL_ID IN SYSNAME(\"%s\") && !" IN_OWN_SPIN, call);
    AUTO_FREE char *clause = without_found_locks(survey, whole);
    AUTO_TABLE struct table rest = {0};
    TRY(survey_ask(survey, (struct question){clause, .metrics = "cpu,threads"}, &rest));
    if ((double)total(&rest, 0) < (1 - MOST_ON_FOUND_LOCKS) * (double)time)
        return NULL;
    struct finding *finding =
        survey_add_finding(survey, &system_call_kind, (double)total(&rest, 0), clause);
    finding->object = copy_string(call);
    struct calling top;
    TRY(exhibit_calls(survey, finding, clause, "cpu", &top));
    AUTO_FREE char *place = calling_phrase(survey->catalog, top);
    text_format(&finding->summary,
                "The system call `%s` takes %s of CPU time in %s, most of all as %s.", call,
                show_duration(total(&rest, 0)).text, show_counted(total(&rest, 1), "thread").text,
                place);
    text_add(&finding->advice, advice_for_call(call));
    finding->report_options = copy_string("--by Function --metrics i.cpu,cpu");
    finding_add_value(finding, "syscall", text_value(copy_string(call)));
    finding_add_value(finding, "cpu", TIME_VALUE(total(&rest, 0)));
    finding_add_value(finding, "threads", COUNT_VALUE(total(&rest, 1)));
    return tell_if_estimated(survey, finding, clause);
}

struct error *find_system_calls(struct survey *survey) {
    if (!survey->cpu || !survey_has(survey, COLUMN_SYSCALL))
        return NULL;
    AUTO_FREE char *paging = calls_clause(survey->catalog, paging_calls);
    AUTO_FREE char *clause = format_string("KNOWN(SYSCALL_ID) && !(%s) && !" IN_OWN_SPIN, paging);
    AUTO_TABLE struct table calls = {0};
    TRY(survey_ask(survey,
                   (struct question){clause, {"SYSCALL_ID"}, "cpu,samples", FINDINGS_PER_KIND},
                   &calls));
    double least = survey->busy * ((double)total(&calls, 0) >= SHARE_OF_MANY * survey->busy
                                       ? LEAST_SHARE_AMONG_MANY
                                       : LEAST_SHARE);
    for (size_t row = 0; row < calls.row_count && (double)cell(&calls, row, 0) >= least; row++) {
        const char *call = catalog_syscall(survey->catalog, key_or_zero(&calls, row, 0))->name;
        uint64_t time = cell(&calls, row, 0);
        if (!keeps_a_cpu_busy(survey, time) ||
            is_explained_by_waits(survey, key_or_zero(&calls, row, 0)))
            continue;
        if (!is_plain_call_name(call))
            survey_add_unjudged(survey, "system calls", (double)time,
                                "Their numbers could not be told from the code that makes them.",
                                "Record as root.");
        else if (cell(&calls, row, 1) >= LEAST_KERNEL_SAMPLES)
            TRY(judge(survey, call, time));
        else
            survey_add_unjudged(survey, "system calls", (double)time,
                                "Too few samples fell on them to name one.",
                                "Record for longer, or as root.");
    }
    return NULL;
}

#include "diagnose/kernel/unseen_locks.h"

#include "diagnose/kernel/calls.h"
#include "diagnose/waiting/sleeps.h"
#include "diagnose/words.h"
#include "runtimes/kernel/locks.h"

#include <inttypes.h>

enum {
    CALLS_READ = 8,
    LEAST_SLEEPS = 100,
};

#define LEAST_IN_KERNEL 0.5 // of CPU time
#define LEAST_ASLEEP 0.1    // of the time in the kernel
#define MOST_ASLEEP 2.0
#define LONGEST_MEAN_SLEEP MILLISECONDS(5)
#define LEAST_ON_ONE_LOCK 0.4 // of the time in the kernel
#define LEAST_SHARE 0.2

#define AT_RETURN "KIND == KIND_CLOCK && !(PC >> 63)"
#define NOT_SAMPLED                                                                                \
    "The kernel was not sampled; record as root to be sure, and to see how long they spin."

// The caller writes the summary round `place`, and frees that.
static struct error *begin_finding(struct survey *survey, const char *clause, const char *metric,
                                   enum kernel_lock lock, double time, struct finding **out,
                                   char **place) {
    struct finding *finding = *out = survey_add_finding(survey, &kernel_lock_kind, time, clause);
    finding->object = copy_string(kernel_lock_names[lock].label);
    struct calling top;
    TRY(exhibit_calls(survey, finding, clause, metric, &top));
    *place = calling_phrase(survey->catalog, top);
    text_add(&finding->advice, kernel_lock_words(lock)->advice);
    finding->report_options = format_string("--by Syscall,Function --metrics %s", metric);
    finding_add_value(finding, "syscall", text_value(top.call ? printable_copy(top.call) : NULL));
    finding_add_value(finding, "inferred", TRUTH_VALUE(true));
    return NULL;
}

static struct error *report_sleeps(struct survey *survey, const char *clause, enum kernel_lock lock,
                                   const struct sleeps *sleeps, double in_kernel) {
    survey->waiting += sleeps->time;
    struct finding *finding;
    AUTO_FREE char *place = NULL;
    TRY(begin_finding(survey, clause, "blocked", lock, sleeps->time, &finding, &place));
    text_format(&finding->summary,
                "%s most likely wait for the kernel's lock on %s: they sleep some %s times, for %s "
                "in all, in %s, while the kernel takes %s of CPU time. %s " NOT_SAMPLED,
                show_counted(sleeps->threads, "thread").text, finding->object,
                show_count(roughly((uint64_t)sleeps->count)).text,
                show_duration((uint64_t)sleeps->time).text, place,
                show_duration((uint64_t)in_kernel).text, kernel_lock_words(lock)->who_takes);
    finding_add_value(finding, "asleep", TIME_VALUE((uint64_t)sleeps->time));
    finding_add_value(finding, "threads", COUNT_VALUE(sleeps->threads));
    return NULL;
}

// Threads that wait for a disk leave their CPUs idle, or sleep long. Threads that often doze off in
// one call, while the kernel keeps more than a CPU busy for them, wait for one another.
static struct error *infer_from_sleeps(struct survey *survey, double in_kernel) {
    if (survey->sees_kernel || !survey->blocked ||
        in_kernel < LEAST_IN_KERNEL * (survey->busy + survey->unsampled) ||
        in_kernel < (double)(survey->range.to - survey->range.from))
        return NULL;
    AUTO_TABLE struct table calls = {0};
    TRY(survey_ask(survey,
                   (struct question){"KNOWN(SYSCALL_ID)", {"SYSCALL_ID"}, "blocked", CALLS_READ},
                   &calls));
    for (size_t row = 0; row < calls.row_count; row++) {
        uint64_t call = key_or_zero(&calls, row, 0);
        enum kernel_lock lock = lock_slept_on_in(catalog_syscall(survey->catalog, call)->name);
        if (lock == KERNEL_LOCK_COUNT)
            continue;
        AUTO_FREE char *clause =
            format_string("KIND == KIND_BLOCKED && SYSCALL_ID == %" PRIu64, call);
        struct sleeps sleeps;
        TRY(estimate_sleeps(survey, clause, &sleeps));
        if (sleeps.threads < 2 || sleeps.count < LEAST_SLEEPS ||
            sleeps.time > sleeps.count * (double)LONGEST_MEAN_SLEEP ||
            sleeps.time < LEAST_ASLEEP * in_kernel || sleeps.time > MOST_ASLEEP * in_kernel)
            continue;
        survey->locked_call = call;
        return report_sleeps(survey, clause, lock, &sleeps, in_kernel);
    }
    return NULL;
}

// The recorder marks the calls on a descriptor or a pipe that take more time than there is. Time
// is shared out among a loop's calls by their number, so they must be most of them.
static struct error *infer_from_descriptors(struct survey *survey, double in_kernel) {
    AUTO_TABLE struct table locks = {0};
    TRY(survey_ask(
        survey,
        (struct question){
            "KNOWN(KERNEL_LOCK) && " AT_RETURN, {"KERNEL_LOCK"}, "cpu,samples,threads", 1},
        &locks));
    if (!locks.row_count || cell(&locks, 0, 1) < LEAST_KERNEL_SAMPLES ||
        (double)cell(&locks, 0, 0) < LEAST_ON_ONE_LOCK * in_kernel ||
        !wait_matters(survey, cell(&locks, 0, 0), LEAST_SHARE))
        return NULL;
    enum kernel_lock lock = key_or_zero(&locks, 0, 0);
    AUTO_FREE char *clause =
        format_string("KERNEL_LOCK == %s && " AT_RETURN, kernel_lock_names[lock].constant);
    survey->found_kernel_locks |= UINT64_C(1) << lock;
    struct finding *finding;
    AUTO_FREE char *place = NULL;
    TRY(begin_finding(survey, clause, "cpu", lock, (double)cell(&locks, 0, 0), &finding, &place));
    text_format(&finding->summary,
                "%s most likely wait for the kernel's lock on %s: their calls on it keep more than "
                "a CPU busy, for %s in all, most of all in %s. %s " NOT_SAMPLED,
                show_counted(cell(&locks, 0, 2), "thread").text, finding->object,
                show_duration(cell(&locks, 0, 0)).text, place, kernel_lock_words(lock)->who_takes);
    finding_add_value(finding, "cpu", TIME_VALUE(cell(&locks, 0, 0)));
    finding_add_value(finding, "threads", COUNT_VALUE(cell(&locks, 0, 2)));
    return NULL;
}

struct error *infer_kernel_locks(struct survey *survey) {
    double in_kernel = survey->unsampled + (double)survey->activities[IN_KERNEL];
    if (!survey_has(survey, COLUMN_SYSCALL))
        return NULL;
    if (survey_has(survey, COLUMN_KERNEL_LOCK))
        TRY(infer_from_descriptors(survey, in_kernel));
    return infer_from_sleeps(survey, in_kernel);
}

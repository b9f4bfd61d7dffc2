// Threads that wait for a disk leave their CPUs idle, or sleep long. Threads that often doze off in
// one call, while the kernel keeps more than a CPU busy for them, wait for one another.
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

static struct error *report(struct survey *survey, const char *clause, enum kernel_lock lock,
                            const struct sleeps *sleeps, double in_kernel) {
    survey->waiting += sleeps->time;
    struct finding *finding = survey_add_finding(survey, &kernel_lock_kind, sleeps->time, clause);
    finding->object = copy_string(kernel_lock_names[lock].label);
    struct calling top;
    TRY(exhibit_calls(survey, finding, clause, "blocked", &top));
    AUTO_FREE char *place = calling_phrase(survey->catalog, top);
    text_format(&finding->summary,
                "%s most likely wait for the kernel's lock on %s: they sleep some %s times, for %s "
                "in all, in %s, while the kernel takes %s of CPU time. %s The kernel was not "
                "sampled; record as root to be sure, and to see how long they spin.",
                show_counted(sleeps->threads, "thread").text, finding->object,
                show_count(roughly((uint64_t)sleeps->count)).text,
                show_duration((uint64_t)sleeps->time).text, place,
                show_duration((uint64_t)in_kernel).text, kernel_lock_words(lock)->who_takes);
    text_add(&finding->advice, kernel_lock_words(lock)->advice);
    finding->report_options = copy_string("--by Syscall,Function --metrics blocked");
    finding_add_value(finding, "syscall", text_value(top.call ? printable_copy(top.call) : NULL));
    finding_add_value(finding, "asleep", TIME_VALUE((uint64_t)sleeps->time));
    finding_add_value(finding, "threads", COUNT_VALUE(sleeps->threads));
    finding_add_value(finding, "inferred", TRUTH_VALUE(true));
    return NULL;
}

struct error *infer_kernel_lock(struct survey *survey) {
    double in_kernel = survey->unsampled + (double)survey->activities[IN_KERNEL];
    if (survey->sees_kernel || !survey->blocked || !survey_has(survey, COLUMN_SYSCALL) ||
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
        return report(survey, clause, lock, &sleeps, in_kernel);
    }
    return NULL;
}

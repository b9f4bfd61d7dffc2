// Threads that spin or sleep on a lock in the kernel.
#include "diagnose/code_places.h"
#include "diagnose/kernel/calls.h"
#include "diagnose/waiting/stack_groups.h"
#include "diagnose/words.h"
#include "runtimes/kernel/locks.h"

#define LEAST_SHARE 0.04 // of CPU time, in waiting alone
#define LEAST_TIME MILLISECONDS(10)
#define LEAST_TIME_OF_FEW MILLISECONDS(200)
#define LEAST_ON_ONE_ADDRESS 0.8 // of the contentions, for the finding to have that address
#define LEAST_UNSEEN_SHARE 0.1

enum {
    ADDRESSES_SHOWN = 4
};

struct lock_time {
    uint64_t spinning, waits, asleep, taking, threads;
};

static struct error *measure(const struct survey *survey, const char *clause,
                             struct lock_time *time) {
    AUTO_TABLE struct table parts = {0};
    TRY(survey_ask(survey, (struct question){clause, {"IS_SPIN"}, "cpu,blocked,threads"}, &parts));
    *time = (struct lock_time){.asleep = total(&parts, 1), .threads = total(&parts, 2)};
    for (size_t row = 0; row < parts.row_count; row++)
        if (key_or_zero(&parts, row, 0)) {
            time->spinning = cell(&parts, row, 0);
        }
    AUTO_FREE char *waiting =
        format_string("%s && (IS_SPIN || KIND == KIND_BLOCKED && WAIT_TIME == EVT_TIME)", clause);
    AUTO_TABLE struct table waits = {0};
    TRY(survey_ask(survey, (struct question){waiting, .metrics = "events"}, &waits));
    time->waits = total(&waits, 0);
    time->taking = total(&parts, 0) - time->spinning;
    return NULL;
}

// A few sleeps say only that a holder was preempted, or was mobj reading the program's memory.
static bool matters(const struct survey *survey, const struct lock_time *time) {
    uint64_t waited = time->spinning + time->asleep;
    if (waited < LEAST_TIME || (time->waits < LEAST_KERNEL_SAMPLES && waited < LEAST_TIME_OF_FEW))
        return false;
    return wait_matters(survey, waited, LEAST_SHARE);
}

static struct error *exhibit_addresses(const struct survey *survey, struct finding *finding,
                                       const char *clause) {
    static const char *const columns[] = {"share", "address", "contentions", NULL};
    AUTO_TABLE struct table locks = {0};
    TRY(survey_ask(survey, (struct question){clause, {"VADDR"}, "contentions", ADDRESSES_SHOWN},
                   &locks));
    finding_begin_exhibit(finding, "locks", "The locks, by their addresses in the kernel", columns);
    for (size_t row = 0; row < locks.row_count && cell(&locks, row, 0); row++) {
        double share = fraction((double)cell(&locks, row, 0), (double)total(&locks, 0));
        struct value address = ADDRESS_VALUE(key_or_zero(&locks, row, 0));
        FINDING_ADD_ROW(finding, SHARE_VALUE(share), address, COUNT_VALUE(cell(&locks, row, 0)));
        if (share >= LEAST_ON_ONE_ADDRESS)
            finding->address = address;
    }
    return NULL;
}

static void write_words(const struct survey *survey, struct finding *finding, enum kernel_lock lock,
                        const struct lock_time *time, struct calling top) {
    AUTO_FREE char *place = calling_phrase(survey->catalog, top);
    text_format(&finding->summary,
                "%s wait%s for the kernel's lock on %s, most of all in %s: %s spinning, %s asleep, "
                "and %s taking and releasing it. %s",
                show_counted(time->threads, "thread").text, time->threads == 1 ? "s" : "",
                kernel_lock_names[lock].label, place, show_duration(time->spinning).text,
                show_duration(time->asleep).text, show_duration(time->taking).text,
                kernel_lock_words(lock)->who_takes);
    text_add(&finding->advice, kernel_lock_words(lock)->advice);
}

// The call gets no finding of its own, though it may cost much without the lock too.
static struct error *tell_of_whole_call(const struct survey *survey, struct finding *finding,
                                        const char *call) {
    if (!call || !is_plain_call_name(call))
        return NULL;
    AUTO_FREE char *clause = format_string("SYSCALL_ID IN SYSNAME(\"%s\")", call);
    uint64_t time;
    TRY(cpu_time_of(survey, clause, &time));
    if ((double)time > finding->time)
        text_format(&finding->summary, " In all, `%s` takes %s of CPU time.", call,
                    show_duration(time).text);
    return NULL;
}

static struct error *judge(struct survey *survey, enum kernel_lock lock, const char *clause) {
    struct lock_time time;
    TRY(measure(survey, clause, &time));
    if (!matters(survey, &time))
        return NULL;
    survey->waiting += (double)time.asleep;
    survey->found_kernel_locks |= UINT64_C(1) << lock;
    struct finding *finding = survey_add_finding(
        survey, &kernel_lock_kind, (double)(time.spinning + time.asleep + time.taking), clause);
    finding->object = copy_string(kernel_lock_names[lock].label);
    struct calling top;
    TRY(exhibit_calls(survey, finding, clause, "cpu,blocked", &top));
    TRY(exhibit_addresses(survey, finding, clause));
    if (lock == KERNEL_LOCK_OTHER)
        exhibit_stack(survey, finding, "stack", "The costliest stack", top.stack);
    write_words(survey, finding, lock, &time, top);
    TRY(tell_of_whole_call(survey, finding, top.call));
    finding->report_options = copy_string("--by Syscall,Function --metrics cpu,blocked");
    finding_add_value(finding, "syscall", text_value(top.call ? printable_copy(top.call) : NULL));
    finding_add_value(finding, "spinning", TIME_VALUE(time.spinning));
    finding_add_value(finding, "asleep", TIME_VALUE(time.asleep));
    finding_add_value(finding, "taking", TIME_VALUE(time.taking));
    finding_add_value(finding, "threads", COUNT_VALUE(time.threads));
    return NULL;
}

// A clause for the samples in a kernel whose functions have no names. The caller frees it.
static char *in_nameless_kernel(const struct catalog *catalog) {
    AUTO_ARRAY number_list modules = {0};
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_MODULES); id++)
        if (starts_with(catalog_module(catalog, id)->path, "[kernel") &&
            *catalog_module(catalog, id)->hint)
            ARRAY_PUSH(&modules, id);
    return among_clause("MODULE", &modules);
}

// Where the kernel's time is known only from outside, or its functions have no names.
static struct error *note_unseen_locks(struct survey *survey) {
    AUTO_TABLE struct table unseen = {0};
    AUTO_FREE char *nameless = in_nameless_kernel(survey->catalog);
    AUTO_FREE char *clause = format_string("IS_KERNEL && (!(PC >> 63) || %s)", nameless);
    TRY(survey_ask(survey, (struct question){clause, .metrics = "cpu,threads"}, &unseen));
    if (total(&unseen, 1) > 1 && (double)total(&unseen, 0) >= LEAST_UNSEEN_SHARE * survey->busy)
        survey_add_unjudged(
            survey, "kernel locks", (double)total(&unseen, 0),
            "The kernel's own code was not seen, so its time may hide waits for its locks.",
            "Record as root.");
    return NULL;
}

struct error *find_kernel_locks(struct survey *survey) {
    if (!survey->cpu || !survey_has(survey, COLUMN_FLAGS))
        return NULL;
    AUTO_TABLE struct table locks = {0};
    TRY(survey_ask(survey, (struct question){ON_KERNEL_LOCK, {"KERNEL_LOCK"}, "events"}, &locks));
    for (size_t row = 0; row < locks.row_count; row++) {
        bool is_known = locks.rows[row].keys[0].known;
        enum kernel_lock lock = is_known ? key_or_zero(&locks, row, 0) : KERNEL_LOCK_OTHER;
        AUTO_FREE char *clause =
            is_known ? format_string("KERNEL_LOCK == %s", kernel_lock_names[lock].constant)
                     : copy_string(ON_KERNEL_LOCK " && !KNOWN(KERNEL_LOCK)");
        TRY(judge(survey, lock, clause));
    }
    return note_unseen_locks(survey);
}

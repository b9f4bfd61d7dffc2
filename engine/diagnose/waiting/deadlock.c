#include "diagnose/waiting/deadlock.h"

#include "diagnose/locations.h"
#include "diagnose/waiting/holders.h"
#include "diagnose/words.h"

#include <inttypes.h>

enum {
    HUNG_AFTER_MS = 500,
    LAST_MS = 20,
    THREADS_READ = 10000,
    THREADS_NAMED = 4,
};

struct stuck {
    uint64_t thread, holder, stack;
    struct location lock;
    enum wait_kind kind;
    uint64_t since;
    size_t walk; // the first one that reached it
};

typedef ARRAY(struct stuck) stuck_list;
typedef ARRAY(struct stuck *) ring;

char *hung_clause(const struct survey *survey) {
    return format_string("WAIT_TIME >= %dms && TSTAMP + EVT_TIME + %dms >= %" PRIu64
                         " && !(KNOWN(HOLDER_SEEN) && HOLDER_SEEN != SEEN_OWNING)",
                         HUNG_AFTER_MS, LAST_MS, survey->range.to);
}

// The program may have been killed before its last slices were written, so the holder is the latest
// that a slice of this wait names.
static struct error *read_stuck(const struct survey *survey, const struct table *hung, size_t row,
                                stuck_list *stuck) {
    struct stuck one = {.thread = key_or_zero(hung, row, 0), .since = key_or_zero(hung, row, 1)};
    AUTO_FREE char *clause = format_string(
        "IS_WAIT && HOLDER_SEEN == SEEN_OWNING && THREAD_UID == %" PRIu64 " && TSTAMP >= %" PRIu64,
        one.thread, max_u64(one.since, survey->range.to - MILLISECONDS(HUNG_AFTER_MS)));
    AUTO_TABLE struct table holders = {0}, waits = {0};
    TRY(survey_ask(survey, (struct question){clause, {"HOLDER_UID"}, "events"}, &holders));
    if (holders.row_count != 1)
        return NULL; // unknown, or the lock still changes hands
    TRY(survey_ask(
        survey,
        (struct question){
            clause, {survey->memory_key, "BACKING_ADDR", "STACK_ID", "WAIT_KIND"}, "events", 1},
        &waits));
    one.holder = key_or_zero(&holders, 0, 0);
    one.lock = row_location(&waits, 0);
    one.stack = key_or_zero(&waits, 0, 2);
    one.kind = (enum wait_kind)key_or_zero(&waits, 0, 3);
    ARRAY_PUSH(stuck, one);
    return NULL;
}

// Only a thread that another waits for can be in a ring.
static struct error *find_stuck(const struct survey *survey, stuck_list *stuck) {
    AUTO_FREE char *hung = hung_clause(survey);
    AUTO_FREE char *clause = format_string("IS_WAIT && %s", hung);
    AUTO_TABLE struct table waits = {0}, holders = {0};
    TRY(survey_ask(
        survey,
        (struct question){
            clause, {"THREAD_UID", "TSTAMP + EVT_TIME - WAIT_TIME"}, "events", THREADS_READ},
        &waits));
    if (!waits.row_count)
        return NULL;
    AUTO_FREE char *late =
        format_string("IS_WAIT && HOLDER_SEEN == SEEN_OWNING && TSTAMP + %dms >= %" PRIu64,
                      HUNG_AFTER_MS, survey->range.to);
    TRY(survey_ask(survey, (struct question){late, {"HOLDER_UID"}, "events", THREADS_READ},
                   &holders));
    CLEANUP(map_deinit) struct map holds = {0};
    for (size_t row = 0; row < holders.row_count; row++)
        map_insert(&holds, key_or_zero(&holders, row, 0), 0, NULL);
    for (size_t row = 0; row < waits.row_count; row++)
        if (map_find(&holds, key_or_zero(&waits, row, 0), 0))
            TRY(read_stuck(survey, &waits, row, stuck));
    return NULL;
}

static struct stuck *stuck_thread(const stuck_list *stuck, uint64_t thread) {
    ARRAY_EACH(one, stuck)
        if (one->thread == thread)
            return one;
    return NULL;
}

static struct error *describe_link(struct survey *survey, struct finding *finding,
                                   const struct stuck *link, bool is_named) {
    CLEANUP(finding_deinit) struct finding lock = {.time = finding->time};
    if (link->kind != WAIT_JOIN)
        TRY(survey_claim_lock(survey, &lock, link->lock));
    AUTO_FREE char *subject = link->kind == WAIT_JOIN ? NULL : finding_subject(&lock, "lock");
    AUTO_FREE char *thread = thread_phrase(survey, link->thread);
    AUTO_FREE char *holder =
        link->holder == link->thread ? copy_string("it") : thread_phrase(survey, link->holder);
    AUTO_FREE char *place = code_phrase(survey->catalog, link->stack);
    if (is_named && subject)
        text_format(&finding->summary, " %s waits in %s for %s, which %s holds.", thread,
                    place ?: "unknown code", subject, holder);
    else if (is_named)
        text_format(&finding->summary, " %s waits in %s for %s to end.", thread,
                    place ?: "unknown code", holder);
    struct code_place code = code_place_of(survey->catalog, link->stack);
    free(code.library_call);
    FINDING_ADD_ROW(finding, ID_VALUE(link->thread), text_value(thread_name(survey, link->thread)),
                    text_value(copy_string(subject ? lock.object ?: subject : "join")),
                    ID_VALUE(link->holder), text_value(code.function), text_value(code.source));
    if (subject && finding->address.form == AS_NOTHING) {
        finding->address = lock.address;
        finding->object = TAKE(lock.object);
    }
    return NULL;
}

static char *locks_clause(const struct survey *survey, const ring *links) {
    struct text clause = {0};
    ARRAY_EACH(link, links) {
        AUTO_FREE char *lock = location_clause(survey, (*link)->lock);
        text_format(&clause, "%s%s", clause.length ? " || " : "", lock);
    }
    return text_take(&clause);
}

static struct error *report_ring(struct survey *survey, const ring *links) {
    static const char *const columns[] = {"thread",   "name",   "waits_for", "holder",
                                          "function", "source", NULL};
    AUTO_FREE char *clause = locks_clause(survey, links);
    AUTO_FREE char *hung = hung_clause(survey);
    AUTO_FREE char *at_end = format_string("(%s) && %s", clause, hung);
    AUTO_TABLE struct table waits = {0}, last = {0};
    TRY(survey_ask(survey, (struct question){clause, .metrics = "sync,waits,longest,threads"},
                   &waits));
    TRY(survey_ask(survey, (struct question){at_end, .metrics = "sync,idle,threads"}, &last));
    struct finding *finding =
        survey_add_finding(survey, &lock_contention_kind, (double)total(&waits, 0), clause);
    finding->report_options = copy_string("--by Thread,Lock,Holder,Function --metrics longest");
    text_add(&finding->summary, "A deadlock.");
    finding_begin_exhibit(finding, "cycle", "Who waits for whom", columns);
    for (size_t i = 0; i < links->count; i++)
        TRY(describe_link(survey, finding, links->items[i], i < THREADS_NAMED));
    text_format(&finding->summary, " %s still waited when the recording ended.",
                show_counted(total(&last, 2), "thread").text);
    text_add(&finding->advice, links->count == 1
                                   ? "Do not take a lock that the thread holds already: let go "
                                     "first, or split the function "
                                     "into a part that locks and a part that does the work."
                                   : "Take these locks in one order everywhere, or let go of one "
                                     "before waiting for the next.");
    finding_add_value(finding, "deadlock", TRUTH_VALUE(true));
    finding_add_value(finding, "sync", TIME_VALUE(total(&waits, 0)));
    finding_add_value(finding, "waits", COUNT_VALUE(total(&waits, 1)));
    finding_add_value(finding, "longest", TIME_VALUE(total(&waits, 2)));
    finding_add_value(finding, "threads", COUNT_VALUE(total(&waits, 3)));
    finding_add_value(finding, "waiting_at_end", COUNT_VALUE(total(&last, 2)));
    uint64_t top;
    return exhibit_code(survey, finding, "Where they wait", clause, "sync", &top);
}

struct error *report_deadlocks(struct survey *survey) {
    if (!survey->sync || !survey_has(survey, COLUMN_HOLDER))
        return NULL;
    AUTO_ARRAY stuck_list stuck = {0};
    TRY(find_stuck(survey, &stuck));
    ARRAY_SORT(&stuck, compare_numbers);
    for (size_t walk = 1; walk <= stuck.count; walk++) {
        struct stuck *first = &stuck.items[walk - 1];
        for (; first && !first->walk; first = stuck_thread(&stuck, first->holder))
            first->walk = walk;
        if (!first || first->walk != walk)
            continue;
        AUTO_ARRAY ring links = {0};
        for (struct stuck *link = first; link != first || !links.count;
             link = stuck_thread(&stuck, link->holder))
            ARRAY_PUSH(&links, link);
        TRY(report_ring(survey, &links));
    }
    return NULL;
}

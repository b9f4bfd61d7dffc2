// Private to diagnose/: what every kind of finding starts from, and how it asks its questions.
#pragma once

#include "base/map.h"
#include "diagnose/diagnosis.h"
#include "query/analysis.h"
#include "query/query.h"
#include "views/timeline.h"

#define MILLISECONDS(count) (UINT64_C(1000000) * (count))

enum {
    FINDINGS_PER_KIND = 8
};

// A byte of memory, the same through every address space that maps it.
struct location {
    uint64_t memory, address; // the values of the survey's `memory_key` and of BACKING_ADDR
};

// A lock that has a finding, which accounts for the traffic on its line too.
struct claim {
    struct location location;
    uint64_t virtual_address;
    double time;
};

enum activity { // of a thread on a CPU
    COMPUTING,
    ACCESSING,
    SPINNING,
    IN_KERNEL,
    ACTIVITY_COUNT
};

// Clauses.
#define TOUCHES_MEMORY "KNOWN(IS_LOAD) && (IS_LOAD || IS_STORE)"
// Files without system calls know a kernel lock only as spinning in the kernel.
#define ON_KERNEL_LOCK                                                                             \
    "(KNOWN(KERNEL_LOCK) || IS_KERNEL && IS_SPIN && !KNOWN(SYSCALL_ID) && KNOWN(STACK_ID))"
#define IN_OWN_SPIN "(IS_SPIN && !" ON_KERNEL_LOCK ")" // which may poll by a system call
#define LACKS_ADDRESS                                                                              \
    "!KNOWN(VADDR) && !KNOWN(PADDR) && !IS_KERNEL && !(KNOWN(REASON) && REASON == "                \
    "REASON_NO_ACCESS)"

struct survey {
    struct analysis *analysis;
    const struct catalog *catalog;
    const struct diagnose_request *request;
    struct diagnosis *diagnosis;
    const char *memory_key; // an expression: BACKING, but one value for all of a kernel
    struct time_range range;
    uint64_t line_size;
    uint64_t cpu, mem, sync, idle, blocked, preempted; // of the filtered events
    uint64_t without_access;                           // samples that are known to touch no memory
    uint64_t activities[ACTIVITY_COUNT];               // `cpu`, divided
    bool sees_kernel;
    char *excerpt; // a clause, or NULL for the whole: see excerpt.h
    double excerpt_scale;
    double without_address; // the part of `busy` that LACKS_ADDRESS
    double unsampled;       // CPU time beside `busy` that no sample stands for
    // There are hardware samples or other events beside clock samples that have addresses. The
    // rules then go by the clock, and a question's `mem` means `mem_metric`.
    bool goes_by_clock;
    const char *mem_metric, *mem_unit;
    char *left_to_judge; // a clause that survey_ask adds while the rules run, or NULL
    char *own_waits; // with `sync`: a clause that leaves out new threads' waits for their creators
    double busy;     // CPU time; the run's length where that was not recorded
    double waiting;  // the waits that are lost time, to which each kind adds those that it finds
    struct map thread_rows; // by THREAD_UID
    ARRAY(struct claim) claims;
    uint64_t found_kernel_locks; // a bit for each enum kernel_lock that has a finding
    uint64_t locked_call;        // the SYSCALL_ID in which a kernel lock was inferred, or 0
    number_list storm_calls;     // those in which a wake-up storm's threads sleep, and wake others
    uint64_t serial_thread;      // the THREAD_UID of a serial stage that has a finding, or 0
};

MUST_CHECK struct error *survey_init(struct survey *survey, struct analysis *analysis,
                                     const struct diagnose_request *request,
                                     struct diagnosis *diagnosis);
void survey_deinit(struct survey *survey);

struct question {
    const char *clause;  // on top of the user's filter; or NULL
    const char *by[4];   // expressions of tokens
    const char *metrics; // rows are sorted by the first
    size_t limit;
    bool ignores_filter;
};

MUST_CHECK struct error *survey_ask(const struct survey *survey, struct question question,
                                    struct table *table);
// The user's filter and the clause. The caller frees it.
char *survey_filter(const struct survey *survey, const char *clause);
uint64_t survey_sum_of_facts(const struct survey *survey, const char *name); // over all files
// Narrows a filter, which may be NULL, to the file that is asked about. The caller frees it.
char *filter_in_file(const struct diagnose_request *request, const char *filter);

static inline bool survey_covers(const struct survey *survey, uint64_t experiment) {
    return !survey->request->experiment || survey->request->experiment == experiment;
}

// Whether the user gave a filter.
static inline bool survey_is_filtered(const struct survey *survey) {
    return survey->request->filter && *survey->request->filter;
}

bool survey_has(const struct survey *survey, enum column column);
bool survey_has_several(const struct survey *survey, enum column column);
// Whether threads spent as long waiting for a CPU as on one.
bool survey_is_overloaded(const struct survey *survey);
bool survey_has_clock_costs(const struct survey *survey); // whether `mem` is in ns
// Whether there is `mem`, and it stands for time. A count of page faults does not.
bool survey_has_memory_time(const struct survey *survey);

void survey_note(struct survey *survey, const char *format, ...) PRINTF_LIKE(2, 3);
// Says that a finding could hide in so much `time`. `what` is a noun, such as "kernel time"; `why`
// and `remedy` are sentences. All are copied. The first entry for a `what` stands.
void survey_add_unjudged(struct survey *survey, const char *what, double time, const char *why,
                         const char *remedy);
// Such sleep may be a wait for work, which is no part of the program's time, so it gets no share.
void survey_add_unjudged_sleep(struct survey *survey, const char *what, double time,
                               const char *why, const char *remedy);
// The result is good until the next finding is added.
struct finding *survey_add_finding(struct survey *survey, const struct finding_kind *kind,
                                   double time, const char *clause);

double time_of_memory_cost(const struct survey *survey, uint64_t mem);
// Whether a finding of sharing or of slow access has most of the clause's `mem`, which is `cost`.
MUST_CHECK struct error *memory_cost_is_explained(const struct survey *survey, const char *clause,
                                                  uint64_t cost, bool *is_explained);
struct value memory_cost_value(const struct survey *survey, uint64_t mem);
// Whether so much waiting matters, beside the other costs and beside the run's length.
bool wait_matters(const struct survey *survey, uint64_t time, double least_share);

static inline uint64_t cell(const struct table *table, size_t row, size_t metric) {
    return table->metrics[metric].recorded ? table->rows[row].values[metric].count : 0;
}

static inline uint64_t total(const struct table *table, size_t metric) {
    return table->metrics[metric].recorded ? table->metrics[metric].total.count : 0;
}

static inline uint64_t key_or_zero(const struct table *table, size_t row, size_t object) {
    return table->rows[row].keys[object].known ? table->rows[row].keys[object].value : 0;
}

static inline double fraction(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

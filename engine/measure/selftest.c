#include "measure/selftest.h"

#include "agent/selftest/layout.h"
#include "collect/agent_link/library.h"
#include "collect/recording.h"
#include "measure/questions.h"

#include <unistd.h>

#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)

#define ADDS "THRID IN (2,3) && !IS_KERNEL && KNOWN(VADDR)"
#define FOLLOWS "THRID == 4 && !IS_KERNEL && KNOWN(VADDR)"

enum {
    RATE = 1000,
    FEWEST_SAMPLES = 10,
};

static const struct selftest_check {
    const char *name, *title;
    const char *among, *right; // filters
    double least_share;
    bool is_optional;
} checks[] = {
    {"shared-words", "Each thread's own word in a shared line", ADDS,
     "VADDR == " TEXT(SELFTEST_COUNTERS) " + 8 * (THRID - 2)", 0.8},
    {"accesses", "Those are writes or atomic, of 8 bytes", ADDS,
     "(IS_STORE || IS_ATOMIC) && SIZE == 8", 0.8},
    // Without breakpoints, a load that overwrites its own address register has no address.
    {"chased-pointers", "Addresses of chased pointers", FOLLOWS,
     "VADDR IN (" TEXT(SELFTEST_NODES) ".." TEXT(SELFTEST_NODES_END) ") && VADDR % " TEXT(
         SELFTEST_NODE_BYTES) " == 0",
     0.8, .is_optional = true},
    {"functions", "The function that made the access", ADDS, "LEAF IN FNAME(\"selftest_add\")",
     0.8},
    // SPE gives no callers.
    {"callers", "Its caller", ADDS " && !(STACK IN FNAME(\"selftest_add\"))",
     "FNAME(\"selftest_repeat\") SOME IN STACK", 0.8, .is_optional = true},
    {"physical-addresses", "Physical addresses", ADDS " && KNOWN(PADDR)",
     "PADDR % 4096 == VADDR % 4096", 0.99, .is_optional = true},
    {"levels", "Chased pointers miss the first two caches", FOLLOWS " && KNOWN(MEM_LEVEL)",
     "MEM_LEVEL != LEVEL_L1 && MEM_LEVEL != LEVEL_L2", 0.5, .is_optional = true},
    {"latencies", "They take over 30 cycles", FOLLOWS " && KNOWN(WEIGHT)", "WEIGHT > 30", 0.5,
     .is_optional = true},
    {"hitm", "The shared line is found modified elsewhere", ADDS " && IS_LOAD && KNOWN(IS_HITM)",
     "IS_HITM", 0.005, .is_optional = true},
};

static void stay_silent(const char *line) {
    (void)line;
}

static struct error *record_workload(enum sample_source source, const char *path) {
    AUTO_FREE char *agent = NULL;
    TRY(find_agent_library(geteuid(), &agent));
    AUTO_FREE char *program =
        format_string("%.*s" SELFTEST_PROGRAM, (int)(file_name_of(agent) - agent), agent);
    struct recording_options options = {.command = (char *[]){program, NULL},
                                        .as_root = true,
                                        .output = path,
                                        .force = true,
                                        .source = source,
                                        .rate = RATE,
                                        .tell = stay_silent};
    CLEANUP(recording_cleanup) struct recording *recording = NULL;
    struct recording_summary summary;
    TRY(recording_start(&options, &recording));
    TRY(recording_run(recording, &summary));
    return recording_wait(recording)
               ? error_new("%s could not get its memory or its threads", program)
               : NULL;
}

// A filter that names a function which no sample has is an error, and keeps nothing.
static uint64_t count_samples(struct analysis *analysis, const char *filter) {
    AUTO_TABLE struct table table = {0};
    CLEANUP(error_cleanup)
    struct error *error = ask_run(analysis, filter, KEYS("0"), "samples", &table);
    return error ? 0 : table.metrics[0].total.count;
}

static struct selftest_result run_check(struct analysis *analysis, enum sample_source source,
                                        const struct selftest_check *check) {
    AUTO_FREE char *among = format_string(
        "KIND == %s && %s", source == SOURCE_HARDWARE ? "KIND_MEMORY" : "KIND_CLOCK", check->among);
    AUTO_FREE char *right = format_string("%s && (%s)", among, check->right);
    struct selftest_result result = {source,
                                     check->name,
                                     check->title,
                                     SELFTEST_WRONG,
                                     count_samples(analysis, right),
                                     count_samples(analysis, among)};
    if (result.samples < FEWEST_SAMPLES)
        result.outcome = check->is_optional ? SELFTEST_NOT_GIVEN : SELFTEST_WRONG;
    else if ((double)result.right >= check->least_share * (double)result.samples)
        result.outcome = SELFTEST_RIGHT;
    return result;
}

struct error *selftest_source(enum sample_source source, const char *path,
                              selftest_results *results) {
    CLEANUP(analysis_cleanup) struct analysis *analysis = NULL;
    TRY(record_workload(source, path));
    TRY(open_run(path, &analysis));
    for (size_t index = 0; index < COUNT_OF(checks); index++)
        ARRAY_PUSH(results, run_check(analysis, source, &checks[index]));
    return NULL;
}

// An analysis: the experiments that were opened, and the objects defined over them. Every question
// (query.h, scan.h) is put to one. It answers one question at a time, on all cores.
#pragma once

#include "base/array.h"
#include "query/objects/startup.h"
#include "query/table.h"
#include "store/experiment.h"

struct analysis_options {
    const char *const *paths; // experiment files; none is allowed, for `objects` and `eval`
    size_t path_count;
    const struct definition_source *definitions; // in the order given
    size_t definition_count;
    bool skip_startup_files; // ~/.er.rc and ./.er.rc
    unsigned threads;        // 0: MOBJ_THREADS, else one for each CPU that may be used
    uint64_t memory_limit;   // for one query, in bytes; 0: most of what the process can have
};

struct analysis;

MUST_CHECK struct error *analysis_open(const struct analysis_options *options,
                                       struct analysis **out);
void analysis_destroy(struct analysis *analysis);
DEFINE_CLEANUP(analysis)

struct experiment *analysis_experiment(const struct analysis *analysis);
const struct catalog *analysis_catalog(const struct analysis *analysis);
struct objects *analysis_objects(const struct analysis *analysis);
struct names *analysis_names(const struct analysis *analysis);
uint64_t analysis_memory_limit(const struct analysis *analysis);
unsigned analysis_worker_count(const struct analysis *analysis);
// As in the options, for the questions from now on.
MUST_CHECK struct error *analysis_set_limits(struct analysis *analysis, unsigned threads,
                                             uint64_t memory_limit);
// Warnings about rc files and expressions, each once. Whoever shows them empties the list.
string_list *analysis_warnings(struct analysis *analysis);

// Lets the asker give up: every pass over the events fails soon after `has_left` returns true. It
// is called from any worker, once a chunk. NULL takes it away.
void analysis_watch_asker(struct analysis *analysis, bool (*has_left)(void *asker), void *asker);
bool analysis_is_abandoned(const struct analysis *analysis);

// Has questions keep their groups there (run/kept_groups.h). The caller owns it; NULL takes it
// away.
struct kept_groups;
void analysis_keep_groups_in(struct analysis *analysis, struct kept_groups *kept);
struct kept_groups *analysis_kept_groups(const struct analysis *analysis);

// Whether an expression or a filter compiles; the error has its caret.
MUST_CHECK struct error *analysis_check(struct analysis *analysis, const char *expression);

// `object` is a name or an expression, as --by takes it.
MUST_CHECK struct error *analysis_labeler(struct analysis *analysis, const char *object,
                                          struct labeler **out);

// The metrics that may be asked for, counters included. The analysis owns the list.
const struct metric_description *analysis_metrics(struct analysis *analysis, size_t *count);
bool analysis_has_metric(struct analysis *analysis,
                         const char *metric); // it is listed, and recorded

// An expression for what each event adds to an additive metric, to use as a column: 0 for nothing,
// and unknown where the metric was not recorded. The caller frees it.
MUST_CHECK struct error *metric_expression(struct analysis *analysis, const char *metric,
                                           char **expression);
// Whether it has such an expression, which also takes one unit in every file.
bool metric_adds_up(struct analysis *analysis, const char *metric);

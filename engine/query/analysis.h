// An analysis: the experiments that were opened, and the objects defined over them. Every question
// (query.h, scan.h) is put to one. It answers one question at a time, on all cores.
#pragma once

#include "base/array.h"
#include "store/experiment.h"

enum definition_kind {
    DEFINITION_RC_FILE, // --rc PATH
    DEFINITION_MACHINE, // --machine MODEL
    DEFINITION_OBJECT,  // --define 'NAME EXPR'
};

struct definition_source {
    enum definition_kind kind;
    const char *text;
};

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
struct names;   // names.h
struct objects; // objects.h

MUST_CHECK struct error *analysis_open(const struct analysis_options *options,
                                       struct analysis **out);
void analysis_destroy(struct analysis *analysis);
DEFINE_CLEANUP(analysis)

struct experiment *analysis_experiment(const struct analysis *analysis);
const struct catalog *analysis_catalog(const struct analysis *analysis);
struct objects *analysis_objects(const struct analysis *analysis);
struct names *analysis_names(const struct analysis *analysis);
uint64_t analysis_memory_limit(const struct analysis *analysis);
// Warnings about rc files and expressions, each once. Whoever shows them empties the list.
string_list *analysis_warnings(struct analysis *analysis);

// Lets the asker give up: every pass over the events fails soon after `has_left` returns true. It
// is called from any worker, once a chunk. NULL takes it away.
void analysis_watch_asker(struct analysis *analysis, bool (*has_left)(void *asker), void *asker);
bool analysis_is_abandoned(const struct analysis *analysis);

// Whether an expression or a filter compiles; the error has its caret.
MUST_CHECK struct error *analysis_check(struct analysis *analysis, const char *expression);

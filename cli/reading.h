// What the reading verbs share: finding and opening experiments, definitions, and the filter.
#pragma once

#include "output/output.h"
#include "query/query.h"
#include "verb.h"

extern const struct option_spec definition_options[]; // --rc --define --machine
extern const struct option_spec filter_options[];     // --set --and --or --filter --during
extern const struct option_spec format_options[];     // --format alone
extern const struct option_spec table_options[];      // --metrics --sort --reverse --limit --format

struct reading {
    struct analysis *analysis;
    char *filter;       // "" for none; it compiles
    struct query query; // filter, metrics, sort and limit as given; `by` is left to the verb
    enum output_format format;
    bool has_own_formats; // set before opening by a verb that reads --format itself
    string_list files;    // as the user would name them again
};

// Opens the files (experiments or perf.data), or the newest experiment here when there are none,
// and shows the warnings. `reading` must be zeroed, and deinitialised after a failure too.
MUST_CHECK struct error *reading_open(const struct call *call, char *const *paths, size_t count,
                                      struct reading *reading);
// Definitions alone, with no experiment.
MUST_CHECK struct error *reading_open_definitions(const struct call *call, struct reading *reading);
// One more file, in an analysis of its own.
MUST_CHECK struct error *reading_open_alone(const char *file, struct analysis **analysis);
// Reads the files and the definitions again, in silence. A failure changes nothing.
MUST_CHECK struct error *reading_reopen(const struct call *call, struct reading *reading);
void reading_deinit(struct reading *reading);
#define AUTO_READING CLEANUP(reading_deinit)

// Says the analysis's new warnings on stderr.
void say_warnings(struct analysis *analysis);
// For output that has no place for notes: says on stderr which events it lacks.
void say_missing_events(const struct analysis *analysis);

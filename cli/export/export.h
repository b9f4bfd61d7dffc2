// The table of export formats.
#pragma once

#include "query/query.h"

struct export_request {
    struct analysis *analysis;
    const char *filter;
    string_list objects; // from --by
    const char *metrics; // or NULL
};

// The caller checks the stream for errors.
typedef struct error *export_writer(FILE *out, const struct export_request *request);

struct export_format {
    const char *name;
    export_writer *write;
    const char *suffixes[2]; // of a file's name, which choose the format where --format does not
    bool takes_objects, takes_metrics, is_binary;
};

// ROW(name, the rest of its struct export_format). export_NAME writes it. The first is the default.
#define EXPORT_FORMATS(ROW)                                                                        \
    ROW(csv, {".csv"}, .takes_objects = true, .takes_metrics = true)                               \
    ROW(folded, {".folded"}, .takes_metrics = true)                                                \
    ROW(pprof, {".pprof", ".pb.gz"}, .takes_objects = true, .takes_metrics = true,                 \
        .is_binary = true)                                                                         \
    ROW(trace, {".json", ".trace"})

#define DECLARE_EXPORT(name, ...) MUST_CHECK export_writer export_##name;
EXPORT_FORMATS(DECLARE_EXPORT)

// Names and creates a recording's file.
#pragma once

#include "collect/launch.h"
#include "store/writer.h"

struct output { // a zeroed one has no file
    struct writer *writer;
    char *path;
    bool is_kept; // the recording has begun
};

// Fills in %p, %h, %r and %%. The caller frees the name.
MUST_CHECK struct error *output_expand(const char *pattern, uint32_t pid, char **name);

// With no pattern, takes the next run.N.mobj.
MUST_CHECK struct error *output_create(struct output *output, const char *pattern, uint32_t pid,
                                       bool force, struct account owner);
// Unless it is kept, removes the file and puts back the one that it replaced.
void output_deinit(struct output *output);

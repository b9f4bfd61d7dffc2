// The directives of rc files and machine models.
#pragma once

#include "query/objects/objects.h"

struct directive {
    const char *name, *arguments, *help;
};

extern const struct directive rc_directives[]; // what an rc file may hold; a NULL name ends it

// Runs one of rc_directives, as the shell does.
MUST_CHECK struct error *objects_run(struct objects *objects, const char *directive,
                                     const char *arguments, const char *origin);

// These three run every directive of a file.
MUST_CHECK struct error *objects_load_text(struct objects *objects, const char *origin,
                                           const char *bytes, size_t size);
MUST_CHECK struct error *objects_load_file(struct objects *objects, const char *path);
MUST_CHECK struct error *objects_load_model(struct objects *objects, const char *model);

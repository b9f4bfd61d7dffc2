// What the verbs that run a command many times share: options, progress, and how they end.
#pragma once

#include "measure/runner.h"
#include "output/output.h"
#include "verb.h"

extern const struct option_spec repeating_options[]; // --work --format

struct repeating {
    struct runner runner;
    uint64_t rounds; // set it to the default before starting
    enum output_format format;
};

// Reads those options and --repeat. After a success, call repeating_finish.
MUST_CHECK struct error *repeating_start(struct repeating *repeating, const struct call *call,
                                         char *const *command, uint64_t least_rounds);
// Takes the error that ended the runs, or NULL. Says it, and sets the exit status.
void repeating_finish(struct repeating *repeating, struct call *call, struct error *error);

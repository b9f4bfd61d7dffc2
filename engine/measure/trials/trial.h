// A trial: a remedy that can be applied to a program without changing its binary.
#pragma once

#include "base/text.h"
#include "measure/runner.h"

struct trial {
    const struct trial_kind *kind;
    char *name;              // as given, such as allocator=libjemalloc.so.2
    const char *argument;    // after its `=`; or NULL
    string_list environment; // NAME=VALUE entries
    char *log;               // a file for the preloaded library to write to in the check; or NULL
    uint64_t gauges[2];      // the most that was read without the trial, and with it
    struct text effect;      // what it changed, or why it changed nothing
    bool took_effect;
};

enum {
    WITHOUT_TRIAL,
    WITH_TRIAL
};

struct trial_kind {
    const char *name;
    const char *argument; // its name in help; NULL where there is none
    bool needs_argument;
    // Checks the argument and fills in the environment. It must not run the command.
    struct error *(*prepare)(struct trial *trial);
    // Completes the environment by a run of its own. May be NULL; called only with an argument.
    struct error *(*explore)(struct trial *trial, struct runner *runner);
    // How much of the trial's effect a running process shows. May be NULL.
    uint64_t (*gauge)(const struct trial *trial, uint32_t pid);
    // After a run without the trial and one with it: writes `effect`.
    bool (*took_effect)(struct trial *trial);
};

void trial_deinit(struct trial *trial);

// Adds a library to LD_PRELOAD, or one of mobj's own, by a name such as "pad-heap".
void trial_preload(struct trial *trial, const char *library);
MUST_CHECK struct error *trial_preload_own(struct trial *trial, const char *name);
// The trial's environment and one more entry, which may be NULL. The caller frees the array alone.
char **trial_environment(const struct trial *trial, char *extra);

#define NOT_LOADED "A static or setuid program takes no preloaded library."

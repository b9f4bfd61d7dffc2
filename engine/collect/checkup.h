// What this machine and user can record, tried rather than guessed, for `mobj doctor`.
#pragma once

#include "collect/recording_options.h"

#include <stdbool.h>

struct check {
    const char *name;  // for scripts
    const char *title; // for people
    bool works;
    enum sample_source source; // that it is about, or SOURCE_AUTO
    char *detail;              // what it gives when it works, or else the cause
    char *remedy;              // or NULL; one that works may have a remedy for what it lacks
};

struct checkup {
    ARRAY(struct check) checks;
    const char *source; // what `--source auto` would take, or NULL when nothing works
};

struct checkup checkup_run(void);
void checkup_deinit(struct checkup *checkup);

// The `mobj record` that top runs for a command or a process, into a file that is removed at exit.
#pragma once

#include "verb.h"

#include <sys/types.h>

// Passed on to `mobj record`.
extern const struct option_spec recorder_options[];

struct recorder { // a zeroed one stands for none
    pid_t pid;    // 0 once it has ended
    int status;   // as a shell gives it
    const char *path;
    const char *log; // has what would have been written to the terminal
};

// Returns once the file can be read. If the recorder ends without one, `path` is NULL.
MUST_CHECK struct error *recorder_start(struct recorder *recorder, const struct call *call);
bool recorder_has_ended(struct recorder *recorder);
// Ends the recording, and its command, if they still run. Then shows the log on stderr.
void recorder_stop(struct recorder *recorder);

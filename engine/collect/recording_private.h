// What a recording's files share: recording_start.c chooses and opens the sources,
// recording_stages.c runs the threads that read them, recording.c pauses and ends it all, and
// recording_facts.c says what was and was not recorded.
#pragma once

#include "collect/host/permissions.h"
#include "collect/output.h"
#include "collect/queues/drain.h"
#include "collect/recording.h"
#include "collect/stages/locating.h"
#include "collect/stages/writing.h"

#include <stdatomic.h>

struct stage {
    struct mailbox mailbox;
    struct merge merge;
};

struct recording {
    struct recording_options options;
    struct permissions permissions;
    struct account account;
    struct inheritance inheritance;
    int signals;        // a signalfd
    int target_watcher; // a pidfd for --pid, or -1
    string_list notes;  // not yet in the catalog

    enum sample_source source; // as chosen
    enum state_source states;
    struct hardware_plan plan;
    struct sampler *sampler;
    struct agent_link *agent;
    struct launch launch;
    uint32_t pid;        // the command's or the attached one; 0 for neither
    number_list adopted; // processes that were running already

    struct output output;
    struct drain *drain;
    struct stage to_locate, to_write;
    struct locating *locating;
    struct writing *writing; // with the writer and `failure`, its thread's while that runs
    pthread_t writing_thread;
    bool writing_thread_runs;
    struct error *failure;
    atomic_bool has_failed;

    uint64_t start; // monotonic
    bool is_paused, was_ever_paused;
    uint64_t end_at; // monotonic
    bool was_asked_to_stop;
};

// Keeps a note in the experiment, and with `aloud` tells the user now.
void recording_note(struct recording *recording, bool aloud, const char *format, ...)
    PRINTF_LIKE(3, 4);
void recording_set_first_facts(struct recording *recording);
void recording_set_running_facts(struct recording *recording, uint64_t horizon);
void recording_set_last_facts(struct recording *recording);

MUST_CHECK struct error *stages_start(struct recording *recording);
// The writing thread starts only once the command has: until then the file may be discarded.
MUST_CHECK struct error *stages_start_writing(struct recording *recording);
// The locator runs on the caller's thread, whenever its mailbox has been rung.
void stages_locate(struct recording *recording);
// Stops the sources, handles what they left and completes the file.
MUST_CHECK struct error *stages_finish(struct recording *recording, uint64_t end);
void stages_deinit(struct recording *recording);

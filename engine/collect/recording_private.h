// What the stages of a recording share: recording_start.c chooses and opens the sources,
// recording.c runs them, and recording_facts.c says what was and was not recorded.
#pragma once

#include "collect/collector.h"
#include "collect/drain.h"
#include "collect/output.h"
#include "collect/permissions.h"
#include "collect/recording.h"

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
    struct sampler *perf;
    struct agent_link *agent;
    struct launch launch;
    uint32_t pid;        // the command's or the attached one; 0 for neither
    number_list adopted; // processes that were running already

    struct output output;
    struct drain *drain;
    struct merge merge;
    struct collector *collector;

    uint64_t start; // monotonic
    bool is_paused, was_ever_paused;
    unsigned stop_requests;
};

// Keeps a note in the experiment, and with `aloud` tells the user now.
void recording_note(struct recording *recording, bool aloud, const char *format, ...)
    PRINTF_LIKE(3, 4);
void recording_set_first_facts(struct recording *recording);
void recording_set_running_facts(struct recording *recording, uint64_t horizon);
void recording_set_last_facts(struct recording *recording);

MUST_CHECK struct error *recording_start_drain(struct recording *recording);

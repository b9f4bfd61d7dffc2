// Private to diagnose/: who kept some threads waiting, in which code, and what it did meanwhile.
#pragma once

#include "diagnose/code_places.h"

struct holding {
    // The frame that goes on to release, or else the innermost of the user's. See `is_hold`.
    struct stack_frame frame;
    uint64_t callee; // the function that it is in a call of, or 0
    uint64_t stack;  // the costliest
    enum blame_state state;
    bool is_hold;
    bool is_chained; // it is not the holder's, but that of a thread which the holder waits for
    uint64_t blame;
};

struct holders {
    ARRAY(struct holding) places; // the costliest first
    uint64_t blame;
    const struct holding *lead; // the one to name; NULL where nothing is known
    uint64_t thread;            // the THREAD_UID that is most to blame there
    enum holder_seen seen;
};

void holders_deinit(struct holders *holders);
#define AUTO_HOLDERS CLEANUP(holders_deinit)

// `causes` selects the blame and the wake-ups of the waits, and `waits` the waits themselves.
MUST_CHECK struct error *holders_find(const struct survey *survey, const char *causes,
                                      const char *waits, uint64_t waited, struct holders *holders);
// For waits that have no one address. The caller frees it.
MUST_CHECK struct error *causes_clause(const struct survey *survey, const char *waits,
                                       const char *metric, char **causes);

// Adds the values `blame` and `holder*`, and the exhibits `holders` and `holder_stack`.
void exhibit_holders(const struct survey *survey, struct finding *finding, const char *title,
                     const struct holders *holders);
// `sleeps in flush (in usleep)`; NULL for a holder that just runs its own code. The caller frees
// it.
char *doing_phrase(const struct catalog *catalog, const struct holding *holding);
// `flush at db.c:7, called by add at db.c:20`: up to so many of the user's frames. Likewise.
char *callers_phrase(const struct catalog *catalog, uint64_t stack, size_t depth);
char *frame_phrase(const struct catalog *catalog, const struct stack_frame *frame);

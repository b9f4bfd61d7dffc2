// Private to diagnose/: the place in the user's code that a stack stands for.
#pragma once

#include "diagnose/survey.h"
#include "views/stack_frames.h"

// Where the user would look: a stack's first frame outside system headers, runtime libraries and
// the wrappers of locks.
struct code_place {
    char *function, *source; // `add` and `list.c:12`; each may be NULL
    char *library_call;      // the runtime's function that it called, such as rand; or NULL
    bool calls_wrapper;      // that function is the program's own wrapper of a lock
};

struct code_place code_place_of(const struct catalog *catalog, uint64_t stack);
void code_place_deinit(struct code_place *place);
#define AUTO_CODE_PLACE CLEANUP(code_place_deinit)
// `add at list.c:12`, `rand, called by roll at dice.c:7`, or NULL. The caller frees it.
char *code_phrase(const struct catalog *catalog, uint64_t stack);

// An instruction's innermost frame that was not inlined from a system header.
struct frame_row own_frame_of(const struct catalog *catalog, uint64_t instruction);

bool is_own_frame(const struct catalog *catalog, const struct stack_frame *frame);
// Replaces the list with the stack's frames in the user's code, innermost first.
void own_frames(const struct catalog *catalog, uint64_t stack, frame_list *frames);

// Whether the user's code is in a call that takes or releases a lock which threads sleep on.
bool is_in_lock_call(const struct catalog *catalog, uint64_t stack);
// Whether the stack is that of a thread which has not reached the program's code yet.
bool is_thread_start(const struct catalog *catalog, uint64_t stack);

// Adds the exhibit `code`: the places that cost most of a metric in the clause's events. `top` gets
// the costliest one's stack, or 0.
MUST_CHECK struct error *exhibit_code(const struct survey *survey, struct finding *finding,
                                      const char *title, const char *clause, const char *metric,
                                      uint64_t *top);
MUST_CHECK struct error *exhibit_code_as(const struct survey *survey, struct finding *finding,
                                         const char *name, const char *title, const char *clause,
                                         const char *metric, uint64_t *top);
void exhibit_stack(const struct survey *survey, struct finding *finding, const char *name,
                   const char *title, uint64_t stack);

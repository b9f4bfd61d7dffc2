// Private to diagnose/: threads, code and counts in words. The caller frees each `char *`.
#pragma once

#include "diagnose/survey.h"

char *thread_name(const struct survey *survey, uint64_t uid);   // NULL where it has none
char *thread_phrase(const struct survey *survey, uint64_t uid); // `worker0 (4711)`, `thread 4711`

// Where the user would look: a stack's first frame outside system headers and runtime libraries.
struct code_place {
    char *function, *source; // `add` and `list.c:12`; each may be NULL
    char *library_call;      // the runtime's function that it called, such as rand; or NULL
};

struct code_place code_place_of(const struct catalog *catalog, uint64_t stack);
void code_place_deinit(struct code_place *place);
#define AUTO_CODE_PLACE CLEANUP(code_place_deinit)
// `add at list.c:12`, `rand, called by roll at dice.c:7`, or NULL.
char *code_phrase(const struct catalog *catalog, uint64_t stack);

// Whether the stack is that of a thread which has not reached the program's code yet.
bool is_thread_start(const struct catalog *catalog, uint64_t stack);
bool is_named_as_lock(const char *name); // accepts NULL

// Adds the exhibit `code`: the places that cost most of a metric in the clause's events. `top` gets
// the costliest one's stack, or 0.
MUST_CHECK struct error *exhibit_code(const struct survey *survey, struct finding *finding,
                                      const char *title, const char *clause, const char *metric,
                                      uint64_t *top);
void exhibit_stack(const struct survey *survey, struct finding *finding, const char *name,
                   const char *title, uint64_t stack);

struct shown show_counted(uint64_t count, const char *noun); // `1 thread`, `4 threads`
// The finding's object, or its address where it has no name of its own.
char *finding_subject(const struct finding *finding, const char *noun);

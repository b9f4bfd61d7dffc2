// An experiment as the library's user holds it, and the way in which every call enters the engine.
#pragma once

#include "query/analysis.h"

#include <jansson.h>
#include <pthread.h>
#include <stdatomic.h>

struct mobj_experiment {
    atomic_uint references; // the user's, and one for each stream
    pthread_mutex_t lock;
    bool ran_out_of_memory; // so nothing in it can be trusted, or even freed
    struct analysis *analysis;
    string_list names; // of the files, as given
};

extern struct error no_memory_error; // needs no memory, and must not be destroyed

struct mobj_experiment *handle_create(void); // NULL without memory
void handle_release(struct mobj_experiment *handle);

typedef struct error *handle_work(struct mobj_experiment *handle, void *context);

// Runs the work alone on the experiment, in the C locale, and survives a lack of memory.
MUST_CHECK struct error *handle_run(struct mobj_experiment *handle, handle_work *work,
                                    void *context);
void handle_destroy_error(struct error *error); // for any that handle_run() gives

// Moves the warnings about expressions and rc files to the end of an answer's notes.
void handle_add_warnings(struct mobj_experiment *handle, json_t *answer);
// The text of the JSON, which the caller frees.
char *json_text(const json_t *json);

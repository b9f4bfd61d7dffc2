// The table of runtimes, and the questions about names that all of them answer together.
// program/runtime.h has the hooks; ASK_RUNTIMES(runtimes, hook, ...) asks any other.
#pragma once

#include "program/runtime.h"

extern const struct runtime *const runtimes[];

static inline bool type_is(const char *name, enum type_trait trait) {
    return type_traits(runtimes, name) & trait;
}

// Such as std::shared_ptr<Config>, which the caller frees; NULL for what is no control block.
char *pointer_of_control_block(const char *type);
bool is_runtime_library(const char *module_path);
bool is_runtime_source(const char *path);
bool is_standard_function(const char *function);
bool is_thread_start_function(const char *function);
// What a thread waits for inside a function, or WAIT_FUTEX for one that is no lock function.
enum wait_kind wait_kind_of_function(const char *function);
// Such as std::lock_guard's constructor, but not std::sort.
bool is_lock_wrapper(const char *function);

// Adds advice in the language of a stack's code. False when no runtime there has any.
bool add_runtime_advice(const struct catalog *catalog, uint64_t stack,
                        const struct advice_request *request, struct text *advice);
// For a known lock, by the name that it was given; or NULL.
const char *advice_for_lock(const char *name);

// Rust's standard library.
#include "program/runtime.h"

static const struct lock_function lock_functions[] = {
    {"Mutex::lock_contended", WAIT_MUTEX},
    {"RwLock::read_contended", WAIT_READ_LOCK},
    {"RwLock::write_contended", WAIT_WRITE_LOCK},
    {"Condvar::wait", WAIT_CONDITION},
    {"Parker::park", WAIT_CONDITION},
    {"thread::park", WAIT_CONDITION},
    {0},
};

static const struct library_type types[] = {
    {"core::sync::atomic::", TYPE_ONE_VALUE}, {"std::sys::sync::", TYPE_ONE_VALUE},
    {"core::cell::", TYPE_TRANSPARENT},       {"alloc::sync::", TYPE_WRAPPING},
    {"alloc::rc::", TYPE_WRAPPING},           {0},
};

static bool is_allocator(const char *function) {
    return STARTS_WITH_ANY(function, "std::", "<std::", "alloc::", "<alloc::", "core::", "<core::",
                           "<T as alloc::", "hashbrown::", "<hashbrown::", "__rust_", "__rdl_",
                           "__rustc::");
}

const struct runtime rust_runtime = {
    .source_folders = NAMES("/rustc/"),
    .standard_functions = NAMES("std::", "core::"),
    .lock_functions = lock_functions,
    .types = types,
    .is_allocator = is_allocator,
};

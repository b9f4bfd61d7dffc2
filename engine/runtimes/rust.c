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
    {"alloc::", TYPE_STANDARD},
    {"core::", TYPE_STANDARD},
    {"alloc::vec::Vec<", TYPE_CONTAINER},
    {"alloc::collections::vec_deque::VecDeque<", TYPE_CONTAINER},
    {"core::sync::atomic::", TYPE_ONE_VALUE},
    {"std::sys::sync::", TYPE_ONE_VALUE},
    {"core::cell::", TYPE_TRANSPARENT},
    {"alloc::sync::", TYPE_WRAPPING},
    {"alloc::rc::", TYPE_WRAPPING},
    {0},
};

static bool is_allocator(const char *function) {
    return STARTS_WITH_ANY(function, "std::", "<std::", "alloc::", "<alloc::", "core::", "<core::",
                           "<T as alloc::", "hashbrown::", "<hashbrown::", "__rust_", "__rdl_",
                           "__rustc::");
}

static enum allocated_type allocated_type(const char *function, const char *qualified) {
    bool is_vectors = STARTS_WITH_ANY(qualified, "alloc::raw_vec::RawVec<", "alloc::vec::Vec<",
                                      "alloc::vec::from_elem<");
    return is_vectors || (starts_with(qualified, "alloc::boxed::") && starts_with(function, "new<"))
               ? ALLOCATES_TEMPLATE_ARGUMENT
               : ALLOCATES_UNKNOWN;
}

const struct runtime rust_runtime = {
    .source_folders = NAMES("/rustc/"),
    .standard_functions = NAMES("std::", "core::"),
    .lock_functions = lock_functions,
    .types = types,
    .is_allocator = is_allocator,
    .allocated_type = allocated_type,
};

// Rust's standard library.
#include "program/runtime.h"

#include <inttypes.h>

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
    {"std::sync::mutex::Mutex<", TYPE_TRANSPARENT},
    {"std::sync::poison::mutex::Mutex<", TYPE_TRANSPARENT},
    {"std::sync::rwlock::RwLock<", TYPE_TRANSPARENT},
    {"std::sync::poison::rwlock::RwLock<", TYPE_TRANSPARENT},
    {"alloc::sync::ArcInner<", .pointer = "Arc"},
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

// Without debug information, a thread's first frames still tell.
static bool speaks_for(const struct code_names *code) {
    return ends_with(code->source, ".rs") ||
           STARTS_WITH_ANY(code->function,
                           "core::ops::", "std::sys::", "std::sys_common::", "std::rt::");
}

static bool advise(const struct advice_request *request, struct text *advice) {
    if (request->remedy == REMEDY_SEPARATE)
        text_format(advice,
                    "Give what each thread writes a cache line of its own: wrap the element or the "
                    "field in crossbeam's CachePadded, or in a struct with #[repr(align(%" PRIu64
                    "))]. Or work in a local variable, and store it once.",
                    request->line_size);
    else if (request->remedy == REMEDY_SHARED_COUNTER)
        text_add(advice, "Padding will not help. If this is a counter, let each thread count in a "
                         "local variable or a CachePadded slot of its own, and add them up at the "
                         "end. If it is an Arc's count, pass a reference instead of a clone.");
    else
        text_add(advice, "Take the lock less often: do several updates under one guard, give each "
                         "thread its own value and merge them after the join, or split the data "
                         "into a Vec of Mutexes. A single number can be an atomic.");
    return true;
}

const struct runtime rust_runtime = {
    .source_folders = NAMES("/rustc/"),
    .standard_functions = NAMES("std::", "core::"),
    .lock_functions = lock_functions,
    .types = types,
    .is_allocator = is_allocator,
    .allocated_type = allocated_type,
    .speaks_for = speaks_for,
    .advise = advise,
};

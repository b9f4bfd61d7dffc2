#include "store/library_types.h"

#include "base/text.h"

bool type_is_one_value(const char *name) {
    return STARTS_WITH_ANY(name, "std::atomic", "std::__atomic_base<", "std::mutex",
                           "std::recursive_mutex", "std::timed_mutex", "std::shared_mutex",
                           "std::condition_variable", "pthread_", "sem_t", "atomic_flag",
                           "core::sync::atomic::", "std::sys::sync::");
}

bool type_is_transparent(const char *name) {
    return STARTS_WITH_ANY(name, "std::array<", "core::cell::");
}

bool type_is_wrapping(const char *name) {
    return STARTS_WITH_ANY(name, "std::_", "std::pair<", "alloc::sync::", "alloc::rc::");
}

// C++, with libstdc++ or libc++.
#include "program/runtime.h"

#include <inttypes.h>
#include <string.h>

static const struct lock_function lock_functions[] = {
    {"_M_futex_wait_until", WAIT_CONDITION}, // std::future
    {0},
};

static const struct library_type types[] = {
    {"std::", TYPE_STANDARD},
    {"std::atomic", TYPE_ONE_VALUE},
    {"std::__atomic_base<", TYPE_ONE_VALUE},
    {"std::mutex", TYPE_ONE_VALUE},
    {"std::recursive_mutex", TYPE_ONE_VALUE},
    {"std::timed_mutex", TYPE_ONE_VALUE},
    {"std::shared_mutex", TYPE_ONE_VALUE},
    {"std::condition_variable", TYPE_ONE_VALUE},
    {"std::array<", TYPE_TRANSPARENT},
    {"std::_", TYPE_WRAPPING | TYPE_INTERNAL},
    {"std::_Sp_counted_ptr_inplace<", .pointer = "std::shared_ptr"},
    {"std::_Sp_counted_", .pointer = "std::shared_ptr"},
    {"std::pair<", TYPE_WRAPPING},
    {"__aligned_buffer<", TYPE_STORAGE},
    {"__aligned_membuf<", TYPE_STORAGE},
    {0},
};

static bool is_allocator(const char *function) {
    return STARTS_WITH_ANY(function, "operator new", "std::", "__gnu_cxx::") ||
           strstr(function, "::operator new");
}

static enum allocated_type allocated_type(const char *function, const char *qualified) {
    if (starts_with(function, "make_unique<"))
        return ALLOCATES_TEMPLATE_ARGUMENT;
    return !strcmp(function, "allocate") && strstr(qualified, "allocator<")
               ? ALLOCATES_POINTED_RESULT
               : ALLOCATES_UNKNOWN;
}

static bool speaks_for(const struct code_names *code) {
    return strstr(code->source, "/c++/") ||
           name_is_listed(NAMES(".cc", ".cpp", ".cxx", ".C", ".hh", ".hpp", ".hxx"), ends_with,
                          code->source);
}

static bool advise(const struct advice_request *request, struct text *advice) {
    if (request->remedy != REMEDY_SEPARATE)
        return false;
    text_format(advice,
                "Give what each thread writes a cache line of its own: declare the element's type "
                "or the member with alignas(%" PRIu64
                ")%s. Or work in a local variable, and store it once.",
                request->line_size,
                request->is_on_heap ? ", which new and std::vector honour from C++17 on" : "");
    return true;
}

const struct runtime cxx_runtime = {
    .libraries = NAMES("libstdc++", "libc++"),
    .source_folders = NAMES("/../include/c++/"),
    .standard_functions = NAMES("std::", "__gthread_"),
    .lock_functions = lock_functions,
    .types = types,
    .is_allocator = is_allocator,
    .allocated_type = allocated_type,
    .speaks_for = speaks_for,
    .advise = advise,
};

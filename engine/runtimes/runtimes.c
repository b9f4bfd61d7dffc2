#include "runtimes/runtimes.h"

#include <string.h>

#define EACH_RUNTIME(ROW)                                                                          \
    ROW(libc)                                                                                      \
    ROW(openmp)                                                                                    \
    ROW(cxx)                                                                                       \
    ROW(rust)                                                                                      \
    ROW(python)                                                                                    \
    ROW(go)                                                                                        \
    ROW(java)                                                                                      \
    ROW(v8)                                                                                        \
    ROW(hotspot)

#define DECLARE(name) extern const struct runtime name##_runtime;
#define ADDRESS(name) &name##_runtime,
EACH_RUNTIME(DECLARE)
const struct runtime *const runtimes[] = {EACH_RUNTIME(ADDRESS) NULL};

static bool contains(const char *name, const char *part) {
    return strstr(name, part);
}

bool is_runtime_library(const char *module_path) {
    return ANY_RUNTIME_LISTS(runtimes, libraries, starts_with, file_name_of(module_path));
}

bool is_runtime_source(const char *path) {
    return ANY_RUNTIME_LISTS(runtimes, source_folders, contains, path);
}

bool is_standard_function(const char *function) {
    return ANY_RUNTIME_LISTS(runtimes, standard_functions, starts_with, function);
}

bool is_thread_start_function(const char *function) {
    return ANY_RUNTIME_LISTS(runtimes, thread_starts, name_equals, function);
}

// A C name must start with the part, since test_pthread_mutex_lock is the program's own.
enum wait_kind wait_kind_of_function(const char *function) {
    function += starts_with(function, "__GI_") ? strlen("__GI_") : 0;
    function += strspn(function, "_");
    name_matcher *matches = strstr(function, "::") ? contains : starts_with;
    for (runtime_table runtime = runtimes; *runtime; runtime++)
        for (const struct lock_function *known = (*runtime)->lock_functions;
             known && known->part_of_name; known++)
            if (matches(function, known->part_of_name))
                return known->kind;
    return WAIT_FUTEX;
}

bool is_lock_wrapper(const char *function) {
    return is_standard_function(function) &&
           name_is_listed(NAMES("mutex", "lock", "cond", "join", "sync::", "future", "semaphore",
                                "wait", "futex", "once"),
                          contains, function);
}

static bool advise_on_frame(const struct code_names *code, const struct advice_request *request,
                            struct text *advice) {
    for (runtime_table runtime = runtimes; *runtime; runtime++)
        if ((*runtime)->speaks_for && (*runtime)->speaks_for(code) &&
            (*runtime)->advise(request, advice))
            return true;
    return false;
}

bool add_runtime_advice(const struct catalog *catalog, uint64_t stack,
                        const struct advice_request *request, struct text *advice) {
    for (; stack; stack = catalog_stack(catalog, stack)->caller) {
        const struct instruction_row *instruction =
            catalog_instruction(catalog, catalog_stack(catalog, stack)->instruction);
        for (uint64_t id = instruction->frame; id; id = catalog_frame(catalog, id)->inlined_into) {
            const struct frame_row *frame = catalog_frame(catalog, id);
            struct code_names code = {
                file_name_of(catalog_module(catalog, instruction->module)->path),
                catalog_function(catalog, frame->function)->name,
                catalog_source(catalog, catalog_line(catalog, frame->line)->source)->path};
            if (advise_on_frame(&code, request, advice))
                return true;
        }
    }
    return false;
}

const char *advice_for_lock(const char *name) {
    for (runtime_table runtime = runtimes; *runtime; runtime++)
        for (const struct lock_variable *known = (*runtime)->locks; known && known->name; known++)
            if (starts_with(name, known->name) && strcspn(name, " ") == strlen(known->name))
                return known->advice;
    return NULL;
}

static int first_argument_length(const char *arguments) {
    int length = 0;
    for (int depth = 0; arguments[length] && (depth || !strchr(",>", arguments[length])); length++)
        depth +=
            (strchr("<(", arguments[length]) != NULL) - (strchr(">)", arguments[length]) != NULL);
    return length;
}

char *pointer_of_control_block(const char *type) {
    for (runtime_table runtime = runtimes; *runtime; runtime++) {
        for (const struct library_type *known = (*runtime)->types; known && known->prefix;
             known++) {
            if (!known->pointer || !starts_with(type, known->prefix))
                continue;
            const char *arguments = type + strlen(known->prefix);
            return ends_with(known->prefix, "<")
                       ? format_string("%s<%.*s>", known->pointer, first_argument_length(arguments),
                                       arguments)
                       : copy_string(known->pointer);
        }
    }
    return NULL;
}

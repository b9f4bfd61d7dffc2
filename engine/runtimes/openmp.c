// OpenMP, with GNU's library, LLVM's or Intel's.
#include "runtimes/openmp.h"

#include "runtimes/runtimes.h"

#include <inttypes.h>
#include <string.h>

static const char *const libraries[] = {"libgomp", "libomp", "libiomp", NULL};

// For a program that was linked statically.
static const struct lock_function lock_functions[] = {
    {"gomp_barrier_wait", WAIT_BARRIER},
    {"gomp_team_barrier_wait", WAIT_BARRIER},
    {0},
};

static const struct {
    const char *prefix;
    enum openmp_role role;
} entries[] = {
    {"GOMP_parallel", OPENMP_JOINS},
    {"__kmpc_fork_call", OPENMP_JOINS},
    {"GOMP_loop_end_nowait", OPENMP_WORKS},
    {"GOMP_sections_end_nowait", OPENMP_WORKS},
    {"GOMP_barrier", OPENMP_BARRIER},
    {"GOMP_loop_end", OPENMP_BARRIER},
    {"GOMP_sections_end", OPENMP_BARRIER},
    {"GOMP_single_copy", OPENMP_BARRIER},
    {"GOMP_taskwait", OPENMP_BARRIER},
    {"GOMP_taskgroup_end", OPENMP_BARRIER},
    {"__kmpc_barrier", OPENMP_BARRIER},
    {"__kmpc_cancel_barrier", OPENMP_BARRIER},
    {"__kmpc_copyprivate", OPENMP_BARRIER},
    {"__kmpc_reduce", OPENMP_BARRIER},
    {"__kmpc_end_reduce", OPENMP_BARRIER},
    {"__kmpc_omp_taskwait", OPENMP_BARRIER},
    {"__kmpc_end_taskgroup", OPENMP_BARRIER},
    {"GOMP_critical", OPENMP_LOCKS},
    {"GOMP_atomic", OPENMP_LOCKS},
    {"GOMP_ordered", OPENMP_LOCKS},
    {"__kmpc_critical", OPENMP_LOCKS},
    {"__kmpc_end_critical", OPENMP_LOCKS},
    {"__kmpc_ordered", OPENMP_LOCKS},
    {"omp_set_lock", OPENMP_LOCKS},
    {"omp_unset_lock", OPENMP_LOCKS},
    {"omp_set_nest_lock", OPENMP_LOCKS},
    {"omp_unset_nest_lock", OPENMP_LOCKS},
};

static bool is_library(const char *path) {
    return name_is_listed(libraries, starts_with, file_name_of(path));
}

bool uses_openmp(const struct catalog *catalog) {
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_MODULES); id++)
        if (is_library(catalog_module(catalog, id)->path))
            return true;
    return false;
}

static const struct instruction_row *leaf_of(const struct catalog *catalog, uint64_t stack) {
    return catalog_instruction(catalog, catalog_stack(catalog, stack)->instruction);
}

static const char *module_at(const struct catalog *catalog, uint64_t stack) {
    return catalog_module(catalog, leaf_of(catalog, stack)->module)->path;
}

static const char *function_at(const struct catalog *catalog, uint64_t stack) {
    return catalog_function(
               catalog, catalog_outermost_frame(catalog, catalog_stack(catalog, stack)->instruction)
                            ->function)
        ->name;
}

// Steps outwards past the library's frames, and says what the call into it was for.
static enum openmp_role leave_library(const struct catalog *catalog, uint64_t *stack) {
    const char *entry = "";
    for (; *stack && is_library(module_at(catalog, *stack));
         *stack = catalog_stack(catalog, *stack)->caller)
        entry = function_at(catalog, *stack);
    // LLVM's library has these names for GNU's entries, and for those of the standard.
    entry += starts_with(entry, "__kmp_api_") ? strlen("__kmp_api_") : 0;
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (starts_with(entry, entries[i].prefix))
            return entries[i].role;
    return *stack && is_runtime_library(module_at(catalog, *stack)) ? OPENMP_IDLES : OPENMP_WORKS;
}

// A region that ends in a tail call, such as of memset, leaves that right under the library too.
static bool is_way_to_wait(const char *function) {
    return wait_kind_of_function(function) != WAIT_FUTEX || strstr(function, "sched_yield") ||
           strstr(function, "syscall") || strstr(function, "SYSCALL");
}

static void find_region(const struct catalog *catalog, uint64_t stack, struct openmp_place *place) {
    while (stack) {
        uint64_t inner = 0;
        for (; stack && !is_library(module_at(catalog, stack));
             stack = catalog_stack(catalog, stack)->caller)
            inner = is_runtime_library(module_at(catalog, stack))
                        ? 0
                        : catalog_stack(catalog, stack)->instruction;
        enum openmp_role role = stack ? leave_library(catalog, &stack) : OPENMP_OUTSIDE;
        if (role == OPENMP_JOINS || role == OPENMP_IDLES) { // and not a task that a barrier runs
            place->body = inner;
            place->fork = role == OPENMP_JOINS ? stack : 0;
            return;
        }
    }
}

struct openmp_place openmp_place_of(const struct catalog *catalog, uint64_t stack) {
    uint64_t at = stack, callee = 0;
    for (; at && !is_library(module_at(catalog, at)) && is_runtime_library(module_at(catalog, at));
         at = catalog_stack(catalog, at)->caller)
        callee = at;
    struct openmp_place place = {OPENMP_WORKS};
    bool is_waiting = !callee || leaf_of(catalog, callee)->address >> 63 ||
                      is_way_to_wait(function_at(catalog, callee));
    if (at && is_library(module_at(catalog, at)) && is_waiting) {
        place.role = leave_library(catalog, &at);
        place.call = stack = at;
    }
    if (place.role == OPENMP_JOINS)
        place.fork = place.call;
    else if (place.role != OPENMP_IDLES)
        find_region(catalog, stack, &place);
    if (place.role == OPENMP_WORKS && !place.body)
        place.role = OPENMP_OUTSIDE;
    return place;
}

static bool wait_of_stack(const struct catalog *catalog, uint64_t stack, enum wait_kind *kind) {
    enum openmp_role role = openmp_place_of(catalog, stack).role;
    if (role == OPENMP_OUTSIDE || role == OPENMP_WORKS)
        return false;
    *kind = role == OPENMP_LOCKS   ? WAIT_MUTEX
            : role == OPENMP_IDLES ? WAIT_CONDITION
                                   : WAIT_BARRIER;
    return true;
}

static bool speaks_for(const struct code_names *code) {
    return is_library(code->module) || strstr(code->function, "._omp_fn") ||
           strstr(code->function, ".omp_outlined");
}

static bool advise(const struct advice_request *request, struct text *advice) {
    if (request->remedy == REMEDY_SEPARATE)
        text_format(advice,
                    "Let each thread work in a private variable, and combine them with a reduction "
                    "clause. If neighbouring iterations go to different threads, hand out larger "
                    "chunks, as schedule(static) does. Or give each thread's element a cache line "
                    "of its own, with alignas(%" PRIu64 ").",
                    request->line_size);
    else if (request->remedy == REMEDY_SHARED_COUNTER)
        text_add(advice,
                 "Padding will not help. In place of omp atomic, use a reduction clause, which "
                 "gives each thread a copy and combines them once. It takes array sections too.");
    return request->remedy != REMEDY_BUSY_LOCK;
}

const struct runtime openmp_runtime = {
    .libraries = libraries,
    .lock_functions = lock_functions,
    .wait_of_stack = wait_of_stack,
    .speaks_for = speaks_for,
    .advise = advise,
};

// Go. docs/runtimes.md says what is read, and how.
#include "runtimes/go/binary.h"
#include "runtimes/go/parked.h"
#include "store/facts.h"

#include <inttypes.h>

enum {
    X86_GOROUTINE_REGISTER = 14, // DWARF's numbers
    AARCH64_GOROUTINE_REGISTER = 28,
    // The runtime asks for its heap between these powers of two, far from what the kernel hands
    // out.
    HEAP_FROM = 38,
    HEAP_BELOW = 46,
};

static const struct lock_function lock_functions[] = {
    {"runtime.notesleep", WAIT_CONDITION}, // idle threads
    {"runtime.notetsleep", WAIT_CONDITION},
    {"runtime.gopark", WAIT_MUTEX},
    {"runtime.semacquire", WAIT_MUTEX},
    {"sync.runtime_Semacquire", WAIT_MUTEX},
    {"internal/sync.runtime_Semacquire", WAIT_MUTEX},
    {"internal/sync.(*Mutex).", WAIT_MUTEX},
    {"sync.(*Mutex).", WAIT_MUTEX},
    {"sync.(*RWMutex).", WAIT_MUTEX},
    {0},
};

static const struct library_type types[] = {
    {"sync.", TYPE_ONE_VALUE},
    {"internal/sync.", TYPE_ONE_VALUE | TYPE_INTERNAL},
    {"sync/atomic.", TYPE_ONE_VALUE},
    {0},
};

static bool is_own_function(const char *function) {
    return STARTS_WITH_ANY(function, "runtime.", "runtime/", "internal/", "sync.", "sync/atomic.",
                           "syscall.");
}

static bool waits_for_work(const char *function) {
    return !strcmp(function, "runtime.sysmon") || !strcmp(function, "runtime.netpoll");
}

static bool speaks_for(const struct code_names *code) {
    return ends_with(code->source, ".go");
}

static bool advise(const struct advice_request *request, struct text *advice) {
    switch (request->remedy) {
    case REMEDY_SEPARATE:
        text_format(advice,
                    "Give what each goroutine writes a cache line of its own: put a padding field, "
                    "`_ [%" PRIu64
                    "]byte` or `_ cpu.CacheLinePad`, between the fields or at the end of "
                    "the element. Or work in a local variable, and store it once.",
                    request->line_size);
        return true;
    case REMEDY_SHARED_COUNTER:
        text_add(advice,
                 "Padding will not help. If this is a counter, let each goroutine count in a "
                 "local variable or a padded shard, and add them up when the sum is read. If "
                 "it is a lock, even RLock writes to it: take it less often, or split it.");
        return true;
    case REMEDY_BUSY_LOCK:
        text_add(advice,
                 "Hold the lock for less, or take it less often: move work out from between "
                 "Lock and Unlock, or split the data into shards with a mutex each. Data that "
                 "is mostly read can be swapped whole through an atomic.Pointer.");
        return true;
    default:
        return false;
    }
}

static void tell_what_is_unread(struct space *space, struct module *module) {
    static const char what[] = "Go's locks";
    struct catalog *catalog = space->program->catalog;
    if (!space->program->live)
        fact_add_blind_spot(catalog, what,
                            "Goroutines that wait can be seen only while the program runs.",
                            "Record it with mobj record.");
    else if (!go_binary_of(module)->has_table)
        fact_add_blind_spot(catalog, what, "mobj does not know this Go version's tables.",
                            "Build with Go 1.18 to 1.26.");
    else if (!go_can_poll(module))
        fact_add_blind_spot(catalog, what,
                            "The runtime's table of waiting goroutines was not found.",
                            "Build without -ldflags=-s.");
}

static bool runs_in(struct space *space) {
    ARRAY_EACH(mapping, &space->mappings) {
        if (mapping->executable && go_binary_of(mapping->module)->is_go) {
            fact_set_number(space->program->catalog, FACT_COLLECTED_HEAP, 1);
            tell_what_is_unread(space, mapping->module);
            return true;
        }
    }
    return false;
}

static bool is_heap(struct space *space, const struct mapping *mapping) {
    (void)space;
    return mapping->start >> HEAP_FROM && !(mapping->start >> HEAP_BELOW);
}

// Compiled code keeps its goroutine in one register, which assembly code may use for anything.
static uint64_t task_of(struct space *space, const struct user_state *user) {
    const struct architecture *architecture = space->program->architecture;
    struct machine_state state;
    struct go_code code;
    uint64_t goroutine = 0;
    if (!machine_state_init(&state, architecture, user))
        return 0;
    uint64_t pc = state.registers[architecture->pc];
    if (go_code_at(space_find(space, pc), pc, &code) && !(code.function.flags & GO_ASSEMBLY))
        state_register(&state,
                       has_link_register(architecture) ? AARCH64_GOROUTINE_REGISTER
                                                       : X86_GOROUTINE_REGISTER,
                       &goroutine);
    return goroutine;
}

const struct runtime go_runtime = {
    .helper_threads = NAMES("runtime.sysmon", "runtime.templateThread"),
    .is_own_function = is_own_function,
    .lock_functions = lock_functions,
    .types = types,
    .waits_for_work = waits_for_work,
    .speaks_for = speaks_for,
    .advise = advise,
    .add_symbols = go_add_symbols,
    .module_frame = go_module_frame,
    .runs_in = runs_in,
    .step = go_step,
    .is_heap = is_heap,
    .task_of = task_of,
    .poll_waits = go_poll_waits,
};

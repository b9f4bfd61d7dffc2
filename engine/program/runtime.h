// What a language's runtime or library can tell of a program. The core has no list of special
// names: it asks the table that it was given (runtimes/runtimes.h), in order.
//
// Every member is optional. Lists end in a zeroed entry. A runtime keeps its state as an
// attachment (attachments.h) of the module or the address space.
#pragma once

#include "base/text.h"
#include "program/stack/user_state.h"
#include "store/catalog.h"
#include "store/event.h"

struct data_access;
struct data_clues;
struct machine_state;
struct mapping;
struct module;
struct space;
struct symbol;
struct thread;

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

enum type_trait {
    TYPE_ONE_VALUE = 1,   // an atomic or a lock, whatever the library keeps inside it
    TYPE_TRANSPARENT = 2, // it adds a level that the source does not show
    TYPE_WRAPPING = 4,    // a node or a control block, there to hold a type of the program's
    TYPE_STORAGE = 8,     // bytes that hold its first template argument; by its unqualified name
    TYPE_INTERNAL = 16,   // the inside of a lock, which is no name for it
    TYPE_STANDARD = 32,   // its members are not the programmer's names
    TYPE_CONTAINER = 64,  // the pointer in it leads to an array of its first template argument
};

struct library_type {
    const char *prefix; // of its name
    unsigned traits;
    // The smart pointer whose control block it is, or NULL. Where the prefix ends in <, the
    // type's first argument is the pointer's too.
    const char *pointer;
};

// A name matches when it starts with the part, leading underscores aside. One with `::` in it may
// have the part anywhere. The first match counts.
struct lock_function {
    const char *part_of_name;
    enum wait_kind kind;
};

struct lock_copy {
    uint64_t address;
    bool is_futex_word; // which may lie inside the lock; else the address is the lock's own
    uint32_t words[8];  // from there on
};

struct lock_variable { // every wait inside the variable is for this one lock
    const char *variable, *name, *advice;
};

enum allocated_type {
    ALLOCATES_UNKNOWN,
    ALLOCATES_TEMPLATE_ARGUMENT, // the function's first
    ALLOCATES_POINTED_RESULT,
};

enum step { // from a frame to its caller's
    STEP_DECLINED,
    STEP_CALLED,
    STEP_INTERRUPTED, // by a signal, so the new address is not a return address
    STEP_OUTERMOST,
    STEP_FAILED,
};

struct code_names {     // of one frame; each may be ""
    const char *module; // without its folder
    const char *function, *source;
};

enum remedy {
    REMEDY_SEPARATE,       // data that is falsely shared
    REMEDY_SHARED_COUNTER, // a word that all threads update atomically
    REMEDY_BUSY_LOCK,
};

struct advice_request {
    enum remedy remedy;
    uint64_t line_size;
    bool is_on_heap;
};

struct parked_wait { // a task that waits for a lock, on no thread
    uint64_t task, lock;
    enum wait_kind kind;
    struct user_state user; // where it returns to, and its stack
};

typedef bool parked_visitor(void *context, const struct parked_wait *wait); // false ends the poll

struct runtime {
    // Known from names alone, so also to the reader of an experiment.
    const char *const *libraries;          // how the file names of its own modules start
    const char *const *source_folders;     // parts of the paths of what it compiles into programs
    const char *const *standard_functions; // how the names of its standard library start
    const char *const *thread_starts;      // whole names of a new thread's first functions
    const char *const *pass_throughs; // whole names of functions that return their first argument
    const char *const
        *helper_threads; // how names start that only its collector's or compiler's run
    const struct lock_function *lock_functions;
    const struct library_type *types;
    const struct lock_variable *locks;
    // What a sleeping stack waits for, where no one function's name says it.
    bool (*wait_of_stack)(const struct catalog *catalog, uint64_t stack, enum wait_kind *kind);
    bool (*is_own_function)(const char *function); // compiled into programs, but not theirs
    bool (*waits_for_work)(const char *function);  // any sleep inside it loses no time
    bool (*is_allocator)(const char *function);    // it only allocates for its caller
    enum allocated_type (*allocated_type)(const char *function, const char *qualified);
    // The TID that a lock of its own making names as its owner, or 0.
    uint32_t (*lock_owner)(enum wait_kind kind, const struct lock_copy *lock);

    // Advice comes from the runtime that speaks for a stack's innermost frame and has some.
    bool (*speaks_for)(const struct code_names *code);
    bool (*advise)(const struct advice_request *request, struct text *advice);

    // For any open file. Adds to `module->symbols`, which is sorted afterwards.
    void (*add_symbols)(struct module *module);
    // An id in TABLE_FRAMES for the module's own address, where DWARF has none; or 0.
    uint64_t (*module_frame)(struct module *module, uint64_t address);

    // The hooks below serve only the address spaces that this accepts. It is asked again whenever
    // a file of code comes or goes.
    bool (*runs_in)(struct space *space);
    // The bounds of the generated function at an address.
    bool (*find_generated)(struct space *space, uint64_t address, struct symbol *function);
    // An id in TABLE_INSTRUCTIONS for generated code, or 0. Asked for every frame of every sample.
    uint64_t (*name_generated)(struct space *space, uint64_t address);
    // Unwinds a frame of its own code, ahead of any call frame information.
    enum step (*step)(struct space *space, const struct mapping *mapping, uint64_t address,
                      struct machine_state *state);
    // Whether an anonymous mapping is part of its heap.
    bool (*is_heap)(struct space *space, const struct mapping *mapping);
    // The sizes that may have been asked for, if a live block of its allocator starts there.
    bool (*measure_block)(struct space *space, uint64_t start, uint64_t *least, uint64_t *most);
    // Names data that has no symbol, as it is sampled: fills the datum, whose region is set, and
    // may give an id in TABLE_BLOCKS. False leaves it to the core.
    bool (*name_data)(struct thread *thread, const struct data_clues *clues,
                      const struct data_access *access, struct datum_row *datum, uint64_t *block);
    // An id in TABLE_INSTRUCTIONS for a frame whose address does not tell, as in an interpreter; or
    // 0.
    uint64_t (*name_frame)(struct space *space, uint64_t address,
                           const struct machine_state *state);
    // For a futex sleep with its STACK: sets WAIT_KIND, and changes VADDR to the lock that the
    // program knows. Without WAIT_KIND it is no wait. False leaves it to the core.
    bool (*explain_sleep)(struct thread *thread, const struct user_state *user,
                          struct event *event);
    // Any number that tells the running task from the others, or 0.
    uint64_t (*task_of)(struct space *space, const struct user_state *user);
    void (*poll_waits)(struct space *space, parked_visitor *visit, void *context);
};

typedef const struct runtime *const *runtime_table; // ends in NULL

// The first answer of a hook that is not zero, or zero.
#define ASK_RUNTIMES(table, hook, ...)                                                             \
    ({                                                                                             \
        __typeof__((*(table))->hook(__VA_ARGS__)) answer_ = 0;                                     \
        for (runtime_table next_ = (table); *next_ && !answer_; next_++)                           \
            if ((*next_)->hook)                                                                    \
                answer_ = (*next_)->hook(__VA_ARGS__);                                             \
        answer_;                                                                                   \
    })

typedef bool name_matcher(const char *name, const char *listed);
bool name_equals(const char *name, const char *other);
bool name_is_listed(const char *const *list, name_matcher *matches, const char *name);

// Whether any runtime has the name in one of its lists.
#define ANY_RUNTIME_LISTS(table, list, matches, name)                                              \
    ({                                                                                             \
        runtime_table next_ = (table);                                                             \
        while (*next_ && !name_is_listed((*next_)->list, matches, name))                           \
            next_++;                                                                               \
        *next_ != NULL;                                                                            \
    })

unsigned type_traits(runtime_table table, const char *type);
// The name of the known lock that lies in a variable, or NULL.
const char *lock_in_variable(runtime_table table, const char *variable);

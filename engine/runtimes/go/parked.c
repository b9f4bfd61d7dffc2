#include "runtimes/go/parked.h"

#include "runtimes/go/binary.h"

enum {
    ROOTS = 251,       // of the trees of waiters, by a hash of the semaphore's address
    ROOT_SIZE = 64,    // or twice that, where lines are longer
    ROOT_TREE = 8,     // after the root's lock
    WAITERS_READ = 96, // at one poll; most of a server's may wait for other things than locks
    STACK_BYTES = 4096,
    LOCK_DEPTH = 8, // frames from the parked one to the caller of Lock
};

enum { // words of a `sudog`; Go 1.26 keeps the semaphore twice, which moves the rest on by one
    WAITER_GOROUTINE = 0,
    WAITER_RIGHT = 1,
    WAITER_LEFT = 2,
    WAITER_SEMAPHORE = 3,
    WAITER_NEXT = 8, // on the same semaphore
    WAITER_WORDS = 10,
};

enum { // words of a `g`, which Go's own assembly code relies on
    GOROUTINE_STACK_END = 1,
    GOROUTINE_SP = 7,
    GOROUTINE_PC = 8,
    GOROUTINE_WORDS,
};

static const struct {
    const char *function;
    enum wait_kind kind;
    uint64_t semaphore; // its offset in the lock
} lock_calls[] = {
    {"sync.(*Mutex).lockSlow", WAIT_MUTEX, 4},
    {"internal/sync.(*Mutex).lockSlow", WAIT_MUTEX, 4},
    {"sync.(*RWMutex).Lock", WAIT_WRITE_LOCK, 8},
    {"sync.(*RWMutex).RLock", WAIT_READ_LOCK, 12},
};

struct semaphores {
    bool is_sought;
    uint64_t address, root_size; // the module's own address; 0 when it was not found
};

static bool function_named(const struct go_table *table, const char *name,
                           struct go_function *found) {
    for (uint64_t i = 0; i < table->function_count; i++)
        if (go_function_numbered(table, i, found) && !strcmp(found->name, name))
            return true;
    return false;
}

// What a function's `lea REG, [rip + N]` point to in zeroed data that has room for the table.
static void add_large_data(const struct image *image, const struct go_table *table,
                           const char *name, number_list *targets) {
    struct go_function function;
    uint8_t code[4096];
    if (!function_named(table, name, &function))
        return;
    size_t size = min_u64(function.end - function.start, sizeof code);
    if (!image_read(image, function.start, code, size))
        return;
    for (size_t at = 0; at + 7 <= size; at++) {
        if ((code[at] & 0xfb) != 0x48 || code[at + 1] != 0x8d || (code[at + 2] & 0xc7) != 5)
            continue;
        int32_t distance;
        memcpy(&distance, code + at + 3, sizeof distance);
        uint64_t target = function.start + at + 7 + (uint64_t)(int64_t)distance;
        const GElf_Phdr *segment = image_segment(image, target);
        if (segment && target - segment->p_vaddr >= segment->p_filesz &&
            image_segment(image, target + (uint64_t)ROOTS * ROOT_SIZE - 1) == segment)
            ARRAY_PUSH(targets, target);
    }
}

// Without symbols: the first such data that the functions which take and give both point to.
static uint64_t find_in_code(const struct image *image, const struct go_table *table) {
    AUTO_ARRAY number_list taking = {0}, giving = {0};
    add_large_data(image, table, "runtime.semacquire1", &taking);
    add_large_data(image, table, "runtime.semrelease1", &giving);
    ARRAY_EACH(target, &giving)
        ARRAY_EACH(other, &taking)
            if (*target == *other)
                return *target;
    return 0;
}

static const struct semaphores *semaphores_of(struct module *module) {
    static const struct attachment_kind kind = {sizeof(struct semaphores)};
    struct semaphores *found = attach(&module->attachments, &kind);
    const struct go_binary *binary = go_binary_of(module);
    if (found->is_sought || !binary->has_table || !module_symbols(module))
        return found;
    found->is_sought = true;
    ARRAY_EACH(symbol, &module->symbols.variables)
        if (!strcmp(symbol->name, "runtime.semtable") &&
            (symbol->size == (uint64_t)ROOTS * ROOT_SIZE ||
             symbol->size == (uint64_t)2 * ROOTS * ROOT_SIZE))
            *found = (struct semaphores){true, symbol->start, symbol->size / ROOTS};
    if (!found->address && module->image->header.e_machine == EM_X86_64)
        *found = (struct semaphores){true, find_in_code(module->image, &binary->table), ROOT_SIZE};
    return found;
}

bool go_can_poll(struct module *module) {
    return semaphores_of(module)->address;
}

struct poll {
    struct space *space;
    struct mapping code; // a copy, since visitors may move mappings
    parked_visitor *visit;
    void *context;
    unsigned reads_left;
};

// The innermost lock call tells where the lock lies, and the outermost what it is: RWMutex.Lock
// begins with a Mutex at the same address.
static bool find_lock(const struct poll *poll, uint64_t semaphore, struct parked_wait *wait) {
    const struct architecture *architecture = poll->space->program->architecture;
    struct machine_state state;
    machine_state_init(&state, architecture, &wait->user);
    for (unsigned depth = 0; depth < LOCK_DEPTH; depth++) {
        uint64_t call = state.registers[architecture->pc] - 1;
        struct go_code code;
        struct go_place places[GO_INLINE_LIMIT];
        if (!go_code_at(&poll->code, call, &code) ||
            (!depth && strcmp(code.function.name, "runtime.gopark") != 0))
            break;
        size_t count = go_places_at(code.table, &code.function, code.address, places);
        EACH(place, places, count) {
            if (!STARTS_WITH_ANY(place->function, "runtime.", "sync.", "internal/sync."))
                return wait->lock;
            for (size_t i = 0; i < COUNT_OF(lock_calls); i++) {
                if (!strcmp(place->function, lock_calls[i].function)) {
                    wait->lock = wait->lock ?: semaphore - lock_calls[i].semaphore;
                    wait->kind = lock_calls[i].kind;
                }
            }
        }
        if (go_step(poll->space, &poll->code, call, &state) != STEP_CALLED)
            break;
    }
    return wait->lock;
}

enum outcome_of_visit {
    WAITS_FOR_A_LOCK,
    WAITS_FOR_SOMETHING_ELSE,
    HAS_MOVED_ON,
};

static enum outcome_of_visit visit_waiter(struct poll *poll, uint64_t address,
                                          const uint64_t *waiter) {
    struct space *space = poll->space;
    const struct architecture *architecture = space->program->architecture;
    uint64_t goroutine[GOROUTINE_WORDS], again[WAITER_SEMAPHORE + 1];
    uint8_t stack[STACK_BYTES];
    if (!space_read(space, waiter[WAITER_GOROUTINE], goroutine, sizeof goroutine))
        return HAS_MOVED_ON;
    uint64_t sp = goroutine[GOROUTINE_SP];
    size_t size = min_u64(goroutine[GOROUTINE_STACK_END] - sp, sizeof stack);
    // The program runs meanwhile, so the stack counts only if the goroutine still waits after it.
    if (!sp || !space_read(space, sp, stack, size) ||
        !space_read(space, address, again, sizeof again) ||
        again[WAITER_GOROUTINE] != waiter[WAITER_GOROUTINE] ||
        again[WAITER_SEMAPHORE] != waiter[WAITER_SEMAPHORE])
        return HAS_MOVED_ON;
    uint64_t registers[REGISTER_LIMIT] = {0};
    unsigned sp_number = architecture->perf_number[architecture->sp];
    unsigned pc_number = architecture->perf_number[architecture->pc];
    registers[sp_number] = sp;
    registers[pc_number] = goroutine[GOROUTINE_PC];
    struct parked_wait wait = {
        .task = waiter[WAITER_GOROUTINE],
        .user = {registers, UINT64_C(1) << sp_number | UINT64_C(1) << pc_number, stack, size}};
    if (!find_lock(poll, waiter[WAITER_SEMAPHORE], &wait))
        return WAITS_FOR_SOMETHING_ELSE;
    if (!poll->visit(poll->context, &wait))
        poll->reads_left = 0;
    return WAITS_FOR_A_LOCK;
}

static bool read_waiter(struct poll *poll, uint64_t address, uint64_t root, uint64_t *waiter) {
    if (!address || !poll->reads_left)
        return false;
    poll->reads_left--;
    return space_read(poll->space, address, waiter, WAITER_WORDS * sizeof *waiter) &&
           waiter[WAITER_SEMAPHORE] && (waiter[WAITER_SEMAPHORE] >> 3) % ROOTS == root;
}

static void visit_tree(struct poll *poll, uint64_t address, uint64_t root) {
    uint64_t waiter[WAITER_WORDS];
    if (!read_waiter(poll, address, root, waiter))
        return;
    uint64_t left = waiter[WAITER_LEFT], right = waiter[WAITER_RIGHT];
    size_t next = WAITER_NEXT + (waiter[WAITER_SEMAPHORE] == waiter[WAITER_SEMAPHORE + 1]);
    while (visit_waiter(poll, address, waiter) != WAITS_FOR_SOMETHING_ELSE) {
        address = waiter[next];
        if (!read_waiter(poll, address, root, waiter))
            break;
    }
    visit_tree(poll, left, root);
    visit_tree(poll, right, root);
}

static void poll_table(struct poll *poll, const struct semaphores *table) {
    static const struct attachment_kind polls_kind = {sizeof(uint64_t)};
    uint8_t roots[2 * ROOTS * ROOT_SIZE];
    if (!space_read(poll->space, table->address + mapping_bias(&poll->code), roots,
                    ROOTS * table->root_size))
        return;
    // Each poll takes the trees in another order, so that its limits favour no lock.
    uint64_t order = hash_number(++*(uint64_t *)attach(&poll->space->attachments, &polls_kind));
    uint64_t first = order % ROOTS, step = 1 + order / ROOTS % (ROOTS - 1);
    for (uint64_t i = 0; i < ROOTS; i++) {
        uint64_t root = (first + i * step) % ROOTS, tree;
        memcpy(&tree, roots + root * table->root_size + ROOT_TREE, sizeof tree);
        visit_tree(poll, tree, root);
    }
}

void go_poll_waits(struct space *space, parked_visitor *visit, void *context) {
    ARRAY_EACH(mapping, &space->mappings) {
        if (mapping->executable && go_binary_of(mapping->module)->has_table &&
            go_can_poll(mapping->module)) {
            poll_table(&(struct poll){space, *mapping, visit, context, WAITERS_READ},
                       semaphores_of(mapping->module));
            return;
        }
    }
}

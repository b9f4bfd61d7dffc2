#include "program/data/owners.h"

#include "program/stack/unwind.h"

enum {
    FRAME_LIMIT = 8,
    MEASURE_LIMIT = 12, // blocks whose headers are read in one search
};

struct search {
    struct space *space;
    const struct heap_block *block;
    struct data_access access;
    const holder_list *holders;
    struct owner best;
    unsigned measured;
    uint64_t refuted; // no block that starts here or below holds the address
};

// Whether a whole number of elements is a size that may have been asked for.
static uint64_t array_size(const struct type *type, uint64_t least, uint64_t most) {
    uint64_t size = type ? most - most % type->size : most;
    return size >= least ? size : 0;
}

static uint64_t measure(struct search *search, const struct holder *pointed) {
    uint64_t start = pointed->start, address = search->access.address, least, most;
    if (search->block)
        return start == search->block->start ? search->block->size : 0;
    if (start > address || start <= search->refuted ||
        (search->best.size && start != search->best.start) ||
        (start != search->best.start && ++search->measured > MEASURE_LIMIT) ||
        !ASK_RUNTIMES(space_runtimes(search->space), measure_block, search->space, start, &least,
                      &most))
        return 0;
    if (address - start >= most)
        search->refuted = start;
    uint64_t size = array_size(pointed->type, least, most);
    return address - start < size ? size : 0;
}

static void offer_strided(struct search *search, const struct holder *pointed) {
    const struct mapping *mapping = space_find(search->space, search->access.address);
    const struct type *type = pointed->type;
    if (type && type_has_fields(type) && type->size == search->access.stride && mapping &&
        pointed->start >= mapping->start && pointed->start <= search->access.address &&
        pointed->start > search->best.strided_start) {
        search->best.strided = pointed->type;
        search->best.strided_start = pointed->start;
    }
}

// Of two locals, the outer frame's comes later, and is nearer to where the array was made.
static bool offer(void *context, const struct holder *pointed) {
    struct search *search = context;
    struct owner *best = &search->best;
    offer_strided(search, pointed);
    uint64_t size = measure(search, pointed);
    if (!size)
        return true;
    if (!best->size || (pointed->type && (!best->type || pointed->type->size > best->type->size))) {
        best->start = pointed->start;
        best->size = size;
        best->type = pointed->type;
    }
    AUTO_TEXT struct text name = {0};
    enum name_rank rank = add_holder_name(&name, search->holders, pointed);
    if (rank == NAMED_BY_LOCAL && !pointed->type && best->type) // a cursor, or a copy for memcpy
        rank = NAMED_BY_NOTHING;
    if (rank > best->rank ||
        (rank == best->rank && rank && rank != NAMED_BY_GLOBAL && pointed->name)) {
        best->rank = rank;
        best->name.length = 0;
        text_add(&best->name, text_string(&name));
    }
    return false;
}

// `state` is NULL for code that has no frame now. What libc calls the array is of no use.
static void search_at(struct search *search, uint64_t pc, const struct machine_state *state) {
    AUTO_ARRAY holder_list holders = {0};
    struct code_address code;
    if (!find_code_address(search->space, pc, &code) ||
        ANY_RUNTIME_LISTS(code.module->set->runtimes, libraries, starts_with,
                          file_name_of(code.module->path)))
        return;
    search->holders = &holders;
    if (state)
        add_local_holders(search->space, code, state, &holders);
    for (size_t i = holders.count; i-- > 0;) // the innermost inlined function's come last
        if (holders.items[i].is_pointed_to)
            offer(search, &holders.items[i]);
    if (search->space->program->live) {
        add_global_holders(search->space, pc, &holders);
        walk_holders(search->space, &holders, offer, search);
    }
    search->holders = NULL;
}

struct owner find_owner(struct space *space, const struct data_clues *clues,
                        struct data_access access, uint64_t site) {
    const struct architecture *architecture = space->program->architecture;
    struct search search = {space, clues->block, access};
    struct machine_state state;
    bool has_frame = machine_state_init(&state, architecture, &clues->user);
    for (unsigned depth = 0;
         has_frame && depth < FRAME_LIMIT && search.best.rank != NAMED_BY_GLOBAL; depth++) {
        uint64_t pc = state.registers[architecture->pc] - (depth > 0);
        search_at(&search, pc, &state);
        has_frame = unwind_to_caller(space, pc, &state);
    }
    if (site && architecture && search.best.rank != NAMED_BY_GLOBAL)
        search_at(&search, site, NULL);
    return search.best;
}

#include "program/data/stored_pointers.h"

enum {
    LOCK_REACH = 1 << 16, // bytes from the start of a struct to a lock in it
    MISS_LIMIT = 6,       // in a row, after which an instruction is no longer worth the reads
    REMEMBERED_LIMIT = 1 << 14,
};

struct stored_pointers {
    uint64_t age;       // the space's `code_changes`, since types belong to modules
    struct map misses;  // by instruction
    struct map indexes; // by instruction and address, into `found`; they outlast the process
    ARRAY(struct typed_object) found;
};

static void forget(void *contents) {
    struct stored_pointers *stored = contents;
    map_deinit(&stored->misses);
    map_deinit(&stored->indexes);
    ARRAY_FREE(&stored->found);
}

static const struct attachment_kind stored_kind = {sizeof(struct stored_pointers), forget};

struct search {
    const struct data_clues *clues;
    uint64_t address;
    struct typed_object best;
};

static bool offer_held(void *context, const struct holder *pointed) {
    struct search *search = context;
    const struct data_clues *clues = search->clues;
    uint64_t value = pointed->start;
    bool agrees = clues->block ? value - clues->block->start < clues->block->size
                  : clues->is_lock
                      ? search->address - value < LOCK_REACH
                      : clues->has_base && value + clues->displacement == search->address;
    if (agrees && pointed->type)
        offer_pointer(&search->best, clues, search->address, pointed->type, value);
    return !agrees || !search->best.type;
}

void offer_stored_pointers(struct space *space, holder_list *holders,
                           const struct data_clues *clues, uint64_t pc, uint64_t address,
                           struct typed_object *best) {
    if (!space->program->live || !space->program->architecture)
        return;
    struct stored_pointers *stored = attach(&space->attachments, &stored_kind);
    if (stored->age != space->code_changes || stored->found.count > REMEMBERED_LIMIT)
        forget(stored);
    stored->age = space->code_changes;
    const struct map_entry *known = map_find(&stored->indexes, pc, address);
    if (known) {
        *best = stored->found.items[known->number];
        return;
    }
    uint64_t *misses = &map_insert(&stored->misses, pc, 0, NULL)->number;
    if (*misses >= MISS_LIMIT)
        return;
    add_global_holders(space, pc, holders);
    struct search search = {clues, address};
    walk_holders(space, holders, offer_held, &search);
    struct typed_object object = search.best;
    *misses = object.type ? 0 : *misses + 1;
    if (!object.type || (best->type && best->type->size > object.type->size))
        return;
    map_insert(&stored->indexes, pc, address, NULL)->number = stored->found.count;
    ARRAY_PUSH(&stored->found, *best = object);
}

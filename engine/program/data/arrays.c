#include "program/data/arrays.h"

enum {
    ARRAY_LIMIT = 64,
    FREE_SEARCHES = 400,      // after which
    ACCESSES_PER_SEARCH = 64, // there is one for so many
    RECHECK_USES = 128,       // since nothing says when a block is freed
    MISS_LIMIT = 12,          // each doubles the pause
    INSTRUCTION_LIMIT = 1 << 14,
};

struct instruction_notes {
    uint64_t pause, misses;
    struct type *strided;
    uint64_t strided_start;
};

struct arrays {
    uint64_t age; // the space's `code_changes`, since types belong to modules
    struct found_array found[ARRAY_LIMIT];
    size_t added;
    struct map instructions; // by address
};

struct budget {
    uint64_t accesses, searches, serials;
};

static void forget(void *contents) {
    struct arrays *arrays = contents;
    for (size_t i = 0; i < ARRAY_LIMIT; i++)
        free(arrays->found[i].name);
    map_free_pointers(&arrays->instructions);
    *arrays = (struct arrays){0};
}

static struct arrays *arrays_of(struct space *space) {
    static const struct attachment_kind kind = {sizeof(struct arrays), forget};
    struct arrays *arrays = attach(&space->attachments, &kind);
    if (arrays->age != space->code_changes)
        forget(arrays);
    arrays->age = space->code_changes;
    return arrays;
}

static struct budget *budget_of(struct space *space) {
    static const struct attachment_kind kind = {sizeof(struct budget)};
    return attach(&space->program->attachments, &kind);
}

static struct instruction_notes *notes_at(struct space *space, uint64_t pc) {
    struct map *instructions = &arrays_of(space)->instructions;
    if (instructions->count >= INSTRUCTION_LIMIT)
        map_free_pointers(instructions);
    struct map_entry *entry = map_insert(instructions, pc, 0, NULL);
    return entry->pointer = entry->pointer ?: NEW(struct instruction_notes);
}

bool may_search(struct space *space, uint64_t pc) {
    struct instruction_notes *notes = notes_at(space, pc);
    struct budget *budget = budget_of(space);
    budget->accesses++;
    if (notes->pause) {
        notes->pause--;
        return false;
    }
    if (budget->searches >= FREE_SEARCHES + budget->accesses / ACCESSES_PER_SEARCH)
        return false;
    budget->searches++;
    return true;
}

void note_search(struct space *space, uint64_t pc, bool was_useful) {
    struct instruction_notes *notes = notes_at(space, pc);
    notes->misses = was_useful ? 0 : min_u64(notes->misses + 1, MISS_LIMIT);
    notes->pause = (UINT64_C(1) << notes->misses) / 4;
}

static struct found_array *known_at(struct arrays *arrays, uint64_t address) {
    for (struct found_array *array = arrays->found;
         array < arrays->found + min_u64(arrays->added, ARRAY_LIMIT); array++)
        if (address - array->block.start < array->block.size)
            return array;
    return NULL;
}

static bool still_stands(struct space *space, const struct found_array *array) {
    uint64_t least, most;
    return !space_is_running(space) || (ASK_RUNTIMES(space_runtimes(space), measure_block, space,
                                                     array->block.start, &least, &most) &&
                                        least <= array->block.size && array->block.size <= most);
}

// A pointer to a struct's first member, or to a lock with padding, is no array's.
static bool is_array(const struct owner *owner, uint64_t address) {
    const struct type *type = owner->type;
    if (!owner->size || !type)
        return owner->size && owner->rank >= NAMED_BY_LOCAL;
    return owner->size / 2 >= type->size &&
           (address - owner->start >= type->size ||
            (owner->rank >= NAMED_BY_LOCAL && !(type->traits & TYPE_ONE_VALUE)));
}

// Another name of the same rank, or another struct, means that the block was reused.
static bool replaces(const struct owner *owner, const struct found_array *array) {
    if (owner->start != array->block.start)
        return true;
    if (owner->type && owner->type->members.count &&
        (!array->type || !type_contains(array->type, 0, owner->type)))
        return true;
    return owner->rank > array->rank ||
           (owner->rank == array->rank && owner->rank >= NAMED_BY_LOCAL &&
            strcmp(text_string(&owner->name), array->name) != 0);
}

static struct found_array *keep(struct space *space, struct found_array *old, struct owner *owner) {
    struct arrays *arrays = arrays_of(space);
    struct found_array *array = old ?: &arrays->found[arrays->added++ % ARRAY_LIMIT];
    bool is_renamed = old && old->block.start == owner->start && old->block.size == owner->size &&
                      owner->rank > old->rank;
    free(array->name);
    *array = (struct found_array){
        .block = {owner->start, owner->size,
                  is_renamed ? old->block.serial : ++budget_of(space)->serials},
        .type = owner->type,
        .name = owner->rank ? text_take(&owner->name) : NULL,
        .rank = owner->rank};
    return array;
}

const struct found_array *find_array(struct space *space, const struct data_clues *clues,
                                     struct data_access access) {
    struct found_array *array = known_at(arrays_of(space), access.address);
    uint64_t bit = UINT64_C(1) << hash_number(access.pc) % 64;
    if (array && ++array->uses % RECHECK_USES && array->seen_from & bit)
        return array;
    if (array && !still_stands(space, array)) {
        array->block.size = 0;
        array = NULL;
    }
    if (clues->user.known && may_search(space, access.pc)) {
        struct owner owner = find_owner(space, clues, access, 0);
        if (is_array(&owner, access.address) && (!array || replaces(&owner, array)))
            array = keep(space, array, &owner);
        text_deinit(&owner.name);
        note_search(space, access.pc, array);
        if (owner.strided) {
            notes_at(space, access.pc)->strided = owner.strided;
            notes_at(space, access.pc)->strided_start = owner.strided_start;
        }
    }
    if (!array || !array->block.size) // the search may have met new code, and so forgotten all
        return NULL;
    array->seen_from |= bit;
    return array;
}

struct typed_object find_strided_element(struct space *space, struct data_access access) {
    const struct instruction_notes *notes = access.stride ? notes_at(space, access.pc) : NULL;
    if (!notes || !notes->strided || notes->strided->size != access.stride ||
        access.address < notes->strided_start ||
        space_find(space, access.address) != space_find(space, notes->strided_start))
        return (struct typed_object){0};
    return (struct typed_object){
        notes->strided, access.address - (access.address - notes->strided_start) % access.stride};
}

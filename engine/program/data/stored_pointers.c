#include "program/data/stored_pointers.h"

#include "program/code.h"
#include "program/data/variables.h"

enum {
    HOLDER_LIMIT = 24,
    HOLDER_BYTES = 512,   // of each, that are looked at
    VISIT_LIMIT = 512,    // members and elements in each
    CODE_REACH = 1024,    // bytes round the instruction in which globals are sought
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

// A 64-bit mov, lea or add from an address relative to the instruction. A chance match does no
// harm.
static bool mentions_global(const uint8_t *code) {
    return (code[0] & 0xf8) == 0x48 && (code[1] == 0x8b || code[1] == 0x8d || code[1] == 0x03) &&
           (code[2] & 0xc7) == 0x05;
}

static void add_globals(struct space *space, uint64_t pc, holder_list *holders) {
    enum {
        LENGTH = 7
    };
    struct code code;
    if (space->program->architecture->elf_machine != EM_X86_64 || !space_code(space, pc, &code))
        return;
    uint64_t end = min_u64(code.end, pc + CODE_REACH);
    for (uint64_t at = pc - min_u64(pc - code.start, CODE_REACH); at + LENGTH <= end; at++) {
        const uint8_t *bytes = code.bytes + (at - code.start);
        int32_t distance;
        memcpy(&distance, bytes + 3, sizeof distance);
        struct static_place place;
        if (mentions_global(bytes) && find_static(space, NULL, at + LENGTH + distance, &place) &&
            place.variable && place.variable->type)
            ARRAY_PUSH(holders, {place.module, place.variable->type, place.start});
    }
}

struct scan {
    const struct data_clues *clues;
    uint64_t address;
    struct typed_object *best;
    holder_list *holders; // grows by what their pointers lead to
    struct module *module;
    uint8_t bytes[HOLDER_BYTES];
    size_t size, visits;
};

static void offer_word(struct scan *scan, struct type *pointer, uint64_t offset) {
    const struct data_clues *clues = scan->clues;
    uint64_t value;
    memcpy(&value, scan->bytes + offset, sizeof value);
    bool agrees = clues->block ? value - clues->block->start < clues->block->size
                  : clues->is_lock
                      ? scan->address - value < LOCK_REACH
                      : clues->has_base && value + clues->displacement == scan->address;
    bool may_follow = value >= PAGE_BYTES && scan->holders->count < HOLDER_LIMIT;
    struct type *target = agrees || may_follow ? type_target(scan->module, pointer) : NULL;
    if (target && agrees)
        offer_pointer(scan->best, clues, scan->address, target, value);
    if (target && may_follow && target->kind != TYPE_SCALAR && (!agrees || !scan->best->type))
        ARRAY_PUSH(scan->holders, {scan->module, target, value});
}

static void scan_type(struct scan *scan, struct type *type, uint64_t offset) {
    if (offset + sizeof(uint64_t) > scan->size || ++scan->visits > VISIT_LIMIT)
        return;
    if (type->kind == TYPE_POINTER)
        offer_word(scan, type, offset);
    if (type->kind == TYPE_STRUCT)
        ARRAY_EACH(member, &type->members)
            scan_type(scan, member->type, offset + member->bit_offset / 8);
    if (type->element && type->element->kind != TYPE_SCALAR && type->element->size)
        for (uint64_t inside = 0; inside < min_u64(type->size, scan->size);
             inside += type->element->size)
            scan_type(scan, type->element, offset + inside);
}

static struct typed_object scan_holders(struct space *space, holder_list *holders,
                                        const struct data_clues *clues, uint64_t address) {
    struct typed_object best = {0};
    struct scan scan = {.clues = clues, .address = address, .best = &best, .holders = holders};
    for (size_t i = 0; i < min_u64(holders->count, HOLDER_LIMIT); i++) {
        struct holder holder = holders->items[i];
        scan.module = holder.module;
        scan.size = min_u64(holder.type->size, HOLDER_BYTES);
        scan.visits = 0;
        if (holder.type->kind != TYPE_SCALAR && module_seems_intact(holder.module) &&
            space_read(space, holder.start, scan.bytes, scan.size))
            scan_type(&scan, holder.type, 0);
    }
    return best;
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
    add_globals(space, pc, holders);
    struct typed_object object = scan_holders(space, holders, clues, address);
    *misses = object.type ? 0 : *misses + 1;
    if (!object.type || (best->type && best->type->size > object.type->size))
        return;
    map_insert(&stored->indexes, pc, address, NULL)->number = stored->found.count;
    ARRAY_PUSH(&stored->found, *best = object);
}

#include "program/data/heap.h"

#include "base/text.h"
#include "program/data/arrays.h"
#include "program/data/pointers.h"
#include "program/data/sites.h"

enum {
    OWNER_SEARCH_LIMIT = 3, // for one block
    RECENT_OBJECTS = 256,
    REMEMBERED_LIMIT = 1 << 16, // blocks, and sites; then they are worked out afresh
};

struct block {
    uint64_t row;
    struct type *type;
    struct typed_object last; // that a variable pointed to in it
    char *name;
    enum name_rank rank;
    unsigned searches;
};

struct heap_names {
    struct map site_index, block_index; // to a place in the arrays
    uint64_t age;                       // the modules' `closings`, since types belong to modules
    ARRAY(struct site) sites;
    ARRAY(struct block) blocks;
    uint64_t recent_objects[RECENT_OBJECTS]; // their starts, by hash
};

static void forget(void *contents) {
    struct heap_names *names = contents;
    map_deinit(&names->site_index);
    map_deinit(&names->block_index);
    ARRAY_EACH(site, &names->sites)
        free(site->receiver.name);
    ARRAY_EACH(block, &names->blocks)
        free(block->name);
    ARRAY_FREE(&names->sites);
    ARRAY_FREE(&names->blocks);
}

static struct heap_names *names_of(struct space *space) {
    static const struct attachment_kind kind = {sizeof(struct heap_names), forget};
    return attach(&space->program->attachments, &kind);
}

static struct site find_site(struct space *space, const struct heap_block *block) {
    struct heap_names *names = names_of(space);
    if (!block->chain_length)
        return (struct site){0};
    uint64_t chain = hash_bytes(block->chain, block->chain_length * sizeof *block->chain);
    bool added;
    struct map_entry *entry =
        map_insert(&names->site_index, chain + space->code_changes, space->id, &added);
    if (added) {
        entry->number = names->sites.count;
        ARRAY_PUSH(&names->sites, describe_site(space, block));
    }
    return names->sites.items[entry->number];
}

static bool fills(const struct type *type, const struct heap_block *block) {
    return type && block->size >= type->size && block->size % type->size == 0;
}

static struct block *find_block(struct space *space, const struct heap_block *block,
                                const struct site *site) {
    struct heap_names *names = names_of(space);
    uint64_t key = hash_number(hash_number(space->id) + block->serial) + block->size;
    bool added;
    struct map_entry *entry =
        map_insert(&names->block_index, key + site->row, block->start, &added);
    if (added) {
        entry->number = names->blocks.count;
        ARRAY_PUSH(&names->blocks, {.type = fills(site->element, block) ? site->element : NULL});
    }
    return &names->blocks.items[entry->number];
}

// A parameter's name says more than a scalar type, but less than a struct's.
static bool is_named(const struct block *known, const struct type *type) {
    return known->rank >= NAMED_BY_LOCAL || (known->rank && type && !type_has_fields(type));
}

// A block's row is changed in place as its type is learned, so that it stays one block.
static void store_block(struct space *space, const struct heap_block *block,
                        const struct site *site, struct block *known) {
    struct type *type = known->type;
    if (!type && site->receiver.type && site->receiver.type->members.count &&
        block->size % site->receiver.type->size)
        type = site->receiver.type; // which only starts the block
    bool is_one_struct =
        type && type->members.count && (!known->type || block->size / 2 < type->size);
    struct catalog *catalog = space->program->catalog;
    struct block_row row = {.space = space->id,
                            .start = block->start,
                            .size = block->size,
                            .site = site->row,
                            .type = type_row(catalog, type),
                            .serial = block->serial,
                            .name = is_one_struct || !is_named(known, type) ? "" : known->name};
    if (!known->row)
        known->row = catalog_add_block(catalog, &row);
    else if (catalog_block(catalog, known->row)->type != row.type ||
             strcmp(catalog_block(catalog, known->row)->name, row.name) != 0)
        catalog_replace(catalog, TABLE_BLOCKS, known->row, &row);
}

// `array` names the array of which it is an element, or is NULL.
static void name_object(struct catalog *catalog, struct typed_object object, const char *array,
                        struct data_access access, struct datum_row *datum) {
    uint64_t offset = access.address - object.start;
    struct type *type = type_payload(object.type, &offset);
    AUTO_FREE char *elements =
        array && !type_has_fields(type) ? format_string("%s[]", array) : NULL;
    name_field(catalog, type, elements ?: type->name, offset, access.size, datum);
}

// A chunk of a pool starts with a link to the next, or ends in an array declared with one element.
static bool looks_like_header(const struct type *type) {
    AUTO_FREE char *link = format_string("%s *", type->name);
    ARRAY_EACH(member, &type->members)
        if (!strcmp(member->type->name, link))
            return true;
    const struct type *last =
        type->members.count ? type->members.items[type->members.count - 1].type : NULL;
    return last && last->element && last->size <= last->element->size;
}

// Takes `type` as the block's when it says more than what is known.
static void offer_type(struct block *known, struct type *type, const struct heap_block *block) {
    if (!type || (known->type && type->size <= known->type->size) || !fills(type, block))
        return;
    if (type->size == block->size || !looks_like_header(type))
        known->type = type;
}

// One object in a larger block may be a header or a member, but two of one struct make an array.
static void learn_from(struct block *known, struct typed_object object,
                       const struct heap_block *block) {
    if (!object.type || (object.start - block->start) % object.type->size)
        return;
    bool is_second = object.type == known->last.type && object.start != known->last.start;
    if (object.fills_block || object.type->size == block->size ||
        (is_second && object.type->members.count))
        offer_type(known, object.type, block);
    known->last = object;
}

// The block's type gives way to a struct that the code sees there and that is no part of it.
static struct typed_object settle(struct type *whole, struct typed_object object,
                                  const struct heap_block *block, uint64_t address) {
    if (!whole)
        return object;
    struct typed_object element = {whole, address - (address - block->start) % whole->size};
    bool disagrees = object.type && object.type->members.count &&
                     (object.start < element.start ||
                      !type_contains(whole, object.start - element.start, object.type));
    return disagrees ? object : element;
}

static void offer_name(struct block *known, const char *name, enum name_rank rank) {
    if (rank <= known->rank)
        return;
    free(known->name);
    known->name = copy_string(name);
    known->rank = rank;
}

static void search_for_owner(struct space *space, const struct data_clues *clues,
                             struct data_access access, const struct site *site,
                             struct block *known) {
    bool is_one_struct =
        known->type && known->type->members.count && known->type->size == clues->block->size;
    if (is_one_struct || (known->rank >= NAMED_BY_LOCAL && known->type) ||
        known->searches == OWNER_SEARCH_LIMIT || !may_search(space, access.pc))
        return;
    known->searches++;
    struct owner owner = find_owner(space, clues, access, site->return_address);
    note_search(space, access.pc, owner.rank >= NAMED_BY_LOCAL);
    offer_name(known, text_string(&owner.name), owner.rank);
    if (!site->element)
        offer_type(known, owner.type, clues->block);
    text_deinit(&owner.name);
}

// `array` is what the block was found as, or NULL for a block that the source reports.
static uint64_t name_block(struct space *space, const struct data_clues *clues,
                           const struct found_array *array, struct typed_object object,
                           struct data_access access, struct datum_row *datum) {
    const struct heap_block *block = clues->block;
    struct heap_names *names = names_of(space);
    if (names->blocks.count + names->sites.count > REMEMBERED_LIMIT ||
        names->age != space->program->modules.closings)
        forget(names);
    names->age = space->program->modules.closings;
    struct site site = find_site(space, block);
    if (array)
        site.receiver = (struct receiver){array->type, array->name, array->rank};
    struct block *known = find_block(space, block, &site);
    struct type *result = site.receiver.type;
    offer_name(known, site.receiver.name, site.receiver.rank);
    if (!site.element) {
        offer_type(known, result, block);
        learn_from(known, object, block);
    }
    if (!array)
        search_for_owner(space, clues, access, &site, known);
    object = settle(known->type, object, block, access.address);
    if (!known->type && result && (!object.type || !object.type->members.count) &&
        (access.address - block->start < result->size || type_is_open_ended(result)))
        object = (struct typed_object){result, block->start};
    if (object.type) {
        const char *name = object.type == known->type && is_named(known, object.type)
                               ? known->name
                               : object.type->name;
        name_object(space->program->catalog, object, block->size > object.type->size ? name : NULL,
                    access, datum);
    }
    datum->site = site.row;
    store_block(space, block, &site, known);
    return known->row;
}

// Findings and locks are known by their addresses, which only a block can give a name. Of the many
// objects that a program passes through once, none needs one.
static uint64_t block_of_object(struct space *space, struct typed_object object, bool is_lock) {
    uint64_t *recent = &names_of(space)->recent_objects[hash_number(object.start) % RECENT_OBJECTS];
    bool is_new = *recent != object.start;
    *recent = object.start;
    bool is_inside_lock =
        object.type->traits & TYPE_INTERNAL && object.type->traits & TYPE_ONE_VALUE;
    if ((is_new && !is_lock) || is_inside_lock)
        return 0;
    struct catalog *catalog = space->program->catalog;
    struct block_row row = {.space = space->id,
                            .start = object.start,
                            .size = object.type->size,
                            .type = type_row(catalog, object.type)};
    return catalog_intern_block(catalog, &row);
}

uint64_t name_dynamic_data(struct space *space, const struct data_clues *given,
                           struct data_access access, struct datum_row *datum) {
    struct data_clues clues = *given;
    bool is_on_stack = catalog_region(space->program->catalog, datum->region)->kind == REGION_STACK;
    const struct found_array *array =
        clues.block || is_on_stack ? NULL : find_array(space, &clues, access);
    if (array)
        clues.block = &array->block;
    struct typed_object object =
        clues.is_lock ? find_object_with_lock(space, &clues, access.address)
                      : find_pointed_object(space, &clues, access.pc, access.address);
    if (clues.block)
        return name_block(space, &clues, array, object, access, datum);
    if (!object.type || !object.type->members.count)
        object = find_strided_element(space, access);
    if (!object.type)
        return 0;
    name_object(space->program->catalog, object, NULL, access, datum);
    return is_on_stack && !clues.is_lock ? 0 : block_of_object(space, object, clues.is_lock);
}

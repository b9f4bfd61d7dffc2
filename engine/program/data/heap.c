#include "program/data/heap.h"

#include "base/text.h"
#include "program/data/pointers.h"
#include "program/data/sites.h"

enum {
    REMEMBERED_LIMIT = 1 << 16, // blocks, and sites; then they are worked out afresh
};

struct block {
    uint64_t row;
    struct type *type;
    struct typed_object last; // that a variable pointed to in it
};

struct heap_names {
    struct map site_index, block_index; // to a place in the arrays
    uint64_t age;                       // the modules' `closings`, since types belong to modules
    ARRAY(struct site) sites;
    ARRAY(struct block) blocks;
};

static void forget(void *contents) {
    struct heap_names *names = contents;
    map_deinit(&names->site_index);
    map_deinit(&names->block_index);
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

// A block's row is changed in place as its type is learned, so that it stays one block.
static void store_block(struct space *space, const struct heap_block *block, uint64_t site,
                        struct block *known) {
    struct catalog *catalog = space->program->catalog;
    struct block_row row = {.space = space->id,
                            .start = block->start,
                            .size = block->size,
                            .site = site,
                            .type = type_row(catalog, known->type),
                            .serial = block->serial};
    if (!known->row)
        known->row = catalog_add_block(catalog, &row);
    else if (catalog_block(catalog, known->row)->type != row.type)
        catalog_replace(catalog, TABLE_BLOCKS, known->row, &row);
}

static void name_object(struct catalog *catalog, struct typed_object object, bool is_element,
                        struct data_access access, struct datum_row *datum) {
    uint64_t offset = access.address - object.start;
    struct type *type = type_payload(object.type, &offset);
    AUTO_FREE char *elements =
        is_element && !type->members.count ? format_string("%s[]", type->name) : NULL;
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

static uint64_t name_block(struct space *space, const struct heap_block *block,
                           struct typed_object object, struct data_access access,
                           struct datum_row *datum) {
    struct heap_names *names = names_of(space);
    if (names->blocks.count + names->sites.count > REMEMBERED_LIMIT ||
        names->age != space->program->modules.closings)
        forget(names);
    names->age = space->program->modules.closings;
    struct site site = find_site(space, block);
    struct block *known = find_block(space, block, &site);
    if (!site.element) {
        offer_type(known, site.result, block);
        learn_from(known, object, block);
    }
    object = settle(known->type, object, block, access.address);
    if (!object.type && site.result &&
        (access.address - block->start < site.result->size || type_is_open_ended(site.result)))
        object = (struct typed_object){site.result, block->start};
    if (object.type)
        name_object(space->program->catalog, object, block->size > object.type->size, access,
                    datum);
    datum->site = site.row;
    store_block(space, block, site.row, known);
    return known->row;
}

// A lock is known by its address, which only a block can give a name.
static uint64_t holder_of_lock(struct space *space, struct typed_object object) {
    struct catalog *catalog = space->program->catalog;
    struct block_row row = {.space = space->id,
                            .start = object.start,
                            .size = object.type->size,
                            .type = type_row(catalog, object.type)};
    return catalog_intern_block(catalog, &row);
}

uint64_t name_dynamic_data(struct space *space, const struct data_clues *clues,
                           struct data_access access, struct datum_row *datum) {
    struct typed_object object = clues->is_lock
                                     ? find_object_with_lock(space, clues, access.address)
                                     : find_pointed_object(space, clues, access.pc, access.address);
    if (clues->block)
        return name_block(space, clues->block, object, access, datum);
    if (!object.type || !object.type->members.count)
        return 0;
    name_object(space->program->catalog, object, false, access, datum);
    return clues->is_lock ? holder_of_lock(space, object) : 0;
}

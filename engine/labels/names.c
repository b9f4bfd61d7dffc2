#include "labels/names.h"

#include "base/map.h"
#include "labels/extents.h"
#include "labels/field_path.h"

#include <inttypes.h>
#include <string.h>

enum {
    SHOWN_OWNERS = 3,
    LONG_LABEL = 60, // past this, further owners are only hinted at
};

#define SITE_OPENING " (from "
#define NAMELESS_BLOCK "heap block"
#define KERNEL_START UINT64_C(0xffff000000000000)

struct names {
    const struct catalog *catalog;
    bool is_indexed;
    extent_list blocks, mappings;
    struct member_index members;
};

struct owner {
    char *name;
    uint64_t space, first, last;
};

struct lookup {
    struct names *names;
    struct space_range spaces;
    uint64_t first, last;
    bool is_lock;
    struct owner owners[SHOWN_OWNERS + 1]; // one more, to know that there are more
    size_t owner_count;
    struct map named_spaces;  // those in which a block holds some of the range
    struct map named_layouts; // their mappings there, by start and path
};

struct names *names_create(const struct catalog *catalog) {
    struct names *names = NEW(struct names);
    names->catalog = catalog;
    return names;
}

void names_destroy(struct names *names) {
    ARRAY_FREE(&names->blocks);
    ARRAY_FREE(&names->mappings);
    member_index_deinit(&names->members);
    free(names);
}

static void build_index(struct names *names) {
    if (names->is_indexed)
        return;
    // A heap address that is reused for the same purpose has many blocks, but one name.
    CLEANUP(map_deinit) struct map seen = {0};
    for (uint64_t id = 1; id <= catalog_last_id(names->catalog, TABLE_BLOCKS); id++) {
        struct block_row block = *catalog_block(names->catalog, id);
        block.serial = 0;
        bool is_new;
        map_insert(&seen, block.start, hash_bytes(&block, sizeof block), &is_new);
        if (is_new)
            extents_add(&names->blocks, block.start, block.size, id);
    }
    for (uint64_t id = 1; id <= catalog_last_id(names->catalog, TABLE_MAPPINGS); id++) {
        const struct mapping_row *mapping = catalog_mapping(names->catalog, id);
        if (mapping->start < mapping->end)
            extents_add(&names->mappings, mapping->start, mapping->end - mapping->start, id);
    }
    extents_index(&names->blocks);
    extents_index(&names->mappings);
    member_index_init(&names->members, names->catalog);
    names->is_indexed = true;
}

// The space 0 is every space: the kernel's variables have it.
static bool is_within(struct space_range spaces, uint64_t space) {
    return !space || (spaces.first <= space && space <= spaces.last);
}

// Takes the name. Returns whether there is room for more owners.
static bool add_owner(struct lookup *lookup, struct text *name, uint64_t space,
                      const struct extent *extent) {
    for (size_t i = 0; i < lookup->owner_count; i++) {
        struct owner *owner = &lookup->owners[i];
        if (!strcmp(owner->name, text_string(name))) {
            owner->last = max_u64(owner->last, extent->last);
            return true;
        }
    }
    lookup->owners[lookup->owner_count++] =
        (struct owner){text_take(name), space, extent->first, extent->last};
    return lookup->owner_count <= SHOWN_OWNERS;
}

static const char *name_of_block(const struct catalog *catalog, const struct block_row *block) {
    const char *type = without_keyword(catalog_type(catalog, block->type)->name);
    return block->variable ? catalog_variable(catalog, block->variable)->name
           : *block->name  ? block->name
           : *type         ? type
                           : NAMELESS_BLOCK;
}

// An object that a pointer was seen to lead to, as against a whole variable or allocation.
static bool is_only_pointed_to(const struct block_row *block) {
    return !block->variable && !block->site && !block->serial && !*block->name;
}

struct enclosure {
    const struct catalog *catalog;
    const struct block_row *inner;
    const struct member_index *members;
    bool is_found;
};

// The type of the element or member at an offset, which becomes the offset in that; or 0.
static uint64_t type_inside(const struct member_index *index, uint64_t outer, uint64_t *offset) {
    const struct type_row *type = catalog_type(index->catalog, outer);
    const struct member_row *member;
    for (size_t place = first_member(index, outer); (member = member_at(index, outer, place));
         place++) {
        uint64_t size = catalog_type(index->catalog, member->type)->size;
        if (size > 1 && *offset - member->bit_offset / 8 < size) {
            *offset -= member->bit_offset / 8;
            return member->type;
        }
    }
    return type->element;
}

static bool holds_type(const struct member_index *index, uint64_t outer, uint64_t offset,
                       uint64_t inner) {
    for (; outer; outer = type_inside(index, outer, &offset)) {
        offset %= catalog_type(index->catalog, outer)->size ?: UINT64_MAX;
        if (outer == inner)
            return !offset;
    }
    return false;
}

// Anything else there is another use of the address.
static bool find_enclosing(void *context, const struct extent *extent) {
    struct enclosure *enclosure = context;
    const struct block_row *outer = catalog_block(enclosure->catalog, extent->id),
                           *inner = enclosure->inner;
    enclosure->is_found =
        outer != inner && outer->space == inner->space && outer->type &&
        (outer->size > inner->size || !is_only_pointed_to(outer)) &&
        extent->last >= inner->start + inner->size - 1 &&
        holds_type(enclosure->members, outer->type, inner->start - outer->start, inner->type);
    return !enclosure->is_found;
}

static bool is_part_of_another(const struct names *names, const struct block_row *block) {
    struct enclosure enclosure = {names->catalog, block, &names->members};
    if (is_only_pointed_to(block))
        extents_visit(&names->blocks, block->start, block->start, find_enclosing, &enclosure);
    return enclosure.is_found;
}

static bool is_one_byte_variable(void *context, const struct extent *extent) {
    struct enclosure *enclosure = context;
    const struct block_row *other = catalog_block(enclosure->catalog, extent->id);
    enclosure->is_found =
        other->variable && other->size == 1 && other->space == enclosure->inner->space;
    return !enclosure->is_found;
}

// A runtime's known lock is a byte at the start of the variable that holds it.
static bool hides_known_lock(const struct lookup *lookup, const struct block_row *block) {
    struct enclosure enclosure = {lookup->names->catalog, block};
    if (block->size > 1 && lookup->last == block->start)
        extents_visit(&lookup->names->blocks, block->start, block->start, is_one_byte_variable,
                      &enclosure);
    return enclosure.is_found;
}

static bool visit_block(void *context, const struct extent *extent) {
    struct lookup *lookup = context;
    const struct catalog *catalog = lookup->names->catalog;
    const struct block_row *block = catalog_block(catalog, extent->id);
    if (!is_within(lookup->spaces, block->space) || is_part_of_another(lookup->names, block) ||
        hides_known_lock(lookup, block))
        return true;
    map_insert(&lookup->named_spaces, block->space, 0, NULL);
    AUTO_TEXT struct text name = {0};
    text_add(&name, name_of_block(catalog, block));
    bool is_page = lookup->last - lookup->first >= LARGEST_LINE;
    if (block->variable || !is_page)
        add_field_path(&name, &lookup->names->members,
                       (struct block_part){
                           .type = block->type,
                           .size = extent->last - extent->first + 1,
                           .first = max_u64(lookup->first, extent->first) - extent->first,
                           .last = min_u64(lookup->last, extent->last) - extent->first,
                           .is_variable = block->variable,
                           .is_lock = lookup->is_lock,
                       });
    if (!block->variable && !*block->name && block->site)
        text_format(&name, SITE_OPENING "%s)", catalog_site(catalog, block->site)->name);
    const char *module = file_name_of(
        catalog_module(catalog, catalog_variable(catalog, block->variable)->module)->path);
    if (lookup->is_lock && strstr(module, ".so")) // where many a lock is called just `lock`
        text_format(&name, " (in %s)", module);
    return add_owner(lookup, &name, block->space, extent);
}

static uint64_t hash_of_path(const struct mapping_row *mapping) {
    return hash_bytes(mapping->path, strlen(mapping->path));
}

static bool note_named_layout(void *context, const struct extent *extent) {
    struct lookup *lookup = context;
    const struct mapping_row *mapping = catalog_mapping(lookup->names->catalog, extent->id);
    if (map_find(&lookup->named_spaces, mapping->space, 0))
        map_insert(&lookup->named_layouts, mapping->start, hash_of_path(mapping), NULL);
    return true;
}

// A mapping stands for the owner in a space with no block there. A fork's copy of a mapping whose
// blocks are named is no other owner.
static bool visit_mapping(void *context, const struct extent *extent) {
    struct lookup *lookup = context;
    const struct mapping_row *mapping = catalog_mapping(lookup->names->catalog, extent->id);
    if (!is_within(lookup->spaces, mapping->space) ||
        map_find(&lookup->named_layouts, mapping->start, hash_of_path(mapping)))
        return true;
    AUTO_TEXT struct text name = {0};
    // The kernel calls shared anonymous memory "/dev/zero (deleted)".
    bool is_anonymous = !*mapping->path || !strcmp(mapping->path, "//anon") ||
                        starts_with(mapping->path, "/dev/zero");
    text_add(&name, !is_anonymous     ? file_name_of(mapping->path)
                    : mapping->shared ? "[shared anonymous]"
                                      : "[anonymous]");
    if (!is_anonymous && *mapping->path == '/' && lookup->first == lookup->last)
        text_format(&name, "+0x%" PRIx64, mapping->offset + (lookup->first - mapping->start));
    return add_owner(lookup, &name, mapping->space, extent);
}

static int compare_owners(const void *left_item, const void *right_item) {
    const struct owner *left = left_item, *right = right_item;
    if (left->space != right->space)
        return THREE_WAY(left->space, right->space);
    return left->first != right->first ? THREE_WAY(left->first, right->first)
                                       : strcmp(left->name, right->name);
}

static char *join_owners(struct lookup *lookup) {
    qsort(lookup->owners, lookup->owner_count, sizeof *lookup->owners, compare_owners);
    AUTO_TEXT struct text joined = {0};
    uint64_t reach = 0;
    for (size_t i = 0; i < lookup->owner_count; i++) {
        const struct owner *owner = &lookup->owners[i];
        if (i)
            text_add(&joined,
                     owner->space == owner[-1].space && owner->first > reach ? ", " : " or ");
        bool is_cut = i == SHOWN_OWNERS || joined.length > LONG_LABEL;
        text_add(&joined, is_cut ? "..." : owner->name);
        if (is_cut)
            break;
        reach = i && owner->space == owner[-1].space ? max_u64(reach, owner->last) : owner->last;
    }
    if (!joined.length && lookup->first >= KERNEL_START)
        text_add(&joined, "[kernel]");
    return joined.length ? printable_copy(text_string(&joined)) : NULL;
}

static char *look_up(struct lookup *lookup) {
    struct names *names = lookup->names;
    build_index(names);
    extents_visit(&names->blocks, lookup->first, lookup->last, visit_block, lookup);
    if (lookup->owner_count <= SHOWN_OWNERS) {
        extents_visit(&names->mappings, lookup->first, lookup->last, note_named_layout, lookup);
        extents_visit(&names->mappings, lookup->first, lookup->last, visit_mapping, lookup);
    }
    char *name = join_owners(lookup);
    for (size_t i = 0; i < lookup->owner_count; i++)
        free(lookup->owners[i].name);
    map_deinit(&lookup->named_spaces);
    map_deinit(&lookup->named_layouts);
    return name;
}

char *name_of_address(struct names *names, struct space_range spaces, uint64_t address) {
    return look_up(&(struct lookup){names, spaces, address, address});
}

char *name_of_lock(struct names *names, struct space_range spaces, uint64_t address) {
    return look_up(&(struct lookup){names, spaces, address, address, .is_lock = true});
}

char *name_of_range(struct names *names, struct space_range spaces, uint64_t start, uint64_t size) {
    return look_up(&(struct lookup){names, spaces, start, last_byte_of(start, size)});
}

char *name_without_sites(const char *name) {
    struct text plain = {0};
    for (const char *site; (site = strstr(name, SITE_OPENING));) {
        text_append(&plain, name, (size_t)(site - name));
        name = site + strlen(SITE_OPENING);
        for (size_t depth = 1; *name && depth; name++)
            depth += (size_t)((*name == '(') - (*name == ')'));
    }
    text_add(&plain, name);
    return text_take(&plain);
}

bool name_is_nameless(const char *name) {
    return name[0] == '[' || starts_with(name, NAMELESS_BLOCK);
}

struct origin_search {
    const struct catalog *catalog;
    const char *name;
    struct heap_origin origin;
};

static bool note_block_origin(void *context, const struct extent *extent) {
    struct origin_search *search = context;
    struct heap_origin *origin = &search->origin;
    const struct block_row *block = catalog_block(search->catalog, extent->id);
    AUTO_FREE char *own = printable_copy(name_of_block(search->catalog, block));
    AUTO_FREE char *site = printable_copy(catalog_site(search->catalog, block->site)->name);
    if (block->variable || !(strstr(search->name, own) || (*site && strstr(search->name, site))))
        return true;
    origin->is_on_heap |= *block->name || block->site;
    if (block->site && (!origin->count || origin->blocks[0]->site != block->site))
        origin->blocks[origin->count++] = block;
    return origin->count < COUNT_OF(origin->blocks);
}

static bool note_heap_mapping(void *context, const struct extent *extent) {
    struct origin_search *search = context;
    search->origin.is_on_heap |=
        !strcmp(catalog_mapping(search->catalog, extent->id)->path, "[heap]");
    return !search->origin.is_on_heap;
}

struct heap_origin heap_origin_of(struct names *names, const char *name, uint64_t start,
                                  uint64_t size) {
    build_index(names);
    struct origin_search search = {names->catalog, name};
    extents_visit(&names->blocks, start, last_byte_of(start, size), note_block_origin, &search);
    extents_visit(&names->mappings, start, start, note_heap_mapping, &search);
    return search.origin;
}

struct sharing {
    const struct catalog *catalog;
    struct space_range spaces;
    const struct mapping_row *first;
    bool differs;
};

static bool compare_backing(void *context, const struct extent *extent) {
    struct sharing *sharing = context;
    const struct mapping_row *mapping = catalog_mapping(sharing->catalog, extent->id);
    if (!is_within(sharing->spaces, mapping->space))
        return true;
    const struct mapping_row *first = sharing->first = sharing->first ? sharing->first : mapping;
    sharing->differs = !mapping->shared || mapping->device != first->device ||
                       mapping->inode != first->inode ||
                       mapping->offset - mapping->start != first->offset - first->start ||
                       catalog_space(sharing->catalog, mapping->space)->experiment !=
                           catalog_space(sharing->catalog, first->space)->experiment;
    return !sharing->differs;
}

bool address_is_shared(struct names *names, struct space_range spaces, uint64_t address) {
    if (address >= KERNEL_START)
        return catalog_space(names->catalog, spaces.first)->experiment ==
               catalog_space(names->catalog, spaces.last)->experiment;
    build_index(names);
    struct sharing sharing = {names->catalog, spaces};
    extents_visit(&names->mappings, address, address, compare_backing, &sharing);
    return sharing.first && !sharing.differs;
}

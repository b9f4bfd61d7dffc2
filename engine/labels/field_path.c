#include "labels/field_path.h"

#include "runtimes/runtimes.h"

#include <inttypes.h>

enum {
    CONTROL_BYTES = 16 // with which a smart pointer's block starts: its counts
};

// A flexible array runs to the end of the block.
static uint64_t member_size(const struct catalog *catalog, const struct member_row *member,
                            const struct block_part *part) {
    const struct type_row *type = catalog_type(catalog, member->type);
    if (member->bit_size)
        return (member->bit_offset % 8 + member->bit_size + 7) / 8;
    if (!type->size && type->kind == TYPE_ARRAY)
        return part->size - min_u64(part->size, member->bit_offset / 8);
    return type->size;
}

static void enter(struct block_part *part, uint64_t type, uint64_t offset, uint64_t size) {
    part->type = type;
    part->size = size;
    part->first -= min_u64(part->first, offset);
    part->last = min_u64(part->last - offset, size - 1);
}

// Each step returns whether the path goes on; if not, it has ended the path.

static bool end_with_offset(struct text *path, const struct block_part *part) {
    if (part->first)
        text_format(path, "+0x%" PRIx64, part->first);
    return false;
}

static bool step_into_array(struct text *path, const struct catalog *catalog,
                            struct block_part *part, uint64_t element) {
    uint64_t size = catalog_type(catalog, element)->size;
    if (!size)
        return end_with_offset(path, part);
    uint64_t first = part->first / size, last = part->last / size;
    if (first != last) {
        text_format(path, "[%" PRIu64 "..%" PRIu64 "]", first, last);
        return false;
    }
    text_format(path, "[%" PRIu64 "]", first);
    enter(part, element, first * size, size);
    return true;
}

static bool is_named(const struct member_row *member) {
    return *member->name && !member->is_base;
}

static bool step_into_struct(struct text *path, const struct member_index *index,
                             struct block_part *part) {
    const struct member_row *first = NULL, *last = NULL, *member;
    for (size_t place = first_member(index, part->type);
         (member = member_at(index, part->type, place)); place++) {
        uint64_t offset = member->bit_offset / 8, size = member_size(index->catalog, member, part);
        bool is_empty_base = member->is_base && size <= 1;
        if (size && !is_empty_base && offset <= part->last && offset + size > part->first) {
            first = first ? first : member;
            last = member;
        }
    }
    bool is_union = catalog_type(index->catalog, part->type)->kind == TYPE_UNION;
    if (!first || (part->is_lock && *first->name == '_' && !part->first) ||
        (first != last && (is_union || !is_named(first) || !is_named(last))))
        return end_with_offset(path, part);
    if (first != last) {
        text_format(path, ".%s..%s", first->name, last->name);
        return false;
    }
    if (is_named(first) &&
        !type_is(catalog_type(index->catalog, part->type)->name, TYPE_TRANSPARENT))
        text_format(path, ".%s", first->name);
    enter(part, first->type, first->bit_offset / 8, member_size(index->catalog, first, part));
    return !first->bit_size || !catalog_type(index->catalog, first->type)->size ||
           first->bit_size == 8 * catalog_type(index->catalog, first->type)->size;
}

static bool has_flexible_end(const struct member_index *index, uint64_t type) {
    const struct member_row *last = member_at(index, type, first_member(index, type + 1) - 1);
    const struct type_row *last_type = catalog_type(index->catalog, last ? last->type : 0);
    return last_type->kind == TYPE_ARRAY && !last_type->size;
}

static bool step(struct text *path, const struct member_index *index, struct block_part *part) {
    const struct type_row *type = catalog_type(index->catalog, part->type);
    if (!part->first && part->last && part->last + 1 >= part->size)
        return false; // all of it
    if (type->kind == TYPE_ARRAY)
        return step_into_array(path, index->catalog, part, type->element);
    if (type->size && part->size / 2 >= type->size && part->size % type->size == 0 &&
        !has_flexible_end(index, part->type))
        return step_into_array(path, index->catalog, part, part->type);
    if (type_is(type->name, TYPE_ONE_VALUE))
        return !part->is_lock && end_with_offset(path, part);
    if (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION)
        return step_into_struct(path, index, part);
    return end_with_offset(path, part);
}

void add_field_path(struct text *path, const struct member_index *index, struct block_part part) {
    AUTO_FREE char *pointer =
        part.is_variable || part.last >= CONTROL_BYTES
            ? NULL
            : pointer_of_control_block(catalog_type(index->catalog, part.type)->name);
    if (pointer) {
        text_deinit(path);
        text_format(path, "control block of %s", pointer);
        return;
    }
    bool is_wrapped =
        !part.is_variable && type_is(catalog_type(index->catalog, part.type)->name, TYPE_WRAPPING);
    while (step(path, index, &part)) {
        const struct type_row *type = catalog_type(index->catalog, part.type);
        if (!is_wrapped || type_is(type->name, TYPE_WRAPPING))
            continue;
        is_wrapped = false;
        if (type->kind == TYPE_STRUCT && !type_is(type->name, TYPE_ONE_VALUE)) {
            text_deinit(path);
            text_add(path, type->name);
        }
    }
}

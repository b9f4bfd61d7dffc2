#include "views/layout_rows.h"

static void add_hole(layout_rows *rows, size_t parent, uint64_t from, uint64_t to) {
    if (from < to)
        ARRAY_PUSH(rows, (struct layout_row){.depth = rows->items[parent].depth + 1,
                                             .parent = parent,
                                             .bit_offset = from,
                                             .bit_size = to - from});
}

static void add_members(layout_rows *rows, const struct member_index *index, size_t parent) {
    const struct layout_row whole = rows->items[parent];
    uint64_t owner = whole.type;
    while (catalog_type(index->catalog, owner)->element)
        owner = catalog_type(index->catalog, owner)->element;
    const struct type_row *type = catalog_type(index->catalog, owner);
    // What a library keeps inside a lock is of no use to whoever lays out the struct around it.
    bool is_opaque =
        parent && (starts_with(type->name, "pthread_") || starts_with(type->name, "std::atomic") ||
                   starts_with(type->name, "std::mutex") || starts_with(type->name, "sem_t"));
    if (is_opaque || whole.depth == LAYOUT_DEPTH_LIMIT)
        return;
    uint64_t end = whole.bit_offset;
    size_t previous = 0;
    const struct member_row *member;
    for (size_t at = first_member(index, owner); (member = member_at(index, owner, at)); at++) {
        if (rows->count >= LAYOUT_ROWS_LIMIT)
            return;
        uint64_t start = whole.bit_offset + member->bit_offset;
        add_hole(rows, parent, end, start);
        bool overlaps = previous && start / 8 < (end + 7) / 8;
        rows->items[previous].overlaps |= overlaps;
        previous = rows->count;
        ARRAY_PUSH(rows, (struct layout_row){member->name, member->type, whole.depth + 1, parent,
                                             start, member->bit_size, overlaps});
        add_members(rows, index, previous);
        end = max_u64(end, start + member->bit_size);
    }
    if (previous)
        add_hole(rows, parent, end, whole.bit_offset + 8 * type->size);
}

void layout_add_rows(layout_rows *rows, const struct member_index *index, const char *name,
                     uint64_t type) {
    ARRAY_PUSH(rows, (struct layout_row){name, type,
                                         .bit_size = 8 * catalog_type(index->catalog, type)->size});
    add_members(rows, index, 0);
}

bool find_instance(const struct member_index *index, uint64_t outer, uint64_t wanted,
                   uint64_t *offset) {
    while (outer > wanted) { // a part always has a smaller id than its whole
        const struct type_row *type = catalog_type(index->catalog, outer);
        if (type->element) {
            outer = type->element;
            continue;
        }
        const struct member_row *member, *found = NULL;
        for (size_t at = first_member(index, outer); (member = member_at(index, outer, at)); at++) {
            if (*offset < member->bit_offset / 8 ||
                *offset - member->bit_offset / 8 >= (member->bit_size + 7) / 8)
                continue;
            if (found && type->kind == TYPE_UNION)
                return false;
            found =
                found && found->bit_size > member->bit_size ? found : member; // not an empty base
        }
        if (!found)
            return false;
        *offset -= found->bit_offset / 8;
        outer = found->type;
    }
    return outer == wanted;
}

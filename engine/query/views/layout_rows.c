#include "query/views/layout_rows.h"

static int compare_members(const void *left, const void *right, void *catalog) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    const struct member_row *first = catalog_member(catalog, a),
                            *second = catalog_member(catalog, b);
    return THREE_WAY(first->owner, second->owner) ?: THREE_WAY(first->bit_offset, second->bit_offset) ?: THREE_WAY(a, b);
}

void member_index_init(struct member_index *index, const struct catalog *catalog) {
    *index = (struct member_index){.catalog = catalog};
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_MEMBERS); id++)
        ARRAY_PUSH(&index->ids, id);
    if (index->ids.count)
        qsort_r(index->ids.items, index->ids.count, sizeof *index->ids.items, compare_members,
                (void *)catalog);
}

void member_index_deinit(struct member_index *index) {
    ARRAY_FREE(&index->ids);
}

static size_t first_member(const struct member_index *index, uint64_t owner) {
    size_t low = 0;
    for (size_t high = index->ids.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (catalog_member(index->catalog, index->ids.items[middle])->owner < owner)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// NULL past the owner's last member.
static const struct member_row *member_at(const struct member_index *index, uint64_t owner,
                                          size_t position) {
    const struct member_row *member =
        position < index->ids.count ? catalog_member(index->catalog, index->ids.items[position])
                                    : NULL;
    return member && member->owner == owner ? member : NULL;
}

static void add_hole(struct layout *view, size_t parent, uint64_t from, uint64_t to) {
    if (from < to)
        ARRAY_PUSH(&view->rows, (struct layout_row){.depth = view->rows.items[parent].depth + 1,
                                                    .parent = parent,
                                                    .bit_offset = from,
                                                    .bit_size = to - from});
}

static void add_members(struct layout *view, const struct member_index *index, size_t parent) {
    const struct layout_row whole = view->rows.items[parent];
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
        if (view->rows.count >= LAYOUT_ROWS_LIMIT)
            return;
        uint64_t start = whole.bit_offset + member->bit_offset;
        add_hole(view, parent, end, start);
        bool overlaps = previous && start / 8 < (end + 7) / 8;
        view->rows.items[previous].overlaps |= overlaps;
        previous = view->rows.count;
        ARRAY_PUSH(&view->rows, (struct layout_row){member->name, member->type, whole.depth + 1,
                                                    parent, start, member->bit_size, overlaps});
        add_members(view, index, previous);
        end = max_u64(end, start + member->bit_size);
    }
    if (previous)
        add_hole(view, parent, end, whole.bit_offset + 8 * type->size);
}

void layout_add_rows(struct layout *view, const struct member_index *index, const char *name,
                     uint64_t type) {
    ARRAY_PUSH(
        &view->rows,
        (struct layout_row){name, type, .bit_size = 8 * catalog_type(index->catalog, type)->size});
    add_members(view, index, 0);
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

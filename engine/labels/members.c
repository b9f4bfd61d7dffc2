#include "labels/members.h"

#include "base/text.h"

#include <string.h>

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

size_t first_member(const struct member_index *index, uint64_t owner) {
    return ARRAY_COUNT_LEADING(id, &index->ids, catalog_member(index->catalog, *id)->owner < owner);
}

const struct member_row *member_at(const struct member_index *index, uint64_t owner,
                                   size_t position) {
    const struct member_row *member =
        position < index->ids.count ? catalog_member(index->catalog, index->ids.items[position])
                                    : NULL;
    return member && member->owner == owner ? member : NULL;
}

const char *without_keyword(const char *name) {
    static const char *const keywords[] = {"struct ", "class ", "union "};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (starts_with(name, keywords[i]))
            return name + strlen(keywords[i]);
    return name;
}

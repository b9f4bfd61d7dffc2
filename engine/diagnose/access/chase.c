// Pointer chasing: each load's address comes from the last one's miss.
#include "diagnose/access/rules.h"
#include "labels/members.h"
#include "views/packing/usage.h"

#include <string.h>

static bool points_to(const struct type_row *pointer, const char *name) {
    return pointer->kind == TYPE_POINTER && starts_with(pointer->name, name) &&
           starts_with(pointer->name + strlen(name), " *");
}

// The member that the loop's code loads the next address from. Where the code does not say, those
// that point to the struct's own kind. NULL for none; the caller frees it.
static char *link_of(const struct walk_case *subject) {
    const struct catalog *catalog = subject->survey->catalog;
    const struct field_row *field = catalog_field(catalog, subject->walk->field);
    uint64_t type = struct_in(catalog, field->type), offset = NO_NUMBER;
    for (unsigned i = 0; i < subject->neighbours.count; i++)
        if (subject->neighbours.list[i].is_link)
            offset = field->offset + (uint64_t)subject->neighbours.list[i].distance;
    CLEANUP(member_index_deinit) struct member_index index;
    member_index_init(&index, catalog);
    const char *name = catalog_type(catalog, type)->name;
    AUTO_TEXT struct text links = {0};
    const struct member_row *member;
    for (size_t at = first_member(&index, type); type && (member = member_at(&index, type, at));
         at++) {
        uint64_t held = catalog_type(catalog, member->type)->element ?: member->type;
        if (offset == NO_NUMBER ? points_to(catalog_type(catalog, held), name)
                                : offset >= member_start(member) && offset < member_end(member))
            text_format(&links, "%s%s.%s", links.length ? " or " : "", name, member->name);
    }
    return links.length ? printable_copy(links.bytes) : NULL;
}

struct error *judge_chase(const struct walk_case *subject) {
    const struct walk *walk = subject->walk;
    if (!is_scattered(subject))
        return NULL;
    struct finding *finding;
    TRY(begin_walk_finding(subject, &pointer_chase_kind, &finding));
    char *link = link_of(subject);
    struct text *summary = &finding->summary;
    text_format(summary, link ? " follows `%s` through " : " follows %s through ", link ?: "links");
    add_data_phrase(summary, subject);
    add_cache_sizes(summary, subject->caches);
    if (walk->has_stride)
        text_format(summary, ", and one node is typically %s from the next",
                    show_rough_bytes(walk->stride).text);
    text_add(summary, ". Each address comes from the load before it, so the CPU can neither "
                      "prefetch nor overlap the misses, and waits for each in turn.");
    finding_add_value(finding, "link", text_value(link));
    text_add(
        &finding->advice,
        "Put the nodes in memory in the order in which they are visited: keep them in an array, "
        "take them from a pool, or copy them into order once they have settled. For a search, "
        "put several keys in each node, as a B-tree or an open hash table does. Or follow "
        "several chains at once, and prefetch the next node of each.");
    advise_huge_pages(subject, finding);
    return NULL;
}

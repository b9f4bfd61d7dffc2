// Pointer chasing: each load's address comes from the last one's miss.
#include "diagnose/access/rules.h"
#include "labels/members.h"
#include "views/packing/usage.h"

#include <string.h>

static bool points_to(const struct type_row *pointer, const char *name) {
    return pointer->kind == TYPE_POINTER && starts_with(pointer->name, name) &&
           starts_with(pointer->name + strlen(name), " *");
}

// The innermost, but not an element of an array.
static const struct member_row *member_holding(const struct member_index *index, uint64_t type,
                                               uint64_t offset) {
    const struct member_row *member;
    for (size_t at = first_member(index, type); (member = member_at(index, type, at)); at++)
        if (offset >= member_start(member) && offset < member_end(member))
            return member_holding(index, member->type, offset - member_start(member)) ?: member;
    return NULL;
}

// The member that the loop's code loads the next address from. Where the code does not say, those
// that point to the struct's own kind. NULL for none; the caller frees it.
static char *link_of(const struct walk_case *subject) {
    const struct catalog *catalog = subject->survey->catalog;
    const struct field_row *field = catalog_field(catalog, subject->walk->field);
    uint64_t type = struct_in(catalog, field->type);
    CLEANUP(member_index_deinit) struct member_index index;
    member_index_init(&index, catalog);
    const struct member_row *link = NULL, *member;
    for (unsigned i = 0; i < subject->neighbours.count; i++)
        if (subject->neighbours.list[i].is_link)
            link = member_holding(&index, type,
                                  field->offset + (uint64_t)subject->neighbours.list[i].distance);
    const char *name = catalog_type(catalog, type)->name;
    AUTO_TEXT struct text links = {0};
    for (size_t at = first_member(&index, type); type && (member = member_at(&index, type, at));
         at++) {
        uint64_t held = catalog_type(catalog, member->type)->element ?: member->type;
        if (!link && points_to(catalog_type(catalog, held), name))
            text_format(&links, "%s%s.%s", links.length ? " or " : "", name, member->name);
    }
    if (link)
        text_format(&links, "%s.%s", name, link->name);
    return links.length ? printable_copy(links.bytes) : NULL;
}

struct error *judge_chase(const struct walk_case *subject) {
    const struct walk *walk = subject->walk;
    if (!is_scattered(subject)) {
        if (!walk->has_stride && !walk->is_sweep &&
            walk->footprint > 4 * subject->caches->second.size &&
            walk->leap > subject->caches->second.size)
            survey_add_unjudged(
                subject->survey, "a chain of pointers", walk->time,
                "A costly loop follows links through more than a core's caches hold, but how far "
                "apart the nodes lie was not recorded.",
                "Record with mobj itself, which reads that from the running program.");
        return NULL;
    }
    struct finding *finding;
    TRY(begin_walk_finding(subject, &pointer_chase_kind, &finding));
    char *link = link_of(subject);
    struct text *summary = &finding->summary;
    text_format(summary, link ? " follows `%s` through " : " follows %s through ", link ?: "links");
    add_data_phrase(summary, subject);
    add_cache_sizes(summary, subject->caches);
    if (walk->long_stride >= SMALL_PAGE)
        text_format(summary, ", and the next node is often %s away",
                    show_rough_bytes(min_u64(walk->long_stride, walk->footprint)).text);
    text_add(summary, ". Each address comes from the load before it, so the CPU can neither "
                      "prefetch nor overlap the misses, and waits for each in turn.");
    finding_add_value(finding, "link", text_value(link));
    AUTO_FREE char *type = struct_name(subject);
    if (type && starts_with(type, "std::"))
        text_add(&finding->advice,
                 "This standard container allocates each element on its own. A std::vector, sorted "
                 "if you search it, or a flat hash map keeps them together. ");
    text_add(
        &finding->advice,
        "Put the nodes in memory in the order in which they are visited: keep them in an array, "
        "take them from a pool, or copy them into order once they have settled. For a search, "
        "put several keys in each node, as a B-tree or an open hash table does. Or follow "
        "several chains at once, and prefetch the next node of each.");
    advise_huge_pages(subject, finding);
    return NULL;
}

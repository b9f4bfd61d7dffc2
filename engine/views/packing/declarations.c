#include "views/packing/declarations.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum {
    WIDEST_SCALAR = 16,
    STEPS_LIMIT = 4096, // members visited, since types may nest without end of fan-out
    DEPTH_LIMIT = 4
};

static bool needs_keyword(const char *name) {
    return !isupper((unsigned char)*name) && !ends_with(name, "_t") && !strpbrk(name, "<: ");
}

void add_type_name(struct text *text, const char *name) {
    text_add(text, needs_keyword(name) ? "struct " : "");
    text_add_printable(text, name);
}

static bool names_a_struct(const struct catalog *catalog, const char *name) {
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_TYPES); id++)
        if (catalog_type(catalog, id)->kind == TYPE_STRUCT &&
            strcmp(catalog_type(catalog, id)->name, name) == 0)
            return true;
    return false;
}

static void add_pointer(struct text *text, const struct catalog *catalog, const char *name) {
    const char *stars = strrchr(name, ' ') ?: name + strlen(name);
    AUTO_FREE char *target = copy_substring(name, (size_t)(stars - name));
    if (names_a_struct(catalog, target))
        add_type_name(text, target);
    else
        text_add_printable(text, target);
    text_add_printable(text, stars);
}

static void add_unnamed(struct text *text, const struct member_index *index, uint64_t type,
                        unsigned depth) {
    text_add(text, catalog_type(index->catalog, type)->kind == TYPE_UNION ? "union {" : "struct {");
    const struct member_row *member;
    for (size_t at = first_member(index, type);
         depth < DEPTH_LIMIT && text->length < STEPS_LIMIT * 64 &&
         (member = member_at(index, type, at));
         at++) {
        text_format(text, "\n%*s", 4 * (int)(depth + 1), "");
        add_declaration(text, index, member, depth + 1);
        text_add(text, ";");
    }
    text_format(text, "\n%*s}", 4 * (int)depth, "");
}

void add_declaration(struct text *text, const struct member_index *index,
                     const struct member_row *member, unsigned depth) {
    const struct type_row *whole = catalog_type(index->catalog, member->type);
    uint64_t id = member->type;
    while (catalog_type(index->catalog, id)->element)
        id = catalog_type(index->catalog, id)->element;
    const struct type_row *type = catalog_type(index->catalog, id);
    bool is_record = type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
    bool is_function = strcmp(type->name, "function *") == 0;
    if (is_function) {
        text_add(text, "void (*");
    } else if (type->kind == TYPE_POINTER) {
        add_pointer(text, index->catalog, type->name);
    } else if (is_record && type->name[0] == '{') {
        add_unnamed(text, index, id, depth);
        text_add(text, *member->name ? " " : "");
    } else {
        if (is_record && needs_keyword(type->name))
            text_add(text, type->kind == TYPE_UNION ? "union " : "struct ");
        text_add_printable(text, type->name[0] == '{' ? "int" : type->name); // an enumeration
        text_add(text, " ");
    }
    text_add_printable(text, member->name);
    if (starts_with(whole->name, type->name))
        text_add_printable(text, whole->name + strlen(type->name));
    text_add(text, is_function ? ")()" : "");
    if (member->bit_size != 8 * whole->size)
        text_format(text, " : %" PRIu64, member->bit_size);
}

static uint64_t alignment_within(const struct member_index *index, uint64_t id, unsigned *steps) {
    while (catalog_type(index->catalog, id)->element)
        id = catalog_type(index->catalog, id)->element;
    uint64_t size = catalog_type(index->catalog, id)->size;
    uint64_t most = size ? min_u64(size & -size, WIDEST_SCALAR) : 1, alignment = 0;
    const struct member_row *member;
    for (size_t at = first_member(index, id); (member = member_at(index, id, at)); at++)
        alignment = ++*steps > STEPS_LIMIT
                        ? most
                        : max_u64(alignment, alignment_within(index, member->type, steps));
    return alignment ? min_u64(alignment, most) : most;
}

uint64_t natural_alignment(const struct member_index *index, uint64_t type) {
    return alignment_within(index, type, &(unsigned){0});
}

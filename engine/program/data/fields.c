// Finds the field at an offset in a type.
#include "program/data/types.h"

#include "base/text.h"

enum {
    CANDIDATE_LIMIT = 8,     // members listed where several may be meant
    REMEMBERED_LIMIT = 1024, // fields of one type
    LOOK_LIMIT = 4096,       // members looked at, since unions of unions multiply
};

struct access_span {
    uint64_t offset, size;
};

bool type_has_fields(const struct type *type) {
    return type->members.count && !(type->traits & TYPE_ONE_VALUE);
}

static bool covers(const struct member *member, struct access_span span) {
    uint64_t first = member->bit_offset / 8, end = (member->bit_offset + member->bit_size + 7) / 8;
    if (member->is_bit_field) // it is reached through a wider word
        return first < span.offset + max_u64(span.size, 1) && span.offset < end;
    bool is_flexible = member->type->kind == TYPE_ARRAY && !member->type->size;
    return first <= span.offset && (span.offset < end || is_flexible);
}

static struct access_span inside(const struct member *member, struct access_span span) {
    return (struct access_span){span.offset - min_u64(span.offset, member->bit_offset / 8),
                                span.size};
}

enum fit {
    FIT_NONE, // padding, or an empty class
    FIT_LOOSE,
    FIT_EXACT, // a value starts here, and has the size of the access
};

static enum fit member_fit(const struct member *member, struct access_span span, unsigned *looks) {
    if (!covers(member, span) || ++*looks > LOOK_LIMIT)
        return FIT_NONE;
    if (member->is_bit_field)
        return FIT_LOOSE;
    const struct type *type = member->type;
    span = inside(member, span);
    for (; type->element && type->element->size; type = type->element)
        span.offset %= type->element->size;
    if (type->kind == TYPE_STRUCT && !type->members.count && type->size <= 1 &&
        (type->size || !member->bit_size))
        return FIT_NONE;
    if (!type_has_fields(type))
        return !span.offset && span.size == type->size ? FIT_EXACT : FIT_LOOSE;
    enum fit best = FIT_NONE;
    ARRAY_EACH(inner, &type->members) {
        enum fit fit = member_fit(inner, span, looks);
        best = fit > best ? fit : best;
    }
    return best;
}

struct candidates {
    const struct member *members[CANDIDATE_LIMIT];
    size_t count; // may be more than were kept
};

static struct candidates members_at(const struct type *type, struct access_span span) {
    struct candidates found = {0};
    enum fit best = FIT_LOOSE;
    unsigned looks = 0;
    ARRAY_EACH(member, &type->members) {
        enum fit fit = member_fit(member, span, &looks);
        if (fit > best) {
            best = fit;
            found.count = 0;
        }
        if (fit == best && found.count++ < CANDIDATE_LIMIT)
            found.members[found.count - 1] = member;
    }
    // An ordinary member that starts the access outweighs the bit-fields that follow it.
    if (found.count > 1 && type->kind == TYPE_STRUCT && !found.members[0]->is_bit_field)
        found.count = 1;
    return found;
}

static void add_alternatives(struct text *name, const struct candidates *found,
                             struct field_row *field) {
    uint64_t first = UINT64_MAX, end = 0;
    for (size_t i = 0; i < min_u64(found->count, CANDIDATE_LIMIT); i++) {
        const struct member *member = found->members[i];
        text_format(name, "%s%s", i ? "|" : ".{", *member->name ? member->name : "{unnamed}");
        first = min_u64(first, member->bit_offset / 8);
        end = max_u64(end, (member->bit_offset + member->bit_size + 7) / 8);
    }
    text_add(name, found->count > CANDIDATE_LIMIT ? "|...}" : "}");
    field->offset += first;
    field->size = end - first;
}

static void add_padding(struct text *name, const struct type *type, uint64_t offset,
                        struct field_row *field) {
    uint64_t first = 0, end = max_u64(type->size, offset + 1);
    ARRAY_EACH(member, &type->members) {
        uint64_t member_end = (member->bit_offset + member->bit_size + 7) / 8;
        if (member_end <= offset)
            first = max_u64(first, member_end);
        else if (member->bit_offset / 8 > offset)
            end = min_u64(end, member->bit_offset / 8);
    }
    text_add(name, ".<padding>");
    field->offset += first;
    field->size = end - first;
}

static struct type *strip_arrays(struct type *type, struct access_span *span, struct text *name) {
    for (; type->element && type->element->size; type = type->element) {
        span->offset %= type->element->size;
        text_add(name, "[]");
    }
    return type;
}

static void descend(struct type *type, struct access_span span, struct text *name,
                    struct field_row *field) {
    for (field->size = type->size; type_has_fields(type);) {
        struct candidates found = members_at(type, span);
        if (found.count != 1) {
            if (found.count)
                add_alternatives(name, &found, field);
            else
                add_padding(name, type, span.offset, field);
            return;
        }
        const struct member *member = found.members[0];
        if (*member->name && !(type->traits & TYPE_TRANSPARENT))
            text_format(name, ".%s", member->name);
        span = inside(member, span);
        type = strip_arrays(member->type, &span, name);
        field->offset += member->bit_offset / 8;
        field->size =
            member->is_bit_field ? (member->bit_offset % 8 + member->bit_size + 7) / 8 : type->size;
    }
}

static uint64_t describe_field(struct catalog *catalog, struct type *type, const char *object,
                               struct access_span span) {
    AUTO_TEXT struct text name = {0};
    text_add(&name, object);
    struct type *element = strip_arrays(type, &span, &name);
    struct field_row field = {.type = type_row(catalog, element->members.count ? element : type)};
    descend(element, span, &name, &field);
    field.name = text_string(&name);
    return catalog_intern_field(catalog, &field);
}

void name_field(struct catalog *catalog, struct type *type, const char *object, uint64_t offset,
                uint64_t size, struct datum_row *datum) {
    for (const struct type *outer = type; outer->element && outer->element->size;
         outer = outer->element)
        offset %= outer->element->size;
    if (type->fields.count >= REMEMBERED_LIMIT)
        map_deinit(&type->fields);
    uint64_t *row =
        &map_insert(&type->fields, offset, hash_bytes(object, strlen(object)) + size, NULL)->number;
    if (!*row)
        *row = describe_field(catalog, type, object, (struct access_span){offset, size});
    datum->field = *row;
    datum->type = catalog_field(catalog, *row)->type;
}

void add_member_path(struct text *path, struct type *type, uint64_t offset) {
    struct access_span span = {offset, sizeof(uint64_t)};
    for (type = strip_arrays(type, &span, path);
         type->members.count &&
         (type->traits & (TYPE_STANDARD | TYPE_TRANSPARENT)) != TYPE_STANDARD;) {
        struct candidates found = members_at(type, span);
        if (found.count != 1)
            return;
        const struct member *member = found.members[0];
        if (*member->name && !(type->traits & TYPE_TRANSPARENT))
            text_format(path, ".%s", member->name);
        span = inside(member, span);
        type = strip_arrays(member->type, &span, path);
    }
}

bool type_contains(const struct type *outer, uint64_t offset, const struct type *inner) {
    while (offset || outer->signature != inner->signature) {
        if (outer->element && outer->element->size) {
            offset %= outer->element->size;
            outer = outer->element;
            continue;
        }
        struct candidates found = members_at(outer, (struct access_span){offset, 0});
        if (found.count != 1)
            return found.count > 1; // a union may hold anything
        offset -= min_u64(offset, found.members[0]->bit_offset / 8);
        outer = found.members[0]->type;
    }
    return true;
}

bool type_is_open_ended(const struct type *type) {
    const struct type *last =
        type->members.count ? type->members.items[type->members.count - 1].type : NULL;
    return last && last->kind == TYPE_ARRAY && !last->size;
}

struct type *type_payload(struct type *type, uint64_t *offset) {
    struct access_span span = {*offset, 0};
    struct type *inner = type;
    while (inner->traits & TYPE_WRAPPING) {
        struct candidates found = members_at(inner, span);
        if (found.count != 1)
            return type;
        span = inside(found.members[0], span);
        inner = found.members[0]->type;
    }
    if (!type_has_fields(inner))
        return type;
    *offset = span.offset;
    return inner;
}

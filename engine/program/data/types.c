#include "program/data/types.h"

#include "base/text.h"

#include <dwarf.h>
#include <inttypes.h>

enum {
    TYPE_DEPTH_LIMIT = 64,
    DIMENSION_LIMIT = 16,
    POINTER_BYTES = 8,
};

#define TYPE_SIZE_LIMIT (UINT64_C(1) << 56) // so that a size in bits cannot overflow

struct type_set {
    struct debug_info *info;
    runtime_table runtimes;
    struct map by_die; // NULL while it is being read, so that damaged DWARF cannot loop
    ARRAY(struct type *) all;
};

static void type_set_deinit(void *contents) {
    struct type_set *set = contents;
    ARRAY_EACH(type, &set->all) {
        ARRAY_FREE(&(*type)->members);
        map_deinit(&(*type)->fields);
        free((*type)->name);
        free(*type);
    }
    ARRAY_FREE(&set->all);
    map_deinit(&set->by_die);
}

static struct type *new_type(struct type_set *set, enum type_kind kind, char *name, uint64_t size) {
    struct type *type = NEW(struct type);
    *type = (struct type){.name = name, .kind = kind, .size = size < TYPE_SIZE_LIMIT ? size : 0};
    type->signature = hash_number(hash_bytes(name, strlen(name)) + type->size);
    type->traits = type_traits(set->runtimes, name);
    ARRAY_PUSH(&set->all, type);
    return type;
}

static bool is_qualifier(int tag) {
    return tag == DW_TAG_const_type || tag == DW_TAG_volatile_type || tag == DW_TAG_restrict_type ||
           tag == DW_TAG_atomic_type || tag == DW_TAG_immutable_type || tag == DW_TAG_shared_type;
}

static bool is_pointer(int tag) {
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
           tag == DW_TAG_rvalue_reference_type;
}

// Names what a pointer points to without reading its layout, which no event may need.
static char *spell_target(struct type_set *set, Dwarf_Die *pointer, unsigned depth) {
    Dwarf_Die target;
    if (depth > TYPE_DEPTH_LIMIT || !die_reference(pointer, DW_AT_type, &target))
        return copy_string("void");
    int tag = dwarf_tag(&target);
    if (is_qualifier(tag))
        return spell_target(set, &target, depth + 1);
    if (is_pointer(tag) || tag == DW_TAG_array_type) {
        AUTO_FREE char *inner = spell_target(set, &target, depth + 1);
        return format_string("%s%s", inner, tag == DW_TAG_array_type ? "[]" : " *");
    }
    return debug_info_name(set->info, &target)
               ?: copy_string(tag == DW_TAG_subroutine_type ? "function" : "{unnamed}");
}

static struct type *read_pointer(struct type_set *set, Dwarf_Die *die) {
    AUTO_FREE char *target = spell_target(set, die, 0);
    const char *sign = dwarf_tag(die) == DW_TAG_pointer_type ? "*" : "&";
    char *name = format_string("%s%s%s", target, ends_with(target, "*") ? "" : " ", sign);
    struct type *type =
        new_type(set, TYPE_POINTER, name, die_number(die, DW_AT_byte_size, POINTER_BYTES));
    type->entry = *die;
    return type;
}

static struct type *read_type_of(struct type_set *set, Dwarf_Die *die, unsigned depth);

static struct type *array_of(struct type_set *set, struct type *element, uint64_t length) {
    // The new dimension goes before the element's own: long[2][3] holds two of long[3].
    const struct type *innermost = element;
    while (innermost->element)
        innermost = innermost->element;
    const char *dimensions = element->name + strlen(innermost->name);
    char *name = length ? format_string("%s[%" PRIu64 "]%s", innermost->name, length, dimensions)
                        : format_string("%s[]%s", innermost->name, dimensions);
    uint64_t size;
    if (__builtin_mul_overflow(length, element->size, &size))
        size = 0;
    struct type *array = new_type(set, TYPE_ARRAY, name, size);
    array->element = element;
    array->signature ^= element->signature;
    return array;
}

static struct type *read_array(struct type_set *set, Dwarf_Die *die, unsigned depth) {
    struct type *type = read_type_of(set, die, depth);
    uint64_t lengths[DIMENSION_LIMIT];
    size_t count = 0;
    Dwarf_Die range;
    DIE_EACH_CHILD(&range, die) {
        if (dwarf_tag(&range) != DW_TAG_subrange_type || count == DIMENSION_LIMIT)
            continue;
        uint64_t past_last = die_number(&range, DW_AT_upper_bound, UINT64_MAX) + 1;
        lengths[count++] = die_number(&range, DW_AT_count, past_last);
    }
    while (type && count)
        type = array_of(set, type, lengths[--count]);
    return type;
}

// False for a virtual base class, whose place is known only at run time.
static bool member_offset(Dwarf_Die *die, uint64_t *offset) {
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;
    *offset = 0;
    if (!dwarf_attr(die, DW_AT_data_member_location, &attribute))
        return true;
    if (dwarf_getlocation(&attribute, &ops, &count) || count != 1 || ops->atom != DW_OP_plus_uconst)
        return false;
    *offset = ops->number;
    return *offset < TYPE_SIZE_LIMIT;
}

static bool place_member(Dwarf_Die *die, struct member *member) {
    uint64_t offset;
    if (!member_offset(die, &offset))
        return false;
    member->is_bit_field = dwarf_hasattr(die, DW_AT_bit_size);
    member->bit_size = die_number(die, DW_AT_bit_size, member->type->size * 8);
    member->bit_offset = die_number(die, DW_AT_data_bit_offset, offset * 8);
    if (dwarf_hasattr(die, DW_AT_bit_offset)) { // the older form counts from the unit's top bit
        uint64_t unit_bits = die_number(die, DW_AT_byte_size, member->type->size) * 8;
        member->bit_offset += unit_bits - die_number(die, DW_AT_bit_offset, 0) - member->bit_size;
    }
    return member->bit_offset / 8 < TYPE_SIZE_LIMIT && member->bit_size / 8 < TYPE_SIZE_LIMIT;
}

static void read_members(struct type_set *set, Dwarf_Die *die, struct type *type, unsigned depth) {
    Dwarf_Die child;
    DIE_EACH_CHILD(&child, die) {
        int tag = dwarf_tag(&child);
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
            dwarf_hasattr(&child, DW_AT_declaration)) // a static member
            continue;
        struct member member = {.name = dwarf_diename(&child) ?: "",
                                .type = read_type_of(set, &child, depth),
                                .is_base = tag == DW_TAG_inheritance};
        if (!member.type || !place_member(&child, &member))
            continue;
        ARRAY_PUSH(&type->members, member);
        type->signature = hash_number(type->signature + member.bit_offset) ^
                          hash_number(member.type->signature + member.bit_size) ^
                          hash_bytes(member.name, strlen(member.name));
    }
}

// clang only declares a library's class, such as std::string. A member of it reaches to the next.
static void size_declared_members(struct type *type) {
    ARRAY_EACH(member, &type->members) {
        if (member->type->kind != TYPE_STRUCT || member->type->size ||
            !dwarf_hasattr(&member->type->entry, DW_AT_declaration))
            continue;
        uint64_t end = max_u64(min_u64(type->size, TYPE_SIZE_LIMIT) * 8, member->bit_offset);
        ARRAY_EACH(other, &type->members)
            if (type->kind == TYPE_STRUCT && other != member &&
                other->bit_offset >= member->bit_offset)
                end = min_u64(end, other->bit_offset);
        member->bit_size = end - member->bit_offset;
    }
}

static struct type *read_stored(struct type_set *set, Dwarf_Die *die, unsigned depth) {
    if (!(type_traits(set->runtimes, dwarf_diename(die) ?: "") & TYPE_STORAGE))
        return NULL;
    Dwarf_Die child;
    DIE_EACH_CHILD(&child, die) {
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter)
            return read_type_of(set, &child, depth);
    }
    return NULL;
}

// `alias` is the typedef that led here, or NULL.
static struct type *read_record(struct type_set *set, Dwarf_Die die, Dwarf_Die *alias,
                                unsigned depth) {
    Dwarf_Die definition;
    if (!dwarf_hasattr(&die, DW_AT_byte_size) &&
        debug_info_definition(set->info, &die, &definition))
        die = definition;
    char *name = debug_info_name(set->info, &die);
    if (!name && alias)
        name = debug_info_name(set->info, alias);
    enum type_kind kind = dwarf_tag(&die) == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT;
    struct type *type =
        new_type(set, kind, name ?: copy_string("{unnamed}"), die_number(&die, DW_AT_byte_size, 0));
    type->entry = die;
    read_members(set, &die, type, depth);
    size_declared_members(type);
    return type;
}

static bool is_record(int tag) {
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static struct type *read_alias(struct type_set *set, Dwarf_Die *die, unsigned depth) {
    Dwarf_Die target;
    if (die_reference(die, DW_AT_type, &target) && is_record(dwarf_tag(&target)) &&
        !dwarf_diename(&target))
        return read_record(set, target, die, depth);
    struct type *type = read_type_of(set, die, depth);
    const char *name = dwarf_diename(die);
    // uint64_t says more than unsigned long, but a container's value_type says less.
    if (type && type->kind == TYPE_SCALAR && name && ends_with(name, "_t"))
        return new_type(set, TYPE_SCALAR, copy_string(name), type->size);
    return type;
}

static struct type *read_new_type(struct type_set *set, Dwarf_Die *die, unsigned depth) {
    int tag = dwarf_tag(die);
    if (is_qualifier(tag))
        return read_type_of(set, die, depth);
    if (tag == DW_TAG_typedef)
        return read_alias(set, die, depth);
    if (is_pointer(tag))
        return read_pointer(set, die);
    if (tag == DW_TAG_array_type)
        return read_array(set, die, depth);
    if (is_record(tag))
        return read_stored(set, die, depth) ?: read_record(set, *die, NULL, depth);
    uint64_t size =
        die_number(die, DW_AT_byte_size, tag == DW_TAG_ptr_to_member_type ? POINTER_BYTES : 0);
    return new_type(set, TYPE_SCALAR, debug_info_name(set->info, die) ?: copy_string("{unnamed}"),
                    size);
}

static struct type *read_type_of(struct type_set *set, Dwarf_Die *die, unsigned depth) {
    Dwarf_Die target;
    if (depth > TYPE_DEPTH_LIMIT || !die_reference(die, DW_AT_type, &target))
        return NULL;
    bool added;
    struct type *type = map_insert(&set->by_die, (uintptr_t)target.addr, 0, &added)->pointer;
    if (added) {
        type = read_new_type(set, &target, depth + 1);
        map_find(&set->by_die, (uintptr_t)target.addr, 0)->pointer = type;
    }
    return type;
}

struct type *type_of(struct module *module, Dwarf_Die *die) {
    static const struct attachment_kind set_kind = {sizeof(struct type_set), type_set_deinit};
    struct type_set *set = attach(&module->attachments, &set_kind);
    set->info = module->debug_info;
    set->runtimes = module->set->runtimes;
    return read_type_of(set, die, 0);
}

static struct type *usable_target(struct module *module, Dwarf_Die *pointer) {
    struct type *type = type_of(module, pointer);
    return type && (type->size > 1 || (type->size && type->members.count)) ? type : NULL;
}

struct type *pointed_type_of(struct module *module, Dwarf_Die *die) {
    Dwarf_Die pointer;
    if (!die_reference(die, DW_AT_type, &pointer) || dwarf_peel_type(&pointer, &pointer) ||
        !is_pointer(dwarf_tag(&pointer)))
        return NULL;
    return usable_target(module, &pointer);
}

struct type *type_target(struct module *module, struct type *pointer) {
    return usable_target(module, &pointer->entry);
}

uint64_t type_row(struct catalog *catalog, struct type *type) {
    if (!type || type->row)
        return type ? type->row : 0;
    ARRAY_EACH(member, &type->members)
        type_row(catalog, member->type);
    struct type_row row = {type->name, type->kind, type->size, type_row(catalog, type->element),
                           type->signature};
    type->row = catalog_intern_type(catalog, &row);
    ARRAY_EACH(member, &type->members) {
        struct member_row stored = {.owner = type->row,
                                    .type = member->type->row,
                                    .name = member->is_base ? member->type->name : member->name,
                                    .bit_offset = member->bit_offset,
                                    .bit_size = member->bit_size,
                                    .is_base = member->is_base};
        catalog_intern_member(catalog, &stored);
    }
    return type->row;
}

struct type *template_argument_of(struct module *module, Dwarf_Die *die) {
    Dwarf_Die child, origin;
    if (die_reference(die, DW_AT_abstract_origin, &origin))
        die = &origin;
    DIE_EACH_CHILD(&child, die) {
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter)
            return type_of(module, &child);
    }
    return NULL;
}

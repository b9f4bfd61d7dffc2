#include "program/data/locals.h"

#include "program/stack/frame_rules.h"

#include <dwarf.h>

bool find_code_address(struct space *space, uint64_t address, struct code_address *code) {
    const struct mapping *mapping = space_find(space, address);
    if (!mapping || !mapping->executable || !mapping->module || mapping->module->is_agent ||
        !module_debug_info(mapping->module))
        return false;
    *code = (struct code_address){mapping->module, address - mapping_bias(mapping)};
    return true;
}

void find_scopes(struct code_address code, die_list *scopes) {
    if (module_seems_intact(code.module))
        debug_info_scopes(code.module->debug_info, code.address, scopes);
}

static struct expression location_at(Dwarf_Die *die, unsigned name, uint64_t address) {
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_getlocation_addr(die_location(die, name, &attribute), address, &ops, &count, 1) != 1)
        return (struct expression){0};
    return (struct expression){ops, count};
}

bool die_is_variable(Dwarf_Die *die) {
    return dwarf_tag(die) == DW_TAG_variable || dwarf_tag(die) == DW_TAG_formal_parameter;
}

// A smart pointer or a slice may be kept in registers, where its first word is what counts.
static struct type *first_word(struct type *type) {
    while (type->kind == TYPE_STRUCT) {
        const struct member *first = NULL;
        ARRAY_EACH(member, &type->members)
            if (!member->bit_offset && member->type->size >= sizeof(uint64_t))
                first = member;
        if (!first)
            break;
        type = first->type;
    }
    return type;
}

static bool is_in_memory(struct expression location) {
    unsigned last = location.ops[location.count - 1].atom;
    return expression_register(location) == REGISTER_LIMIT && last != DW_OP_stack_value &&
           last != DW_OP_piece;
}

static struct expression first_piece(struct expression location) {
    for (size_t i = 0; i < location.count; i++)
        if (location.ops[i].atom == DW_OP_piece)
            return (struct expression){location.ops,
                                       location.ops[i].number == sizeof(uint64_t) ? i : 0};
    return location;
}

static bool describe_local(struct code_address code, Dwarf_Die *die, struct local *local) {
    *local = (struct local){.name = dwarf_diename(die),
                            .location = location_at(die, DW_AT_location, code.address),
                            .is_parameter = dwarf_tag(die) == DW_TAG_formal_parameter};
    local->type = local->location.count ? type_of(code.module, die) : NULL;
    if (!local->type || local->type->kind == TYPE_SCALAR)
        return false;
    if (local->type->kind != TYPE_POINTER && is_in_memory(local->location))
        return true;
    local->type = first_word(local->type);
    local->location = first_piece(local->location);
    if (local->type->kind != TYPE_POINTER || !local->location.count)
        return false;
    local->target = type_target(code.module, local->type);
    return true;
}

// The variables of a library's function have types, but no names that its user would know.
static bool is_librarys(struct module *module, Dwarf_Die *function) {
    runtime_table runtimes = module->set->runtimes;
    AUTO_FREE char *name = debug_info_name(module->debug_info, function);
    return ANY_RUNTIME_LISTS(runtimes, libraries, starts_with, file_name_of(module->path)) ||
           (name && ASK_RUNTIMES(runtimes, is_allocator, name));
}

static struct locals *list_locals(struct code_address code) {
    AUTO_ARRAY die_list scopes = {0};
    AUTO_ARRAY ARRAY(struct local) found = {0};
    find_scopes(code, &scopes);
    bool hides_names = false;
    ARRAY_EACH(scope, &scopes) {
        if (dwarf_tag(scope) != DW_TAG_lexical_block)
            hides_names = is_librarys(code.module, scope);
        Dwarf_Die child;
        DIE_EACH_CHILD(&child, scope) {
            struct local local;
            if (!die_is_variable(&child) || !describe_local(code, &child, &local))
                continue;
            local.name = hides_names ? NULL : local.name;
            ARRAY_PUSH(&found, local);
        }
    }
    if (!found.count)
        return NULL;
    struct locals *list = allocate(sizeof *list + found.count * sizeof *found.items, 1);
    list->frame_base = location_at(&scopes.items[0], DW_AT_frame_base, code.address);
    list->count = found.count;
    memcpy(list->items, found.items, found.count * sizeof *found.items);
    return list;
}

const struct locals *locals_at(struct code_address code) {
    static const struct locals none;
    static const struct attachment_kind lists_kind = {sizeof(struct map), map_free_pointers};
    bool added;
    struct map_entry *entry =
        map_insert(attach(&code.module->attachments, &lists_kind), code.address, 0, &added);
    if (added)
        entry->pointer = list_locals(code);
    return entry->pointer ?: &none;
}

struct frame_bases find_frame_bases(const struct architecture *architecture,
                                    struct code_address code, const struct machine_state *state) {
    struct frame_bases bases = {0};
    const struct frame_rule *rule = module_frame_rule(code.module, architecture, code.address);
    if (rule)
        expression_result(rule->call_frame, state, bases, &bases.call_frame);
    struct expression base = locals_at(code)->frame_base;
    if (!state_register(state, expression_register(base), &bases.function))
        expression_result(base, state, bases, &bases.function);
    return bases;
}

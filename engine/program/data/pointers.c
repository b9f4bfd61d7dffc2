#include "program/data/pointers.h"

#include "base/text.h"
#include "program/data/stored_pointers.h"
#include "program/stack/frame_rules.h"
#include "program/stack/unwind.h"

#include <dwarf.h>

enum {
    RESULT_REACH = 16,    // bytes after a call within which its result is given to a variable
    LOCK_CALL_DEPTH = 10, // frames from a wait outwards: the agent's, the library's and a few more
    X86_CALL = 0xe8,
    X86_INDIRECT = 0xff,
};

struct pointer {
    struct expression location; // libdw owns it
    struct type *target;
};

struct pointer_list { // the pointers that are in scope, and somewhere, at one address of code
    struct expression frame_base;
    size_t count;
    struct pointer pointers[];
};

struct code_place {
    struct module *module;
    uint64_t address; // the module's own
};

static bool find_place(struct space *space, uint64_t address, struct code_place *place) {
    const struct mapping *mapping = space_find(space, address);
    if (!mapping || !mapping->executable || !mapping->module || mapping->module->is_agent ||
        !module_debug_info(mapping->module))
        return false;
    *place = (struct code_place){mapping->module, address - mapping_bias(mapping)};
    return true;
}

static void find_scopes(struct code_place place, die_list *scopes) {
    if (module_seems_intact(place.module))
        debug_info_scopes(place.module->debug_info, place.address, scopes);
}

static struct expression location_at(Dwarf_Die *die, unsigned name, uint64_t address) {
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_getlocation_addr(dwarf_attr(die, name, &attribute), address, &ops, &count, 1) != 1)
        return (struct expression){0};
    return (struct expression){ops, count};
}

static bool is_variable(Dwarf_Die *die) {
    return dwarf_tag(die) == DW_TAG_variable || dwarf_tag(die) == DW_TAG_formal_parameter;
}

static struct pointer_list *list_pointers(struct code_place place) {
    AUTO_ARRAY die_list scopes = {0};
    AUTO_ARRAY ARRAY(struct pointer) found = {0};
    find_scopes(place, &scopes);
    ARRAY_EACH(scope, &scopes) {
        Dwarf_Die child;
        DIE_EACH_CHILD(&child, scope) {
            if (!is_variable(&child))
                continue;
            struct pointer pointer = {.target = pointed_type_of(place.module, &child)};
            if (pointer.target)
                pointer.location = location_at(&child, DW_AT_location, place.address);
            if (pointer.location.count)
                ARRAY_PUSH(&found, pointer);
        }
    }
    if (!found.count)
        return NULL;
    struct pointer_list *list = allocate(sizeof *list + found.count * sizeof *found.items, 1);
    list->frame_base = location_at(&scopes.items[0], DW_AT_frame_base, place.address);
    list->count = found.count;
    memcpy(list->pointers, found.items, found.count * sizeof *found.items);
    return list;
}

static const struct pointer_list *pointers_at(struct code_place place) {
    static const struct pointer_list none;
    static const struct attachment_kind lists_kind = {sizeof(struct map), map_free_pointers};
    bool added;
    struct map_entry *entry =
        map_insert(attach(&place.module->attachments, &lists_kind), place.address, 0, &added);
    if (added)
        entry->pointer = list_pointers(place);
    return entry->pointer ?: &none;
}

static struct frame_bases find_bases(const struct architecture *architecture,
                                     struct code_place place, const struct machine_state *state) {
    struct frame_bases bases = {0};
    const struct frame_rule *rule = module_frame_rule(place.module, architecture, place.address);
    if (rule)
        expression_result(rule->call_frame, state, bases, &bases.call_frame);
    struct expression base = pointers_at(place)->frame_base;
    if (!state_register(state, expression_register(base), &bases.function))
        expression_result(base, state, bases, &bases.function);
    return bases;
}

// Offers the variables at one place in the code for `best`. `pointed` gets the objects that they
// point to, whether or not those hold the address.
static void offer_variables(struct space *space, struct code_place place,
                            const struct machine_state *state, const struct data_clues *clues,
                            uint64_t address, struct typed_object *best, holder_list *pointed) {
    const struct pointer_list *list = pointers_at(place);
    struct frame_bases bases = list->count ? find_bases(space->program->architecture, place, state)
                                           : (struct frame_bases){0};
    for (const struct pointer *pointer = list->pointers; pointer < list->pointers + list->count;
         pointer++) {
        uint64_t value;
        if (!expression_contents(pointer->location, state, bases, &value))
            continue;
        offer_pointer(best, clues, address, pointer->target, value);
        ARRAY_PUSH(pointed, {place.module, pointer->target, value});
    }
}

// For a load that has overwritten its pointer, whose value the address then gives back.
static struct typed_object by_base_register(struct space *space, const struct data_clues *clues,
                                            uint64_t pc, uint64_t address) {
    const struct architecture *architecture = space->program->architecture;
    struct typed_object best = {0};
    struct code_place place;
    if (!clues->has_base || !architecture || !find_place(space, pc, &place))
        return best;
    const struct pointer_list *list = pointers_at(place);
    uint64_t offset = (uint64_t)clues->displacement;
    for (const struct pointer *pointer = list->pointers; pointer < list->pointers + list->count;
         pointer++) {
        unsigned number = expression_register(pointer->location);
        if (number < architecture->register_count &&
            architecture->perf_number[number] == clues->base_register &&
            offset < pointer->target->size)
            keep_outermost(&best, (struct typed_object){pointer->target, address - offset});
    }
    return best;
}

struct typed_object find_pointed_object(struct space *space, const struct data_clues *clues,
                                        uint64_t pc, uint64_t address) {
    AUTO_ARRAY holder_list holders = {0};
    const struct architecture *architecture = space->program->architecture;
    struct typed_object best = {0};
    struct machine_state state;
    struct code_place place;
    if (machine_state_init(&state, architecture, &clues->user) &&
        find_place(space, state.registers[architecture->pc], &place))
        offer_variables(space, place, &state, clues, address, &best, &holders);
    struct typed_object other = by_base_register(space, clues, pc, address);
    if (other.type)
        keep_outermost(&best, other);
    if ((!best.type || !best.type->members.count) && find_place(space, pc, &place))
        offer_stored_pointers(space, &holders, clues, pc, address, &best);
    return best;
}

// Unlike pthread_mutex_t, or a base class of std::mutex.
static bool is_programs_own(const struct type *type) {
    return type && type_has_fields(type) && !(type->traits & TYPE_INTERNAL);
}

struct typed_object find_object_with_lock(struct space *space, const struct data_clues *clues,
                                          uint64_t address) {
    const struct architecture *architecture = space->program->architecture;
    struct typed_object best = {0};
    struct machine_state state;
    if (!machine_state_init(&state, architecture, &clues->user))
        return best;
    for (unsigned depth = 0; depth < LOCK_CALL_DEPTH; depth++) {
        uint64_t pc = state.registers[architecture->pc] - (depth > 0);
        AUTO_ARRAY holder_list holders = {0};
        struct code_place place;
        if (find_place(space, pc, &place)) {
            offer_variables(space, place, &state, clues, address, &best, &holders);
            if (!is_programs_own(best.type))
                offer_stored_pointers(space, &holders, clues, pc, address, &best);
        }
        if (is_programs_own(best.type) || !unwind_to_caller(space, pc, &state))
            break;
    }
    return is_programs_own(best.type) ? best : (struct typed_object){0};
}

static struct type *first_template_argument(struct module *module, Dwarf_Die *function) {
    Dwarf_Die child, origin;
    if (die_reference(function, DW_AT_abstract_origin, &origin))
        function = &origin;
    DIE_EACH_CHILD(&child, function) {
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter)
            return type_of(module, &child);
    }
    return NULL;
}

struct type *allocator_type(struct space *space, uint64_t return_address) {
    AUTO_ARRAY die_list scopes = {0};
    struct code_place place;
    if (!find_place(space, return_address - 1, &place))
        return NULL;
    find_scopes(place, &scopes);
    for (size_t i = scopes.count; i-- > 0;) {
        Dwarf_Die *function = &scopes.items[i];
        AUTO_FREE char *qualified = debug_info_name(place.module->debug_info, function);
        enum allocated_type told = qualified
                                       ? ASK_RUNTIMES(place.module->set->runtimes, allocated_type,
                                                      dwarf_diename(function), qualified)
                                       : ALLOCATES_UNKNOWN;
        if (told == ALLOCATES_POINTED_RESULT)
            return pointed_type_of(place.module, function);
        struct type *made = told == ALLOCATES_TEMPLATE_ARGUMENT
                                ? first_template_argument(place.module, function)
                                : NULL;
        if (made && made->size)
            return made;
    }
    return NULL;
}

// How far the result register surely holds the result: up to what may be another call or a jump.
static uint64_t result_reach(struct code_place place) {
    uint8_t code[RESULT_REACH];
    const struct image *image = place.module->image;
    if (image->header.e_machine != EM_X86_64)
        return sizeof(uint32_t);
    uint64_t reach = 0;
    if (image_read(image, place.address, code, sizeof code))
        while (reach < sizeof code && code[reach] != X86_CALL && code[reach] != X86_INDIRECT)
            reach++;
    return reach;
}

struct type *result_type(struct space *space, uint64_t return_address) {
    const struct architecture *architecture = space->program->architecture;
    struct code_place place;
    if (!architecture || !find_place(space, return_address, &place) ||
        !module_is_intact(place.module))
        return NULL;
    struct typed_object best = {0};
    for (uint64_t last = place.address + result_reach(place); place.address <= last && !best.type;
         place.address++) {
        const struct pointer_list *list = pointers_at(place);
        for (size_t i = 0; i < list->count; i++)
            if (expression_register(list->pointers[i].location) == architecture->result)
                keep_outermost(&best, (struct typed_object){list->pointers[i].target, 0});
    }
    return best.type;
}

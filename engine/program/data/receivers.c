#include "program/data/receivers.h"

#include "isa/dry_run.h"
#include "program/data/variables.h"

#include <dwarf.h>

enum {
    STEP_LIMIT = 96, // instructions after the call
    LONGEST_INSTRUCTION = 15,
};

struct type *allocator_type(struct space *space, uint64_t return_address) {
    AUTO_ARRAY die_list scopes = {0};
    struct code_address place;
    if (!find_code_address(space, return_address - 1, &place))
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
                                ? template_argument_of(place.module, function)
                                : NULL;
        if (made && made->size)
            return made;
    }
    return NULL;
}

void receiver_offer(struct receiver *receiver, struct type *type, struct text *name,
                    enum name_rank rank) {
    if (type && (!receiver->type || (type->members.count && !receiver->type->members.count)))
        receiver->type = type;
    if (rank > receiver->rank) {
        free(receiver->name);
        receiver->name = text_take(name);
        receiver->rank = rank;
    }
}

struct trace {
    struct space *space;
    const struct architecture *architecture;
    struct module *module;
    uint64_t bias;
    struct dry_run run;
    struct receiver *receiver;
};

static uint64_t *register_in(struct trace *trace, unsigned number) {
    return &trace->run.slots[trace->architecture->perf_number[number]];
}

// The variables in scope, with the dry run's numbers for their values.
static void list_holders(struct trace *trace, holder_list *holders) {
    struct machine_state state = {0};
    for (unsigned number = 0; number < trace->architecture->register_count; number++)
        state_set_register(&state, number, *register_in(trace, number));
    struct code_address code = {trace->module, trace->run.pc};
    add_local_holders(trace->space, code, &state, holders);
    const struct locals *locals = locals_at(code);
    struct frame_bases bases = find_frame_bases(trace->architecture, code, &state);
    ARRAY_EACH(local, locals) {
        uint64_t slot;
        if (local->type->kind == TYPE_POINTER &&
            local->location.ops[local->location.count - 1].atom != DW_OP_stack_value &&
            expression_result(local->location, &state, bases, &slot))
            ARRAY_PUSH(holders, {trace->module, local->target, dry_run_load(&trace->run, slot),
                                 true, local->name ?: "",
                                 local->is_parameter ? NAMED_BY_PARAMETER : NAMED_BY_LOCAL});
    }
}

static struct type *pointer_at(struct type *type, uint64_t offset) {
    if (type->element && type->element->size)
        return pointer_at(type->element, offset % type->element->size);
    if (type->kind == TYPE_STRUCT)
        ARRAY_EACH(member, &type->members)
            if (offset - member->bit_offset / 8 < member->type->size && member->type->size > 1)
                return pointer_at(member->type, offset - member->bit_offset / 8);
    return type->kind == TYPE_POINTER && !offset ? type : NULL;
}

static void receive_store(struct trace *trace, holder_list *holders, uint64_t address) {
    struct static_place place;
    if (find_static(trace->space, NULL, address + trace->bias, &place) && place.variable &&
        place.variable->type)
        ARRAY_PUSH(holders, {place.module, place.variable->type, place.start - trace->bias,
                             .name = place.variable->symbol->name, .rank = NAMED_BY_GLOBAL});
    ARRAY_EACH(holder, holders) {
        uint64_t offset = address - holder->start;
        struct type *pointer =
            holder->type && offset < holder->type->size ? pointer_at(holder->type, offset) : NULL;
        if (!pointer)
            continue;
        AUTO_TEXT struct text name = {0};
        enum name_rank rank = add_pointer_name(&name, holders, holder, offset);
        receiver_offer(trace->receiver, type_target(holder->module, pointer), &name, rank);
    }
}

// A parameter of an inlined function, or a wrapper's `void *`, is seldom the block's own name.
static void look_round(struct trace *trace) {
    AUTO_ARRAY holder_list holders = {0};
    list_holders(trace, &holders);
    ARRAY_EACH(holder, &holders) {
        if (!holder->is_pointed_to || holder->start != DRY_RUN_POINTER)
            continue;
        AUTO_TEXT struct text name = {0};
        enum name_rank rank = add_holder_name(&name, &holders, holder);
        bool says_little = holder->rank == NAMED_BY_PARAMETER || !holder->type;
        receiver_offer(trace->receiver, holder->type, &name,
                       rank && says_little ? NAMED_BY_PARAMETER : rank);
    }
    if (trace->run.pointer_stored_at)
        receive_store(trace, &holders, trace->run.pointer_stored_at);
}

static void step_over_call(struct trace *trace, uint64_t callee) {
    const struct architecture *architecture = trace->architecture;
    const struct symbol *symbol = symbol_table_find(&trace->module->symbols.functions, callee);
    bool passes = symbol && ANY_RUNTIME_LISTS(trace->module->set->runtimes, pass_throughs,
                                              name_equals, symbol->name);
    uint64_t argument = *register_in(trace, architecture->first_argument);
    for (unsigned number = 0; number < architecture->register_count; number++)
        if (number != architecture->sp && !(architecture->preserved >> number & 1))
            *register_in(trace, number) = dry_run_unknown(&trace->run);
    if (passes)
        *register_in(trace, architecture->result) = argument;
}

// Returns whether the function returns the block.
static bool follow(struct trace *trace, const struct symbol *function) {
    struct dry_run *run = &trace->run;
    for (unsigned step = 0; step < STEP_LIMIT; step++) {
        look_round(trace);
        uint8_t bytes[LONGEST_INSTRUCTION];
        uint64_t pc = run->pc, size = min_u64(sizeof bytes, function->start + function->size - pc);
        struct outline outline;
        if (!size || !image_read(trace->module->image, pc, bytes, size) ||
            !dry_run_step(run, bytes, size, &outline) || outline.flow == FLOW_JUMP_REGISTER ||
            outline.flow == FLOW_JUMP_TABLE)
            return false;
        bool is_tail_call =
            outline.flow == FLOW_JUMP && run->pc - function->start >= function->size;
        if (outline.flow == FLOW_CALL || is_tail_call)
            step_over_call(trace, outline.direct ? pc + (uint64_t)outline.target : 0);
        if (outline.flow == FLOW_LEAVE || is_tail_call)
            return *register_in(trace, trace->architecture->result) == DRY_RUN_POINTER;
        if (run->pc - function->start >= function->size)
            return false;
    }
    return false;
}

void find_receiver(struct space *space, uint64_t return_address, struct receiver *receiver) {
    const struct architecture *architecture = space->program->architecture;
    struct code_address code;
    receiver->is_returned = receiver->is_only_passed_on = false;
    if (!architecture || !find_code_address(space, return_address - 1, &code) ||
        !module_is_intact(code.module) ||
        code.module->image->header.e_machine != architecture->elf_machine)
        return;
    const struct symbol *function = symbols_find_code(&code.module->symbols, code.address);
    AUTO_ARRAY die_list scopes = {0};
    find_scopes(code, &scopes);
    if (!function || !scopes.count)
        return;
    struct trace trace = {space, architecture, code.module, return_address - 1 - code.address,
                          .receiver = receiver};
    dry_run_init(&trace.run, isa_named(architecture->name), code.address + 1);
    *register_in(&trace, architecture->result) = DRY_RUN_POINTER;
    receiver->is_returned = follow(&trace, function);
    dry_run_deinit(&trace.run);
    if (receiver->is_returned) {
        const struct type *result = type_of(code.module, scopes.items);
        receiver->is_only_passed_on = result && !strcmp(result->name, "void *") &&
                                      !receiver->type && receiver->rank < NAMED_BY_GLOBAL;
        receiver->type = pointed_type_of(code.module, scopes.items) ?: receiver->type;
        if (receiver->rank ==
            NAMED_BY_LOCAL) // such as `result`, which any name of the caller's beats
            receiver->rank = NAMED_BY_PARAMETER;
    }
    // An inlined function has no return to see. One that keeps the block nowhere hands it on.
    for (size_t i = scopes.count; i-- > 1 && !receiver->type && receiver->rank < NAMED_BY_LOCAL;)
        if (dwarf_tag(&scopes.items[i]) == DW_TAG_inlined_subroutine && !receiver->name)
            receiver->type = pointed_type_of(code.module, &scopes.items[i]);
}

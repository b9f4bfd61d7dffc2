#include "program/stack/lost_frame.h"

#include "program/stack/calls.h"

enum {
    WORD = 8
};

struct caller {
    struct module *module;
    uint64_t return_address; // the module's own
};

static bool find_caller(const struct space *space, const struct machine_state *state, uint64_t slot,
                        struct caller *caller) {
    uint64_t address;
    const struct mapping *code =
        state_read_word(state, slot, &address) ? space_find(space, address) : NULL;
    if (!code || !code->executable || !code->module || !module_symbols(code->module))
        return false;
    *caller = (struct caller){code->module, address - mapping_bias(code)};
    return true;
}

static bool calls_directly(struct caller caller, const struct module *module,
                           const struct symbol *function) {
    uint64_t target = direct_call_target(caller.module, caller.return_address);
    if (caller.module == module && target == function->start)
        return true;
    const struct symbol *stub = symbol_table_find(&caller.module->symbols.functions, target);
    return stub && stub->is_stub && function->name && !strcmp(stub->name, function->name);
}

static void forget_sizes(void *sizes) {
    map_deinit(sizes);
}

static uint64_t frame_size(struct module *module, const struct symbol *function) {
    static const struct attachment_kind sizes_kind = {sizeof(struct map), forget_sizes};
    bool added;
    struct map_entry *entry =
        map_insert(attach(&module->attachments, &sizes_kind), function->start, 0, &added);
    if (added)
        entry->number = fixed_frame_size(module->image, function);
    return entry->number;
}

// A frame's unused bytes hold the return addresses of earlier calls. So any call is believed where
// the prologue puts the return address, but elsewhere only a call of this very function.
static uint64_t find_return_slot(const struct space *space, struct module *module,
                                 const struct symbol *function, const struct machine_state *state,
                                 int64_t offset) {
    uint64_t size = frame_size(module, function);
    uint64_t slot =
        state->registers[space->program->architecture->sp] + (size ? size + (uint64_t)offset : 0);
    struct caller caller;
    if (size && find_caller(space, state, slot, &caller) &&
        call_before(caller.module, caller.return_address).is_call)
        return slot;
    for (; slot - state->stack_start < state->stack_size; slot += WORD)
        if (find_caller(space, state, slot, &caller) && calls_directly(caller, module, function))
            return slot;
    return 0;
}

bool recover_frame_register(const struct space *space, const struct mapping *mapping,
                            uint64_t address, const struct frame_rule *rule,
                            struct machine_state *state) {
    const struct symbols *symbols = module_symbols(mapping->module);
    const struct symbol *function =
        symbols ? symbols_find_code(symbols, address - mapping_bias(mapping)) : NULL;
    const struct plain_rule *plain = &rule->plain;
    size_t saved = 0;
    while (saved < plain->slot_count && plain->slots[saved].number != rule->return_register)
        saved++;
    uint64_t slot =
        function && saved < plain->slot_count
            ? find_return_slot(space, mapping->module, function, state, plain->slots[saved].offset)
            : 0;
    if (slot)
        state_set_register(state, plain->frame_register,
                           slot - (uint64_t)plain->slots[saved].offset -
                               (uint64_t)plain->frame_offset);
    return slot;
}

#include "program/stack/late_stack.h"

#include "program/stack/calls.h"

#include <string.h>

struct function_place {
    struct module *module;
    const struct symbol *symbol; // NULL when the function is not known
    uint64_t bias;
};

static struct function_place function_at(struct space *space, uint64_t address) {
    const struct mapping *mapping = space_find_code(space, address);
    const struct symbols *symbols =
        mapping && mapping->module ? module_symbols(mapping->module) : NULL;
    if (!symbols)
        return (struct function_place){0};
    uint64_t bias = mapping_bias(mapping);
    return (struct function_place){mapping->module, symbols_find_code(symbols, address - bias),
                                   bias};
}

static void cut_off_callers(uint64_t pc, struct unwound *frames) {
    frames->addresses[0] = pc;
    frames->count = 1;
    frames->is_complete = false;
}

// The function's innermost frame is the sampled one. If it has returned, its callers are unknown.
void fit_late_frames(struct space *space, uint64_t pc, struct unwound *frames) {
    const struct symbol *sampled = function_at(space, pc).symbol;
    size_t place = 0;
    if (!sampled || !frames->count)
        return;
    while (place < frames->count && function_at(space, frames->addresses[place]).symbol != sampled)
        place++;
    if (place == frames->count) {
        cut_off_callers(pc, frames);
        return;
    }
    frames->count -= place;
    memmove(frames->addresses, frames->addresses + place, frames->count * sizeof pc);
}

// With another function's stack pointer, the return address that is found is a stray word, or
// that of a call to another function.
static bool first_caller_fits(struct space *space, const struct unwound *frames) {
    if (frames->count < 2)
        return false;
    struct function_place caller = function_at(space, frames->addresses[1]);
    if (!caller.module)
        return true;
    uint64_t return_address = frames->addresses[1] + 1 - caller.bias;
    uint64_t target = direct_call_target(caller.module, return_address);
    const struct symbol *called = target ? function_at(space, target + caller.bias).symbol : NULL;
    if (!called || called->is_stub)
        return call_before(caller.module, return_address).is_call;
    return called == function_at(space, frames->addresses[0]).symbol;
}

// The registers have `pc` in place of the interrupt's own. The others are the interrupt's, unless
// the hardware has recorded them too, and only a whole stack shows which.
void unwind_late(struct space *space, const struct machine_state *state, uint64_t pc,
                 struct unwound *frames) {
    unsigned counter = space->program->architecture->pc;
    struct machine_state interrupted = *state;
    if (frames->count)
        interrupted.registers[counter] = frames->addresses[0];
    bool has_come_at_once = frames->count && frames->addresses[0] == pc;
    if (has_come_at_once || interrupted.registers[counter] != pc) {
        unwind(space, &interrupted, false, frames);
        if (frames->is_complete || has_come_at_once || state->registers[counter] != pc) {
            fit_late_frames(space, pc, frames);
            return;
        }
    }
    unwind(space, state, false, frames);
    if (!first_caller_fits(space, frames))
        cut_off_callers(pc, frames);
}

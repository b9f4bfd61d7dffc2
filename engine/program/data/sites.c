#include "program/data/sites.h"

#include "program/data/declarations.h"
#include "program/stack/instructions.h"

#include <inttypes.h>

enum {
    THIN_FUNCTION_BYTES = 128
};

static const char *function_of(const struct catalog *catalog, uint64_t frame) {
    return catalog_function(catalog, catalog_frame(catalog, frame)->function)->name;
}

static bool is_allocator(const struct space *space, const char *function) {
    return ASK_RUNTIMES(space->program->modules.runtimes, is_allocator, function);
}

// The innermost frame at a call that is not an allocator's, or 0. `instruction` gets the call.
static uint64_t calling_frame(struct space *space, uint64_t return_address, uint64_t *instruction) {
    struct catalog *catalog = space->program->catalog;
    const struct mapping *mapping = space_find_code(space, return_address - 1);
    if (mapping && mapping->module && mapping->module->is_agent)
        return 0;
    *instruction = space_instruction(space, mapping, return_address - 1);
    uint64_t id = catalog_instruction(catalog, *instruction)->frame;
    for (; id; id = catalog_frame(catalog, id)->inlined_into)
        if (!is_allocator(space, function_of(catalog, id)))
            break;
    return id;
}

static bool is_unnamed(const struct catalog *catalog, const struct instruction_row *call) {
    const char *module = file_name_of(catalog_module(catalog, call->module)->path);
    const char *function = function_of(catalog, call->frame);
    return starts_with(function, module) && starts_with(function + strlen(module), "+0x");
}

// In a stripped library, only its caller can show that such a function is a wrapper.
static bool may_be_hidden_wrapper(const struct catalog *catalog, uint64_t instruction) {
    const struct instruction_row *call = catalog_instruction(catalog, instruction);
    return call->code_end && call->code_end - call->code_start <= THIN_FUNCTION_BYTES &&
           is_unnamed(catalog, call);
}

static bool is_call_by_allocator(struct space *space, uint64_t return_address) {
    const struct catalog *catalog = space->program->catalog;
    uint64_t instruction = 0;
    calling_frame(space, return_address, &instruction);
    return is_allocator(space,
                        function_of(catalog, catalog_instruction(catalog, instruction)->frame));
}

static bool only_passes_on(struct space *space, uint64_t return_address) {
    struct receiver receiver = {0};
    find_receiver(space, return_address, &receiver);
    free(receiver.name);
    return receiver.is_only_passed_on;
}

bool may_allocate_for_caller(struct space *space, uint64_t return_address) {
    uint64_t instruction;
    return !calling_frame(space, return_address, &instruction) ||
           may_be_hidden_wrapper(space->program->catalog, instruction) ||
           only_passes_on(space, return_address);
}

static uint64_t site_row(struct catalog *catalog, uint64_t frame_id, uint64_t instruction_id) {
    const struct frame_row *frame = catalog_frame(catalog, frame_id);
    const struct line_row *line = catalog_line(catalog, frame->line);
    const struct instruction_row *call = catalog_instruction(catalog, instruction_id);
    const char *function = catalog_function(catalog, frame->function)->name;
    const char *module = file_name_of(catalog_module(catalog, call->module)->path);
    const char *source = file_name_of(catalog_source(catalog, line->source)->path);
    AUTO_FREE char *place = frame->line ? format_string("%s:%" PRIu64, source, line->number)
                                        : format_string("%s+0x%" PRIx64, module, call->address + 1);

    AUTO_FREE char *name =
        is_unnamed(catalog, call) ? copy_string(place) : format_string("%s (%s)", function, place);
    return catalog_intern_site(catalog, &(struct site_row){name, frame_id});
}

static void describe_result(struct space *space, const struct heap_block *block, size_t call,
                            uint64_t frame, struct site *site) {
    site->return_address = block->chain[call];
    struct receiver *receiver = &site->receiver;
    bool is_returned = false;
    for (; !site->element && call < block->chain_length; call++) {
        find_receiver(space, block->chain[call], receiver);
        if (!receiver->is_returned)
            break;
        is_returned = true;
    }
    if (!is_returned && receiver->rank < NAMED_BY_LOCAL)
        find_declared_receiver(space, site->return_address,
                               *catalog_frame(space->program->catalog, frame), site->element,
                               receiver);
}

struct site describe_site(struct space *space, const struct heap_block *block) {
    struct catalog *catalog = space->program->catalog;
    struct site site = {0};
    uint64_t instruction = 0, frame = 0;
    for (size_t i = 0; i < block->chain_length && !frame; i++) {
        frame = calling_frame(space, block->chain[i], &instruction);
        if (frame && i + 1 < block->chain_length && may_be_hidden_wrapper(catalog, instruction) &&
            is_call_by_allocator(space, block->chain[i + 1]))
            frame = 0;
        if (frame && i + 1 < block->chain_length && only_passes_on(space, block->chain[i]))
            frame = 0;
        site.element = site.element ?: allocator_type(space, block->chain[i]);
        if (frame)
            describe_result(space, block, i, frame, &site);
    }
    if (!frame && instruction) { // the chain ends among wrappers, so the outermost must do
        frame = catalog_instruction(catalog, instruction)->frame;
        while (catalog_frame(catalog, frame)->inlined_into)
            frame = catalog_frame(catalog, frame)->inlined_into;
    }
    site.row = frame ? site_row(catalog, frame, instruction) : 0;
    return site;
}

#include "program/stack/tail_calls.h"

#include "program/elf/frames.h"
#include "program/stack/calls.h"

// Bytes that only look like a call do not lead to the start of a named function.
static const struct symbol *called_symbol(struct module *module, uint64_t call) {
    const struct symbols *symbols = module_symbols(module);
    uint64_t target = symbols ? direct_call_target(module, call + 1) : 0;
    const struct symbol *symbol = target ? symbol_table_find(&symbols->functions, target) : NULL;
    return symbol && symbol->start == target && module_is_intact(module) ? symbol : NULL;
}

// Where the next frame has a name, it may be a variant that the loader chose, such as __memmove_avx
// for memcpy, and then no function is missing.
static const struct symbol *behind_stub(const struct symbol *stub, struct module *library,
                                        uint64_t address) {
    const struct symbols *symbols = module_symbols(library);
    const struct symbol *next = symbols ? symbol_table_find(&symbols->functions, address) : NULL;
    if (!symbols || (next && !strcmp(next->name, stub->name)))
        return NULL;
    const struct symbol *found = NULL;
    size_t length = strlen(stub->name);
    ARRAY_EACH(symbol, &symbols->functions) {
        if (symbol->is_stub || strncmp(symbol->name, stub->name, length) != 0 ||
            (symbol->name[length] && symbol->name[length] != '@'))
            continue;
        if (next && (found || symbol->is_indirect)) // several versions, or variants
            return NULL;
        found = found ?: symbol;
    }
    return found;
}

// Without what was inlined at the function's start, which has long been left.
static uint64_t entry_instruction(struct module *module, const struct symbol *symbol) {
    struct catalog *catalog = module->set->catalog;
    uint64_t first = module_instruction(module, symbol->start);
    struct instruction_row row = *catalog_instruction(catalog, first);
    struct frame_row frame = {.function = catalog_outermost_frame(catalog, first)->function};
    frame.line = catalog_function(catalog, frame.function)->line;
    row.frame = catalog_intern_frame(catalog, &frame);
    return catalog_intern_instruction(catalog, &row);
}

static const char *function_of(const struct catalog *catalog, uint64_t instruction) {
    return catalog_function(catalog, catalog_outermost_frame(catalog, instruction)->function)->name;
}

static uint64_t work_out(struct space *space, struct module *module, uint64_t call, uint64_t next,
                         uint64_t callee) {
    const struct catalog *catalog = module->set->catalog;
    const struct symbol *symbol = called_symbol(module, call);
    const struct instruction_row found = *catalog_instruction(catalog, callee);
    if (symbol && symbol->is_stub) {
        const struct mapping *mapping = space_find(space, next);
        module = mapping ? mapping->module : NULL;
        symbol = module ? behind_stub(symbol, module, found.address) : NULL;
    }
    if (!symbol || (found.module == module_row(module) && found.code_start == symbol->start))
        return 0;
    uint64_t called = entry_instruction(module, symbol);
    // A function's cold part has its name and other bounds.
    return strcmp(function_of(catalog, called), function_of(catalog, callee)) ? called : 0;
}

static void forget_calls(void *calls) {
    map_deinit(calls);
}

uint64_t tail_caller(struct space *space, uint64_t call, uint64_t next, uint64_t callee) {
    static const struct attachment_kind calls_kind = {sizeof(struct map), forget_calls};
    const struct mapping *mapping = space_find_code(space, call);
    if (!mapping || mapping_is_generated(mapping) || mapping->module->is_agent)
        return 0;
    struct module *module = mapping->module;
    const struct catalog *catalog = module->set->catalog;
    uint64_t own = call - mapping_bias(mapping);
    bool added;
    struct map_entry *entry =
        map_insert(attach(&module->attachments, &calls_kind), own,
                   catalog_outermost_frame(catalog, callee)->function, &added);
    if (added)
        entry->number = work_out(space, module, own, next, callee);
    return entry->number;
}

#include "program/stack/tail_calls.h"

#include "program/elf/frames.h"
#include "program/stack/calls.h"

// Bytes that only look like a call do not lead to the start of a named function.
static uint64_t called_instruction(struct module *module, uint64_t call) {
    const struct symbols *symbols = module_symbols(module);
    uint64_t target = symbols ? direct_call_target(module->image, call + 1) : 0;
    const struct symbol *symbol = target ? symbol_table_find(&symbols->functions, target) : NULL;
    if (!symbol || symbol->start != target || symbol->is_stub || !module_is_intact(module))
        return 0;
    // Without what was inlined at its start, which has long been left.
    struct catalog *catalog = module->set->catalog;
    struct instruction_row row = *catalog_instruction(catalog, module_instruction(module, target));
    uint64_t function =
        catalog_outermost_frame(catalog, module_instruction(module, target))->function;
    row.frame = catalog_intern_frame(
        catalog, &(struct frame_row){.function = function,
                                     .line = catalog_function(catalog, function)->line});
    return catalog_intern_instruction(catalog, &row);
}

static void forget_calls(void *calls) {
    map_deinit(calls);
}

uint64_t tail_caller(struct space *space, uint64_t call, uint64_t callee) {
    static const struct attachment_kind calls_kind = {sizeof(struct map), forget_calls};
    const struct mapping *mapping = space_find_code(space, call);
    if (!mapping || mapping_is_generated(mapping) || mapping->module->is_agent)
        return 0;
    struct module *module = mapping->module;
    bool added;
    struct map_entry *entry = map_insert(attach(&module->attachments, &calls_kind),
                                         call - mapping_bias(mapping), 0, &added);
    if (added)
        entry->number = called_instruction(module, entry->key);
    if (!entry->number)
        return 0;
    const struct catalog *catalog = module->set->catalog;
    const struct instruction_row *called = catalog_instruction(catalog, entry->number),
                                 *found = catalog_instruction(catalog, callee);
    if (called->module == found->module && called->code_start == found->code_start)
        return 0;
    // A function's cold part has its name and other bounds.
    const char *name =
        catalog_function(catalog, catalog_outermost_frame(catalog, callee)->function)->name;
    return strcmp(name,
                  catalog_function(catalog, catalog_frame(catalog, called->frame)->function)->name)
               ? entry->number
               : 0;
}

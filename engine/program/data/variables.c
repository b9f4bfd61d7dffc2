#include "program/data/variables.h"

#include "program/data/thread_local.h"

enum {
    CONTROL_BLOCK_BYTES = 64, // at the thread pointer, with the stack protector's canary
    RELOCATE_EVERY =
        256, // uses, since a library gets its thread-local block when first it needs it
};

// By start and whether it is thread-local.
static const struct attachment_kind variables_kind = {sizeof(struct map), map_free_pointers};

static struct variable *describe(struct module *module, const struct symbol *symbol,
                                 bool is_thread_local) {
    struct variable *variable = NEW(struct variable);
    variable->symbol = symbol;
    struct debug_info *info = module_debug_info(module);
    Dwarf_Die die;
    if (info && debug_info_variable(info, symbol->start, is_thread_local, &die))
        variable->type = type_of(module, &die);
    if (variable->type && variable->type->size > symbol->size)
        variable->type = NULL; // the compiler has split or shrunk it
    return variable;
}

uint64_t variable_row(const struct static_place *place) {
    struct catalog *catalog = place->module->set->catalog;
    struct variable *variable = place->variable;
    if (variable->row)
        return variable->row;
    AUTO_FREE char *name = readable_name(variable->symbol->name);
    struct variable_row row = {module_row(place->module), name, variable->symbol->size,
                               type_row(catalog, variable->type), place->is_thread_local};
    return variable->row = catalog_intern_variable(catalog, &row);
}

static void find_variable(struct static_place *place, uint64_t address, uint64_t bias) {
    struct module *module = place->module;
    const struct symbols *symbols = module_symbols(module);
    if (!symbols)
        return;
    const struct symbol *symbol = symbol_table_find(
        place->is_thread_local ? &symbols->thread_locals : &symbols->variables, address - bias);
    if (!symbol)
        return;
    struct map_entry *entry = map_insert(attach(&module->attachments, &variables_kind),
                                         symbol->start, place->is_thread_local, NULL);
    if (!entry->pointer && module_is_intact(module))
        entry->pointer = describe(module, symbol, place->is_thread_local);
    place->variable = entry->pointer;
    place->start = symbol->start + bias;
}

bool find_static(struct space *space, const struct mapping *mapping, uint64_t address,
                 struct static_place *place) {
    const struct mapping *code = space_find_owner(space, mapping, address);
    if (!code)
        return false;
    *place = (struct static_place){.module = code->module, .bias = mapping_bias(code)};
    find_variable(place, address, place->bias);
    return true;
}

static void locate_blocks(struct thread *thread) {
    struct space *space = thread_space(thread);
    if (thread->local_block_uses++ % RELOCATE_EVERY &&
        thread->local_blocks_age == space->code_changes)
        return;
    thread->local_blocks_age = space->code_changes;
    thread->local_blocks.count = 0;
    ARRAY_EACH(mapping, &space->mappings) {
        const struct image *image =
            mapping->executable && mapping->module ? module_image(mapping->module) : NULL;
        if (!image || !image->thread_locals.p_memsz)
            continue;
        uint64_t start = thread_local_block(thread, mapping);
        if (start)
            ARRAY_PUSH(&thread->local_blocks,
                       {start, image->thread_locals.p_memsz, mapping->module});
    }
}

bool find_thread_local(struct thread *thread, uint64_t address, struct static_place *place) {
    if (!thread_pointer(thread))
        return false;
    locate_blocks(thread);
    ARRAY_EACH(block, &thread->local_blocks) {
        if (address - block->start < block->size) {
            *place = (struct static_place){.module = block->module, .is_thread_local = true};
            find_variable(place, address, block->start);
            return true;
        }
    }
    *place = (struct static_place){.is_thread_local = true};
    return address - thread->pointer < CONTROL_BLOCK_BYTES;
}

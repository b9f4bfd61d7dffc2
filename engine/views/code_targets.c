#include "views/code_targets.h"

#include "base/text.h"
#include "labels/names.h"

#include <inttypes.h>
#include <string.h>

void code_targets_init(struct code_targets *targets, const struct catalog *catalog,
                       const struct instruction_row *code) {
    *targets = (struct code_targets){catalog, code};
    const struct module_row *module = catalog_module(catalog, code->module);
    CLEANUP(image_cleanup)
    struct image *image = *module->build_id ? image_open(module->path) : NULL;
    AUTO_FREE char *identity = image ? image_identity(image) : NULL;
    if (!identity || strcmp(identity, module->build_id) != 0)
        return;
    symbols_load(&targets->symbols, image, NULL);
    symbols_sort(&targets->symbols);
    slots_init(&targets->slots, image);
    targets->image = TAKE(image);
}

void code_targets_deinit(struct code_targets *targets) {
    symbols_deinit(&targets->symbols);
    slots_deinit(&targets->slots);
    image_cleanup(&targets->image);
}

// Both disassemblers print what is relative to the instruction as a whole address: a bare number on
// x86-64, as in `call 0x8960` and `mov 0x4040, %rax`, and `bl #0x8960` on AArch64.
uint64_t printed_address(const char *instruction) {
    static const char *const arm_takers[] = {"b ", "bl ", "b.", "adr "};
    bool is_taker = false;
    for (size_t i = 0; i < COUNT_OF(arm_takers); i++)
        is_taker |= starts_with(instruction, arm_takers[i]);
    for (const char *at = instruction; (at = strstr(at, "0x")); at++) {
        char *end;
        uint64_t address = strtoull(at, &end, 16);
        if (at > instruction && strchr(is_taker ? "#" : " *", at[-1]) && (!*end || *end == ','))
            return address;
    }
    return 0;
}

static char *symbol_name(const struct symbol *symbol, uint64_t address) {
    AUTO_FREE char *readable = readable_name(symbol->name);
    struct text name = {0};
    text_add_printable(&name, readable);
    text_add(&name, symbol->is_stub ? "@plt" : "");
    if (address > symbol->start)
        text_format(&name, "+0x%" PRIx64, address - symbol->start);
    return text_take(&name);
}

// The recording names the functions that it met, also where the file is stripped or gone.
static char *sampled_function(const struct code_targets *targets, uint64_t address) {
    const struct catalog *catalog = targets->catalog;
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_INSTRUCTIONS); id++) {
        const struct instruction_row *row = catalog_instruction(catalog, id);
        if (row->code_start == address && row->module == targets->code->module)
            return name_of_row(catalog, TABLE_FUNCTIONS,
                               catalog_outermost_frame(catalog, id)->function);
    }
    return NULL;
}

static char *name_at(const struct code_targets *targets, uint64_t address) {
    const struct symbol *symbol = symbol_table_find(&targets->symbols.functions, address)
                                      ?: symbol_table_find(&targets->symbols.variables, address);
    return symbol ? symbol_name(symbol, address) : sampled_function(targets, address);
}

static char *name_in_slot(const struct code_targets *targets, uint64_t slot) {
    const char *symbol = slot_name(&targets->slots, slot);
    uint64_t address = slot_address(&targets->slots, slot);
    AUTO_FREE char *name = symbol    ? symbol_name(&(struct symbol){.name = symbol}, 0)
                           : address ? name_at(targets, address)
                                     : NULL;
    return name ? format_string("%s@got", name) : NULL;
}

char *code_target_name(const struct code_targets *targets, uint64_t address) {
    if (!address || (address > targets->code->code_start && address < targets->code->code_end))
        return NULL;
    return name_in_slot(targets, address) ?: name_at(targets, address);
}

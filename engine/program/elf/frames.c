#include "program/elf/frames.h"

#include "program/elf/debug_info.h"
#include "program/elf/source_file.h"

#include <dwarf.h>
#include <inttypes.h>

uint64_t plain_frame(struct catalog *catalog, uint64_t module, const char *name, uint64_t offset) {
    const char *file = file_name_of(catalog_module(catalog, module)->path);
    AUTO_FREE char *place = name ? NULL : format_string("%s+0x%" PRIx64, file, offset);
    struct function_row function = {.module = module, .name = name ?: place};
    return catalog_intern_frame(
        catalog, &(struct frame_row){.function = catalog_intern_function(catalog, &function)});
}

static uint64_t source_row(struct module *module, Dwarf_Die *unit, const char *name) {
    struct map_entry *entry = map_insert(&module->sources, (uintptr_t)name, 0, NULL);
    if (entry->number)
        return entry->number;
    AUTO_FREE char *path = source_path(die_string(unit, DW_AT_comp_dir), name);
    struct source_row row = {.path = path};
    if (!module->root) // a container's paths mean other files here
        row.hash = source_hash(path, file_date(&module->image->status.st_mtim));
    return entry->number = catalog_intern_source(module->set->catalog, &row);
}

static uint64_t line_row(struct module *module, Dwarf_Die *unit, const char *file,
                         uint64_t number) {
    if (!file || !number)
        return 0;
    struct line_row row = {source_row(module, unit, file), number};
    return catalog_intern_line(module->set->catalog, &row);
}

// The line that a pair of attributes names. The file's number counts in the attribute's own unit.
static uint64_t attributed_line(struct module *module, Dwarf_Die *die, unsigned file_attribute,
                                unsigned line_attribute) {
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    size_t count;
    if (dwarf_formudata(dwarf_attr_integrate(die, file_attribute, &attribute), &index) ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, &count) || index >= count)
        return 0;
    return line_row(module, &unit, dwarf_filesrc(files, index, NULL, NULL),
                    die_number(die, line_attribute, 0));
}

static uint64_t line_at(struct module *module, struct debug_info *info, uint64_t address) {
    Dwarf_Die unit;
    Dwarf_Line *line =
        debug_info_unit(info, address, &unit) ? dwarf_getsrc_die(&unit, address) : NULL;
    int number;
    if (!line || dwarf_lineno(line, &number) || number < 0)
        return 0;
    return line_row(module, &unit, dwarf_linesrc(line, NULL, NULL), (uint64_t)number);
}

static bool is_directly_in(struct debug_info *info, uint64_t address, const die_list *scopes) {
    AUTO_ARRAY die_list others = {0};
    debug_info_scopes(info, address, &others);
    return others.count &&
           others.items[others.count - 1].addr == scopes->items[scopes->count - 1].addr;
}

// A compiler gives line 0 to an instruction that it has made of several lines. The nearest
// instruction of the same scope that has a line then stands in.
static uint64_t line_near(struct module *module, struct debug_info *info, uint64_t address,
                          const die_list *scopes) {
    enum {
        REACH = 32
    }; // bytes
    uint64_t line = line_at(module, info, address);
    for (uint64_t step = 2; !line && scopes->count && step < 2 * REACH; step++) {
        uint64_t near = step % 2 ? address - step / 2 : address + step / 2;
        line = is_directly_in(info, near, scopes) ? line_at(module, info, near) : 0;
    }
    return line;
}

static char *function_name(struct debug_info *info, Dwarf_Die *die) {
    const char *linked =
        die_string(die, DW_AT_linkage_name) ?: die_string(die, DW_AT_MIPS_linkage_name);
    if (linked && (starts_with(linked, "_Z") || starts_with(linked, "_R")))
        return readable_name(linked);
    return debug_info_name(info, die);
}

static char *symbol_name(const struct symbol *symbol) {
    if (!symbol || !symbol->name || !*symbol->name)
        return NULL;
    AUTO_FREE char *name = readable_name(symbol->name);
    return symbol->is_stub ? format_string("%s@plt", name) : TAKE(name);
}

// An inlined copy is known by the entry that it copies, so that all copies share one row.
static uint64_t function_row(struct module *module, Dwarf_Die *die, const char *symbol) {
    Dwarf_Die origin;
    if (!die_reference(die, DW_AT_abstract_origin, &origin))
        origin = *die;
    uint64_t symbol_key = symbol ? hash_bytes(symbol, strlen(symbol)) : 0;
    const struct map_entry *known =
        map_find(&module->functions, (uintptr_t)origin.addr, symbol_key);
    if (known)
        return known->number;
    // A C symbol is the name that callers use; DWARF may have an internal one, as in libc.
    AUTO_FREE char *name = function_name(module->debug_info, &origin);
    bool prefer_symbol = symbol && (!name || !strstr(name, "::"));
    struct function_row row = {
        .module = module_row(module),
        .name = prefer_symbol ? symbol : name ?: "{unnamed}",
        .line = attributed_line(module, &origin, DW_AT_decl_file, DW_AT_decl_line)};
    Dwarf_Addr entry;
    if (!row.line &&
        !dwarf_entrypc(&origin, &entry)) // as for what a compiler made of an OpenMP region
        row.line = line_at(module, module->debug_info, entry);
    uint64_t id = catalog_intern_function(module->set->catalog, &row);
    return map_insert(&module->functions, (uintptr_t)origin.addr, symbol_key, NULL)->number = id;
}

static uint64_t innermost_frame(struct module *module, const struct symbol *symbol,
                                uint64_t address) {
    struct catalog *catalog = module->set->catalog;
    struct debug_info *info = module_debug_info(module);
    AUTO_FREE char *name = symbol_name(symbol);
    AUTO_ARRAY die_list scopes = {0};
    if (info)
        debug_info_scopes(info, address, &scopes);
    uint64_t told =
        scopes.count ? 0 : ASK_RUNTIMES(module->set->runtimes, module_frame, module, address);
    if (told)
        return told;
    struct frame_row frame = {0};
    if (scopes.count) {
        frame.function = function_row(module, &scopes.items[0], name);
    } else {
        uint64_t plain =
            plain_frame(catalog, module_row(module), name, symbol ? symbol->start : address);
        frame = *catalog_frame(catalog, plain);
    }
    ARRAY_EACH(scope, &scopes) {
        if (dwarf_tag(scope) != DW_TAG_inlined_subroutine)
            continue;
        frame.line = attributed_line(module, scope, DW_AT_call_file, DW_AT_call_line);
        frame.inlined_into = catalog_intern_frame(catalog, &frame);
        frame.function = function_row(module, scope, NULL);
    }
    frame.line = info ? line_near(module, info, address, &scopes) : 0;
    return catalog_intern_frame(catalog, &frame);
}

uint64_t module_instruction(struct module *module, uint64_t address) {
    struct map_entry *entry = map_insert(&module->instructions, address, 0, NULL);
    if (entry->number)
        return entry->number;
    const struct symbols *symbols = module_seems_intact(module) ? module_symbols(module) : NULL;
    const struct symbol *symbol = symbols ? symbols_find_code(symbols, address) : NULL;
    struct instruction_row row = {.module = module_row(module),
                                  .address = address,
                                  .frame = innermost_frame(module, symbol, address),
                                  .code_start = symbol ? symbol->start : 0,
                                  .code_end = symbol ? symbol->start + symbol->size : 0};
    entry->number = catalog_intern_instruction(module->set->catalog, &row);
    if (symbol)
        ARRAY_PUSH(&module->unarchived, entry->number);
    return entry->number;
}

#include "runtimes/go/binary.h"

#include "program/elf/source_file.h"

enum {
    WORD = 8,
    // Words of the runtime's `moduledata`, which starts with a pointer to the table.
    MODULE_NAMES = 1,
    MODULE_TEXT = 22,
    MODULE_INLINE_TREES_1_18 = 38,
    MODULE_INLINE_TREES = 40,
    MODULE_WORDS,
};

// From an address to the end of its section.
static struct cursor bytes_from(const struct image *image, uint64_t address) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_PROGBITS &&
            header.sh_flags & SHF_ALLOC && address - header.sh_addr < header.sh_size) {
            struct cursor bytes = section_bytes(section);
            cursor_take(&bytes, address - header.sh_addr);
            return cursor_split(&bytes, cursor_left(&bytes));
        }
    }
    return (struct cursor){0};
}

// Returns its address, or 0. A C linker leaves it somewhere inside .data.rel.ro.
static uint64_t find_table(const struct image *image, struct go_table *table) {
    for (const char *const *name = NAMES(".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro");
         *name; name++) {
        GElf_Shdr header;
        struct cursor bytes = section_bytes(image_section(image, *name, &header));
        for (size_t at = 0; at + WORD < bytes.size; at += WORD)
            if (bytes.bytes[at + 3] == 0xff &&
                go_table_init(table, cursor_over(bytes.bytes + at, bytes.size - at)))
                return header.sh_addr + at;
    }
    return 0;
}

static void read_module_data(const struct image *image, uint64_t address, struct go_table *table) {
    uint64_t names = address + bytes_from(image, address).size - table->names.size;
    const uint64_t start[MODULE_NAMES + 1] = {address, names};
    for (const char *const *name = NAMES(".go.module", ".noptrdata"); *name; name++) {
        struct cursor data = section_bytes(image_section(image, *name, NULL));
        const uint8_t *found =
            data.size ? memmem(data.bytes, data.size, start, sizeof start) : NULL;
        uint64_t words[MODULE_WORDS];
        if (!found || (size_t)(data.bytes + data.size - found) < sizeof words)
            continue;
        memcpy(words, found, sizeof words);
        table->text_start = words[MODULE_TEXT];
        table->inline_trees = bytes_from(
            image, words[table->is_before_1_20 ? MODULE_INLINE_TREES_1_18 : MODULE_INLINE_TREES]);
        return;
    }
}

static void describe(const struct image *image, struct go_binary *binary) {
    binary->is_go =
        image_section(image, ".go.buildinfo", NULL) || image_section(image, ".gopclntab", NULL);
    uint64_t address = binary->is_go ? find_table(image, &binary->table) : 0;
    if (!address)
        return;
    read_module_data(image, address, &binary->table);
    const GElf_Phdr *text = image_segment(image, binary->table.text_start);
    binary->has_table = binary->table.text_start && text && text->p_flags & PF_X;
}

const struct go_binary *go_binary_of(struct module *module) {
    static const struct attachment_kind kind = {sizeof(struct go_binary)};
    static const struct go_binary none;
    if (!module || !module_image(module) || module->state != MODULE_OPEN)
        return &none;
    struct go_binary *binary = find_attached(&module->attachments, &kind);
    if (!binary && module_is_intact(module))
        describe(module->image, binary = attach(&module->attachments, &kind));
    return binary ?: &none;
}

bool go_code_at(const struct mapping *mapping, uint64_t address, struct go_code *code) {
    const struct go_binary *binary = go_binary_of(mapping ? mapping->module : NULL);
    if (!mapping || !binary->has_table)
        return false;
    code->table = &binary->table;
    code->address = address - mapping_bias(mapping);
    return go_function_at(code->table, code->address, &code->function);
}

void go_add_symbols(struct module *module) {
    const struct go_binary *binary = module->symbols.is_complete ? NULL : go_binary_of(module);
    struct go_function function;
    for (uint64_t i = 0; binary && binary->has_table && i < binary->table.function_count; i++)
        if (go_function_numbered(&binary->table, i, &function))
            ARRAY_PUSH(&module->symbols.functions,
                       {function.start, function.end - function.start, function.name});
}

static uint64_t line_row(struct module *module, const char *file, uint64_t number) {
    if (!*file || !number)
        return 0;
    struct catalog *catalog = module->set->catalog;
    struct map_entry *entry = map_insert(&module->sources, (uintptr_t)file, 0, NULL);
    if (!entry->number) {
        uint64_t built = file_date(&module->image->status.st_mtim);
        entry->number = catalog_intern_source(
            catalog, &(struct source_row){file, module->root ? 0 : source_hash(file, built)});
    }
    return catalog_intern_line(catalog, &(struct line_row){entry->number, number});
}

uint64_t go_module_frame(struct module *module, uint64_t address) {
    const struct go_binary *binary = go_binary_of(module);
    struct go_function function;
    if (!binary->has_table || !go_function_at(&binary->table, address, &function))
        return 0;
    struct catalog *catalog = module->set->catalog;
    struct go_place places[GO_INLINE_LIMIT];
    uint64_t frame = 0;
    for (size_t i = go_places_at(&binary->table, &function, address, places); i-- > 0;) {
        struct function_row row = {module_row(module), places[i].function};
        frame = catalog_intern_frame(
            catalog, &(struct frame_row){catalog_intern_function(catalog, &row),
                                         line_row(module, places[i].file, places[i].line), frame});
    }
    return frame;
}

// A stack ends where the runtime went over from a goroutine's to the thread's own.
enum step go_step(struct space *space, const struct mapping *mapping, uint64_t address,
                  struct machine_state *state) {
    const struct architecture *architecture = space->program->architecture;
    struct go_code code;
    uint64_t sp, back;
    if (!go_code_at(mapping, address, &code) || !state_register(state, architecture->sp, &sp))
        return STEP_DECLINED;
    if (code.function.flags & (GO_OUTERMOST | GO_SWITCHES_STACKS))
        return STEP_OUTERMOST;
    int64_t size = go_frame_size(code.table, &code.function, code.address);
    if (size < 0)
        return STEP_DECLINED;
    bool pushes = !has_link_register(architecture);
    if (!(pushes || size ? state_read_word(state, pushes ? sp + (uint64_t)size : sp, &back)
                         : state_register(state, architecture->return_register, &back)))
        return STEP_FAILED;
    state->known = 0; // a call keeps no register
    state_set_register(state, architecture->sp, sp + (uint64_t)size + (pushes ? WORD : 0));
    state_set_register(state, architecture->pc, back);
    return starts_with(code.function.name, "runtime.asyncPreempt") &&
                   code.function.flags & GO_ASSEMBLY
               ? STEP_INTERRUPTED
               : STEP_CALLED;
}

#include "program/stack/kernel.h"

#include "base/text.h"
#include "program/elf/frames.h"

#define KERNEL_PATH "[kernel.kallsyms]" // as perf names it, followed by a symbol of reference
#define KERNEL_MODULE "[kernel]"

enum {
    FUNCTION_LIMIT = 128 << 10, // a longer gap between symbols holds something else
    FILE_LIMIT = 256 << 20,
};

struct kernel {
    struct program *program;
    char *reference; // a symbol, and where it lay when recorded
    uint64_t reference_address;
    char *recorded_build_id;
    bool loaded;
    struct text names;
    symbol_table symbols; // a name may be followed by a tab and its [module]
    uint64_t shift;       // from recorded addresses to today's, after a reboot
    const char *hint;
    struct map instructions;
};

static void kernel_deinit(void *contents) {
    struct kernel *kernel = contents;
    text_deinit(&kernel->names);
    ARRAY_FREE(&kernel->symbols);
    map_deinit(&kernel->instructions);
    free(kernel->reference);
    free(kernel->recorded_build_id);
}

static struct kernel *kernel_of(struct program *program) {
    static const struct attachment_kind kind = {sizeof(struct kernel), kernel_deinit};
    struct kernel *kernel = attach(&program->attachments, &kind);
    kernel->program = program;
    return kernel;
}

void kernel_map(struct program *program, const struct mapping_report *report) {
    struct kernel *kernel = kernel_of(program);
    if (!report->path || !starts_with(report->path, KERNEL_PATH)) {
        struct mapping_report module = *report;
        module.executable = false; // its file is never read
        space_map(&kernel->program->kernel_space, &module, NO_NUMBER);
    } else if (!kernel->reference) {
        kernel->reference = copy_string(report->path + strlen(KERNEL_PATH));
        kernel->reference_address = report->offset;
        if (report->build_id_size)
            kernel->recorded_build_id = hex_string(report->build_id, report->build_id_size);
    }
}

static bool read_file(struct text *text, const char *path) {
    CLEANUP(error_cleanup) struct error *error = text_read_file(text, path, FILE_LIMIT);
    return !error && text->length;
}

static char *running_build_id(void) {
    AUTO_TEXT struct text file = {0};
    if (!read_file(&file, "/sys/kernel/notes"))
        return NULL;
    for (struct cursor notes = cursor_over(file.bytes, file.length); cursor_left(&notes);) {
        uint64_t name_size = cursor_u32(&notes), size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        const uint8_t *name = cursor_take(&notes, (name_size + 3) & ~3);
        const uint8_t *bytes = cursor_take(&notes, (size + 3) & ~3);
        if (!notes.overrun && type == NT_GNU_BUILD_ID && name_size == 4 && !memcmp(name, "GNU", 4))
            return hex_string(bytes, size);
    }
    return NULL;
}

// Returns the address of the symbol of reference, or 0.
static uint64_t read_symbols(struct kernel *kernel) {
    if (!read_file(&kernel->names, "/proc/kallsyms"))
        return 0;
    uint64_t reference = 0;
    char *rest = kernel->names.bytes;
    for (char *line; (line = strsep(&rest, "\n"));) {
        struct symbol symbol = {.start = strtoull(line, &line, 16)};
        if (!symbol.start || strnlen(line, 4) < 4)
            continue;
        symbol.name = line + 3;
        symbol.is_local = line[1] == 't';
        symbol.size = strchr("tTwW", line[1]) && strcmp(symbol.name, "_etext") != 0;
        if (kernel->reference && !strcmp(symbol.name, kernel->reference))
            reference = symbol.start;
        // A system call without arguments has its 32-bit entry at the same address.
        symbol.is_local |= starts_with(symbol.name, "__ia32_");
        if (!starts_with(symbol.name, "__pfx_")) // padding before a function
            ARRAY_PUSH(&kernel->symbols, symbol);
    }
    symbol_table_sort(&kernel->symbols);
    for (size_t i = 0; i < kernel->symbols.count; i++) {
        struct symbol *symbol = &kernel->symbols.items[i];
        uint64_t gap = i + 1 < kernel->symbols.count ? symbol[1].start - symbol->start : 0;
        symbol->size = symbol->size && gap <= FUNCTION_LIMIT ? gap : 0;
    }
    return reference;
}

static const char *load(struct kernel *kernel) {
    const struct program *program = kernel->program;
    const char *recorded =
        kernel->recorded_build_id ?: module_set_expected(&program->modules, KERNEL_PATH);
    AUTO_FREE char *running = running_build_id();
    if (!program->live && (!recorded || !build_ids_match(recorded, running)))
        return "the running kernel is not known to be the recorded one; import it where it was "
               "recorded";
    uint64_t reference = read_symbols(kernel);
    if (!kernel->symbols.count)
        return "/proc/kallsyms hides its addresses; run as root, or lower kernel.kptr_restrict";
    if (program->live)
        return "";
    if (reference && kernel->reference_address) {
        kernel->shift = reference - kernel->reference_address;
        return "";
    }
    ARRAY_FREE(&kernel->symbols);
    return "the recording does not say where the kernel lay; record as root";
}

static struct instruction_row describe(struct kernel *kernel, uint64_t address) {
    struct catalog *catalog = kernel->program->catalog;
    const struct mapping *mapping = space_find(&kernel->program->kernel_space, address);
    const struct symbol *symbol = symbol_table_find(&kernel->symbols, address + kernel->shift);
    const char *tab = symbol ? strchr(symbol->name, '\t') : NULL;
    if (kernel->shift && (tab || mapping)) // loadable modules move on their own
        symbol = NULL;
    struct module_row module = {.path = symbol && tab ? tab + 1 : KERNEL_MODULE,
                                .hint = kernel->hint};
    struct instruction_row row = {.address = address};
    if (!symbol && mapping && mapping->module) {
        module.path = mapping->module->path;
        row.address -= mapping->start;
    }
    row.module = catalog_intern_module(catalog, &module);
    AUTO_FREE char *name = NULL;
    if (symbol) {
        AUTO_FREE char *spelled = copy_substring(symbol->name, strcspn(symbol->name, "\t"));
        name = readable_name(spelled);
        row.code_start = symbol->start - kernel->shift;
        row.code_end = row.code_start + symbol->size;
    }
    row.frame = plain_frame(catalog, row.module, name, row.address);
    return row;
}

uint64_t kernel_instruction(struct program *program, uint64_t address) {
    struct kernel *kernel = kernel_of(program);
    struct map_entry *entry = map_insert(&kernel->instructions, address, 0, NULL);
    if (entry->number)
        return entry->number;
    if (!kernel->loaded)
        kernel->hint = load(kernel);
    kernel->loaded = true;
    struct instruction_row row = describe(kernel, address);
    return entry->number = catalog_intern_instruction(kernel->program->catalog, &row);
}

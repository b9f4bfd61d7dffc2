#include "labels/names.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

enum {
    NAMED_FRAMES = 4
};

static void add_instruction(struct text *name, const struct catalog *catalog, uint64_t id) {
    const struct instruction_row *instruction = catalog_instruction(catalog, id);
    const struct frame_row *frame = catalog_outermost_frame(catalog, id);
    const char *function = catalog_function(catalog, frame->function)->name;
    bool is_in_symbol = *function && !strstr(function, "+0x") &&
                        instruction->code_start <= instruction->address &&
                        instruction->address < instruction->code_end;
    if (is_in_symbol)
        text_format(name, "%s+0x%" PRIx64, function,
                    instruction->address - instruction->code_start);
    else if (instruction->module)
        text_format(name, "%s+0x%" PRIx64,
                    file_name_of(catalog_module(catalog, instruction->module)->path),
                    instruction->address);
    else
        text_format(name, "0x%" PRIx64, instruction->address);
}

static void add_line(struct text *name, const struct catalog *catalog, uint64_t id) {
    const struct line_row *line = catalog_line(catalog, id);
    text_format(name, "%s:%" PRIu64, file_name_of(catalog_source(catalog, line->source)->path),
                line->number);
}

// The innermost few functions, callee first, the inlined ones too.
static void add_stack(struct text *name, const struct catalog *catalog, uint64_t id) {
    for (int shown = 0; id; id = catalog_stack(catalog, id)->caller) {
        uint64_t next =
            catalog_instruction(catalog, catalog_stack(catalog, id)->instruction)->frame;
        do {
            if (shown == NAMED_FRAMES) {
                text_add(name, " < ...");
                return;
            }
            const struct frame_row *frame = catalog_frame(catalog, next);
            text_format(name, "%s%s", shown++ ? " < " : "",
                        catalog_function(catalog, frame->function)->name);
            next = frame->inlined_into;
        } while (next);
    }
}

static const char *plain_name(const struct catalog *catalog, enum catalog_table table,
                              uint64_t id) {
    switch (table) {
    case TABLE_COUNTERS:
        return catalog_counter(catalog, id)->name;
    case TABLE_PROCESSES:
        return catalog_process(catalog, id)->name;
    case TABLE_SPACES:
        return file_name_of(catalog_space(catalog, id)->program);
    case TABLE_THREADS:
        return catalog_thread(catalog, id)->name;
    case TABLE_MAPPINGS:
        return catalog_mapping(catalog, id)->path;
    case TABLE_MODULES:
        return file_name_of(catalog_module(catalog, id)->path);
    case TABLE_SOURCES:
        return catalog_source(catalog, id)->path;
    case TABLE_FUNCTIONS:
        return catalog_function(catalog, id)->name;
    case TABLE_TYPES:
        return catalog_type(catalog, id)->name;
    case TABLE_FIELDS:
        return catalog_field(catalog, id)->name;
    case TABLE_SYSCALLS:
        return catalog_syscall(catalog, id)->name;
    case TABLE_REGIONS:
        return catalog_region(catalog, id)->name;
    case TABLE_VARIABLES:
        return catalog_variable(catalog, id)->name;
    case TABLE_SITES:
        return catalog_site(catalog, id)->name;
    case TABLE_BLOCKS: {
        const struct block_row *block = catalog_block(catalog, id);
        return block->variable ? catalog_variable(catalog, block->variable)->name
                               : catalog_site(catalog, block->site)->name;
    }
    default:
        return "";
    }
}

char *name_of_row(const struct catalog *catalog, enum catalog_table table, uint64_t id) {
    if (!id || id > catalog_last_id(catalog, table))
        return NULL;
    AUTO_TEXT struct text name = {0};
    if (table == TABLE_INSTRUCTIONS)
        add_instruction(&name, catalog, id);
    else if (table == TABLE_LINES)
        add_line(&name, catalog, id);
    else if (table == TABLE_STACKS)
        add_stack(&name, catalog, id);
    else
        text_add(&name, plain_name(catalog, table, id));
    return name.length ? printable_copy(text_string(&name)) : NULL;
}

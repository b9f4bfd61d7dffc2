// Reads the table by which a Go program prints its own stacks (.gopclntab), as Go 1.18 and later
// write it for 64-bit machines. Stripping leaves it in place. Addresses are the module's own.
#pragma once

#include "base/cursor.h"

struct go_table { // borrows its bytes
    struct cursor names, units, files, values, functions;
    uint64_t function_count, text_start;
    unsigned instruction_size;
    bool is_before_1_20;
    struct cursor inline_trees; // the linker keeps these apart; may stay empty
};

// False for anything but such a table. `text_start` is 0 where the header leaves it out.
bool go_table_init(struct go_table *table, struct cursor bytes);

enum go_function_flag {
    GO_OUTERMOST = 1,
    GO_SWITCHES_STACKS = 2,
    GO_ASSEMBLY = 4,
};

struct go_function {
    uint64_t start, end;
    const char *name;
    unsigned flags;
    uint32_t first_file_of_unit;
    uint32_t frame_sizes, files, lines, inline_indexes; // offsets in `values`; 0 for none
    uint32_t inline_tree;
};

bool go_function_numbered(const struct go_table *table, uint64_t index,
                          struct go_function *function);
bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *function);

// How far the stack pointer has moved since the function's entry, or -1.
int64_t go_frame_size(const struct go_table *table, const struct go_function *function,
                      uint64_t address);

enum {
    GO_INLINE_LIMIT = 64
};

struct go_place {
    const char *function, *file; // the file may be ""
    uint32_t line;
};

// The calls that are inlined at an address, innermost first, and last the function itself.
size_t go_places_at(const struct go_table *table, const struct go_function *function,
                    uint64_t address, struct go_place places[GO_INLINE_LIMIT]);

// Tables of named address ranges, and how an ELF file fills them.
#pragma once

#include "program/elf/image.h"

struct symbol {
    uint64_t start, size;
    const char *name; // as the file spells it, owned by the image; NULL for an unwind range
    bool is_local, is_stub;
    bool is_indirect; // it only chooses a variant when the library is loaded
};

typedef ARRAY(struct symbol) symbol_table;

// Orders a table, and keeps the plainest name of those at one address.
void symbol_table_sort(symbol_table *table);
const struct symbol *symbol_table_find(const symbol_table *table, uint64_t address); // or NULL

struct symbols {
    symbol_table functions, variables, thread_locals;
    symbol_table unwind_ranges;
    bool is_complete; // from a full symbol table, not only the exported names
};

// `debug` is the separate debug file, or NULL.
void symbols_load(struct symbols *symbols, const struct image *image, const struct image *debug);
void symbols_sort(struct symbols *symbols); // before the first search
void symbols_deinit(struct symbols *symbols);
// The symbol that holds an address of code, else its unwind range, else NULL.
const struct symbol *symbols_find_code(const struct symbols *symbols, uint64_t address);

// Adds the range of each entry of .eh_frame.
void read_unwind_ranges(const struct image *image, symbol_table *ranges);

// Demangles C++ (without parameters) and Rust, and drops versions and the suffixes of a
// compiler's clones, such as .cold. The caller frees it.
char *readable_name(const char *name);

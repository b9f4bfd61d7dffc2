// Java's methods and classes, read from the virtual machine. An address may be any number: each is
// checked by the links that lead back to it. What was read is kept, and checked again after a
// while, since classes can be unloaded.
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "runtimes/java/vm_tables.h"

struct line_start {
    uint32_t bytecode, line;
};

struct java_method {
    uint64_t checked, identity;
    char *name;   // java.util.HashMap.put
    char *source; // java/util/HashMap.java, or NULL
    uint64_t holder;
    uint64_t code, code_size; // of its bytecodes
    ARRAY(struct line_start) lines;
};

struct java_field {
    char *name, *type;
    uint32_t offset, size;
    bool is_static, is_reference;
};

struct java_class {
    uint64_t checked, identity, address;
    char *name;            // of an array, its elements'
    uint64_t size;         // of an instance; of an array, the part before its elements
    uint64_t element_size; // 0 unless it is an array
    uint64_t super;
    ARRAY(struct java_field) fields; // those that it declares
    uint64_t row, statics_row;       // in TABLE_TYPES, for the caller to fill in
};

struct metadata {
    const struct vm *vm;
    uint64_t now; // ns; the owner keeps it up to date
    struct map methods, classes;
};

void metadata_deinit(struct metadata *metadata);
// Forgets everything once there is much of it. Until then, what the next two return stays in place.
void metadata_trim(struct metadata *metadata);

const struct java_method *method_at(struct metadata *metadata, uint64_t address); // or NULL
struct java_class *class_at(struct metadata *metadata, uint64_t address);         // or NULL

uint32_t method_line(const struct java_method *method, uint64_t bytecode); // or 0

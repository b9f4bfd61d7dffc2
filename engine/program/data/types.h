// Data types from DWARF, and the field that lies at an offset in one.
#pragma once

#include "program/elf/debug_info.h"
#include "program/elf/module.h"

struct member {
    const char *name; // "" for an anonymous one or a base class
    struct type *type;
    uint64_t bit_offset, bit_size;
    bool is_base, is_bit_field;
};

struct type {
    char *name;
    enum type_kind kind;
    unsigned traits;          // enum type_trait
    uint64_t size, signature; // the size is 0 when it is not known
    struct type *element;     // of an array
    ARRAY(struct member) members;
    Dwarf_Die entry; // of a pointer or a container, whose target is read only when needed
    uint64_t row;
    struct map fields; // offset, and a hash of the access and the object -> id in TABLE_FIELDS
};

// The type of a variable, a member or a function's result, or NULL. The module owns it.
struct type *type_of(struct module *module, Dwarf_Die *die);
// What a pointer points to; NULL unless that has a size and is more than bytes.
struct type *type_target(struct module *module, struct type *pointer);
// The same, of a variable or a function's result. NULL too when that is no pointer.
struct type *pointed_type_of(struct module *module, Dwarf_Die *die);
// The first template argument of a function or a type, or NULL.
struct type *template_argument_of(struct module *module, Dwarf_Die *die);

// Adds the type, with the types and members inside it, to the catalog. 0 for NULL.
uint64_t type_row(struct catalog *catalog, struct type *type);
// Sets the datum's type and field, for `size` bytes (0 if not known) at `offset` in an object.
void name_field(struct catalog *catalog, struct type *type, const char *object, uint64_t offset,
                uint64_t size, struct datum_row *datum);
// Adds the path to the member at an offset, such as .rows[].counts, up to any library's type.
void add_member_path(struct text *path, struct type *type, uint64_t offset);
// Whether it is a struct or a union whose members are worth naming.
bool type_has_fields(const struct type *type);
// Whether an object of type `inner` lies at `offset` in one of type `outer`.
bool type_contains(const struct type *outer, uint64_t offset, const struct type *inner);
// Whether it ends in an array of no length, which takes the rest of its block.
bool type_is_open_ended(const struct type *type);
// Steps from a library's node or control block, such as make_shared's, to the struct that it holds
// at `offset`, and changes the offset to suit. Returns `type` itself otherwise.
struct type *type_payload(struct type *type, uint64_t *offset);

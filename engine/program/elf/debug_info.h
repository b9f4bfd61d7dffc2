// Finds things in one file's DWARF. Each unit is indexed when it is first needed.
#pragma once

#include "program/elf/dwarf_file.h"

#include <elfutils/libdw.h>

enum {
    DIE_DEPTH_LIMIT = 200 // of nested entries; deeper ones are ignored
};

struct debug_info;
typedef ARRAY(Dwarf_Die) die_list;

struct debug_info *debug_info_create(struct dwarf_file *file); // borrows it; NULL without units
void debug_info_destroy(struct debug_info *info);              // accepts NULL
Dwarf *debug_info_dwarf(const struct debug_info *info);

// The unit that has the lines of an address of code.
bool debug_info_unit(struct debug_info *info, uint64_t address, Dwarf_Die *unit);
// Adds the function that holds the address, then each inlined call and block inside it that does.
void debug_info_scopes(struct debug_info *info, uint64_t address, die_list *scopes);
// The variable that starts at an address, or at an offset in thread-local storage.
bool debug_info_variable(struct debug_info *info, uint64_t address, bool is_thread_local,
                         Dwarf_Die *variable);
// A full definition of a struct or class that `declaration` only names.
bool debug_info_definition(struct debug_info *info, Dwarf_Die *declaration, Dwarf_Die *definition);
// The entry's name inside its namespaces and classes, or NULL. The caller frees it.
char *debug_info_name(struct debug_info *info, Dwarf_Die *die);

// These look through abstract origins and specifications.
bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);
uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t fallback);
const char *die_string(Dwarf_Die *die, unsigned attribute); // or NULL

// As dwarf_attr, in a form that dwarf_getlocation accepts. It looks at the entry alone.
Dwarf_Attribute *die_location(Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute);

#define DIE_EACH_CHILD(child, parent)                                                              \
    for (bool more_ = dwarf_child(parent, child) == 0; more_;                                      \
         more_ = dwarf_siblingof(child, child) == 0)

#include "program/elf/debug_info.h"

#include "base/map.h"
#include "base/text.h"

#include <dwarf.h>
#include <string.h>

enum {
    SEARCH_BYTES_LIMIT = 128 << 20, // of units that are read in search of variables and types
    REFERENCE_LIMIT = 16,
};

struct code_range {
    uint64_t start, end;
    void *die; // its place in the section, which identifies it
};

typedef ARRAY(struct code_range) range_table;

struct nesting {
    void *die, *parent;
};

struct unit {
    range_table functions;
    ARRAY(struct nesting) nestings; // in order; of named things inside namespaces and classes
};

struct debug_info {
    struct dwarf_file *file;
    Dwarf *dwarf;
    range_table unit_ranges;
    struct map units;       // by the place of their first entry
    struct map variables;   // address and whether thread-local -> entry
    struct map definitions; // hash of a struct's name and of its parent's -> entry, or NULL if two
    Dwarf_CU *searched;     // the last unit that the search has been through
    bool search_is_over;
};

bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target) {
    Dwarf_Attribute found;
    return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &found), target);
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t fallback) {
    Dwarf_Attribute found;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &number) ? fallback
                                                                                  : number;
}

const char *die_string(Dwarf_Die *die, unsigned attribute) {
    Dwarf_Attribute found;
    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

static void add_ranges(range_table *table, Dwarf_Die *die) {
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (start > 1 && start < end) // a linker leaves the code that it dropped at 0 or 1
            ARRAY_PUSH(table, {start, end, die->addr});
}

static int compare_ranges(const void *left_item, const void *right_item) {
    const struct code_range *left = left_item, *right = right_item;
    // Of equal ranges, the last is found; the linker kept the first unit's copy.
    return THREE_WAY(left->start, right->start) ?: THREE_WAY(right->die, left->die);
}

static bool find_range(const struct debug_info *info, const range_table *table, uint64_t address,
                       Dwarf_Die *die) {
    size_t low = ARRAY_COUNT_LEADING(range, table, range->start <= address);
    return low && address < table->items[low - 1].end &&
           dwarf_die_addr_die(info->dwarf, table->items[low - 1].die, die);
}

struct debug_info *debug_info_create(struct dwarf_file *file) {
    Dwarf *dwarf = file->dwarf;
    struct debug_info *info = NEW(struct debug_info);
    info->file = file;
    info->dwarf = dwarf;
    Dwarf_Die unit;
    bool has_units = false;
    // Not from .debug_aranges, which clang leaves out.
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, NULL) == 0;) {
        if (unit.addr && dwarf_tag(&unit) > 0) {
            add_ranges(&info->unit_ranges, &unit);
            has_units = true;
        }
    }
    ARRAY_SORT(&info->unit_ranges, compare_ranges);
    if (has_units)
        return info;
    debug_info_destroy(info);
    return NULL;
}

void debug_info_destroy(struct debug_info *info) {
    if (!info)
        return;
    for (struct map_entry *entry = NULL; (entry = map_next(&info->units, entry));) {
        struct unit *unit = entry->pointer;
        ARRAY_FREE(&unit->functions);
        ARRAY_FREE(&unit->nestings);
        free(unit);
    }
    map_deinit(&info->units);
    map_deinit(&info->variables);
    map_deinit(&info->definitions);
    ARRAY_FREE(&info->unit_ranges);
    free(info);
}

Dwarf *debug_info_dwarf(const struct debug_info *info) {
    return info->dwarf;
}

// Go writes expressions as blocks, which libdw refuses after DWARF 3. A short one is the same bytes
// in either form.
Dwarf_Attribute *die_location(Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute) {
    Dwarf_Block block;
    if (!dwarf_attr(die, name, attribute))
        return NULL;
    if (attribute->form == DW_FORM_block1 && !dwarf_formblock(attribute, &block) &&
        block.length < 0x80)
        attribute->form = DW_FORM_exprloc;
    return attribute;
}

static void index_variable(struct debug_info *info, Dwarf_Die *die) {
    Dwarf_Attribute location, indexed;
    Dwarf_Op *ops;
    size_t count;
    if (!die_location(die, DW_AT_location, &location) || location.form != DW_FORM_exprloc)
        return;
    Dwarf_Block block; // libdw keeps every expression that it parses, so pass over stack slots
    if (dwarf_formblock(&location, &block) || !block.length ||
        (block.data[0] >= DW_OP_lit0 && block.data[0] <= DW_OP_bregx) ||
        dwarf_getlocation(&location, &ops, &count) || !count)
        return;
    bool is_thread_local = count == 2 && (ops[1].atom == DW_OP_form_tls_address ||
                                          ops[1].atom == DW_OP_GNU_push_tls_address);
    Dwarf_Addr address = ops[0].number;
    if (ops[0].atom == DW_OP_addrx || ops[0].atom == DW_OP_GNU_addr_index) {
        if (dwarf_getlocation_attr(&location, ops, &indexed) || dwarf_formaddr(&indexed, &address))
            return;
    } else if (ops[0].atom != DW_OP_addr && !is_thread_local) {
        return;
    }
    if (count == 1 || is_thread_local)
        map_insert(&info->variables, address, is_thread_local, NULL)->pointer = die->addr;
}

static uint64_t hash_name(Dwarf_Die *die) {
    const char *name = dwarf_diename(die);
    return name ? hash_bytes(name, strlen(name)) : 0;
}

// `scope` is the hash of the names round it. Two layouts of one name make it ambiguous for good.
static void index_definition(struct debug_info *info, Dwarf_Die *die, uint64_t scope) {
    uint64_t name = dwarf_hasattr(die, DW_AT_byte_size) ? hash_name(die) : 0;
    if (!name)
        return;
    bool added;
    struct map_entry *entry = map_insert(&info->definitions, name, scope, &added);
    Dwarf_Die other;
    if (added)
        entry->pointer = die->addr;
    else if (entry->pointer && dwarf_die_addr_die(info->dwarf, entry->pointer, &other) &&
             dwarf_bytesize(&other) != dwarf_bytesize(die))
        entry->pointer = NULL;
}

struct walk {
    struct debug_info *info;
    struct unit *unit; // NULL when only variables and definitions are sought
    bool has_scopes;   // the language has namespaces or classes
};

static void index_children(const struct walk *walk, Dwarf_Die *parent, Dwarf_Die *owner,
                           unsigned depth) {
    Dwarf_Die die;
    if (depth > DIE_DEPTH_LIMIT)
        return;
    DIE_EACH_CHILD(&die, parent) {
        bool descend = walk->has_scopes;
        switch (dwarf_tag(&die)) {
        case DW_TAG_variable:
            index_variable(walk->info, &die);
            continue;
        case DW_TAG_lexical_block:
            index_children(walk, &die, owner, depth + 1);
            continue;
        case DW_TAG_subprogram:
            descend = !dwarf_hasattr(&die, DW_AT_declaration);
            if (walk->unit && descend)
                add_ranges(&walk->unit->functions, &die);
            break;
        case DW_TAG_structure_type:
        case DW_TAG_class_type:
        case DW_TAG_union_type:
            if (walk->has_scopes)
                index_definition(walk->info, &die, owner ? hash_name(owner) : 0);
            break;
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_enumeration_type:
        case DW_TAG_typedef:
            break;
        default:
            continue;
        }
        if (walk->unit && walk->has_scopes && owner)
            ARRAY_PUSH(&walk->unit->nestings, {die.addr, owner->addr});
        if (descend)
            index_children(walk, &die, &die, depth + 1);
    }
}

static void index_unit(struct debug_info *info, Dwarf_Die *top, struct unit *unit) {
    int language = dwarf_srclang(top);
    bool is_c = language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
                language == DW_LANG_C11;
    index_children(&(struct walk){info, unit, !is_c}, top, NULL, 0);
}

static const struct unit *indexed_unit(struct debug_info *info, Dwarf_Die *top) {
    struct map_entry *entry = map_insert(&info->units, (uintptr_t)top->addr, 0, NULL);
    if (!entry->pointer) {
        struct unit *unit = entry->pointer = NEW(struct unit);
        index_unit(info, top, unit);
        ARRAY_SORT(&unit->functions, compare_ranges);
    }
    return entry->pointer;
}

bool debug_info_unit(struct debug_info *info, uint64_t address, Dwarf_Die *unit) {
    return find_range(info, &info->unit_ranges, address, unit);
}

static bool find_inner_scope(Dwarf_Die *outer, uint64_t address, Dwarf_Die *inner) {
    DIE_EACH_CHILD(inner, outer) {
        int tag = dwarf_tag(inner);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(inner, address) > 0)
            return true;
    }
    return false;
}

void debug_info_scopes(struct debug_info *info, uint64_t address, die_list *scopes) {
    Dwarf_Die top, scope;
    if (!debug_info_unit(info, address, &top))
        return;
    dwarf_file_follow_skeleton(info->file, &top);
    if (!find_range(info, &indexed_unit(info, &top)->functions, address, &scope))
        return;
    do
        ARRAY_PUSH(scopes, scope);
    while (scopes->count < DIE_DEPTH_LIMIT &&
           find_inner_scope(&scopes->items[scopes->count - 1], address, &scope));
}

// Goes through more units until the table has the key.
static bool search(struct debug_info *info, const struct map *table, uint64_t key, uint64_t subkey,
                   Dwarf_Die *die) {
    const struct map_entry *entry;
    while (!(entry = map_find(table, key, subkey)) && !info->search_is_over) {
        Dwarf_Die top;
        info->search_is_over =
            dwarf_get_units(info->dwarf, info->searched, &info->searched, NULL, NULL, &top, NULL) ||
            !top.addr || dwarf_dieoffset(&top) > SEARCH_BYTES_LIMIT;
        if (info->search_is_over)
            break;
        dwarf_file_follow_skeleton(info->file, &top);
        if (!map_find(&info->units, (uintptr_t)top.addr, 0))
            index_unit(info, &top, NULL);
    }
    return entry && entry->pointer && dwarf_die_addr_die(info->dwarf, entry->pointer, die);
}

bool debug_info_variable(struct debug_info *info, uint64_t address, bool is_thread_local,
                         Dwarf_Die *variable) {
    return search(info, &info->variables, address, is_thread_local, variable);
}

static int compare_nestings(const void *left, const void *right) {
    return THREE_WAY(((const struct nesting *)left)->die, ((const struct nesting *)right)->die);
}

// Steps from a copy or a definition to the entry that stands in its namespace or class.
static void follow_to_declaration(Dwarf_Die *die) {
    Dwarf_Attribute link;
    Dwarf_Die target;
    for (int step = 0; step < REFERENCE_LIMIT &&
                       (dwarf_attr(die, DW_AT_abstract_origin, &link) ||
                        dwarf_attr(die, DW_AT_specification, &link)) &&
                       dwarf_formref_die(&link, &target);
         step++)
        *die = target;
}

static bool find_parent(struct debug_info *info, Dwarf_Die die, Dwarf_Die *parent) {
    Dwarf_Die top;
    follow_to_declaration(&die);
    if (!dwarf_diecu(&die, &top, NULL, NULL))
        return false;
    const struct unit *unit = indexed_unit(info, &top);
    if (!unit->nestings.count)
        return false;
    const struct nesting *found = bsearch(&(struct nesting){die.addr}, unit->nestings.items,
                                          unit->nestings.count, sizeof *found, compare_nestings);
    return found && dwarf_die_addr_die(info->dwarf, found->parent, parent);
}

static const char *stand_in_name(Dwarf_Die *die) {
    if (dwarf_tag(die) == DW_TAG_namespace)
        return "(anonymous namespace)";
    Dwarf_Die member;
    DIE_EACH_CHILD(&member, die) {
        if (starts_with(dwarf_diename(&member) ?: "", "operator()"))
            return "{lambda}";
    }
    return "{unnamed}";
}

static void add_name(struct debug_info *info, Dwarf_Die *die, struct text *name, unsigned depth) {
    Dwarf_Die parent;
    if (depth < REFERENCE_LIMIT && find_parent(info, *die, &parent)) {
        add_name(info, &parent, name, depth + 1);
        text_add(name, "::");
    }
    text_add(name, dwarf_diename(die) ?: stand_in_name(die));
}

char *debug_info_name(struct debug_info *info, Dwarf_Die *die) {
    if (!dwarf_diename(die))
        return NULL;
    struct text name = {0};
    add_name(info, die, &name, 0);
    return text_take(&name);
}

bool debug_info_definition(struct debug_info *info, Dwarf_Die *declaration, Dwarf_Die *definition) {
    Dwarf_Die parent;
    if (die_reference(declaration, DW_AT_signature, definition))
        return true;
    // In C, two files may give one name to different structs, so only C++ is searched.
    Dwarf_Die top;
    int language = dwarf_diecu(declaration, &top, NULL, NULL) ? dwarf_srclang(&top) : -1;
    if (language != DW_LANG_C_plus_plus && language != DW_LANG_C_plus_plus_03 &&
        language != DW_LANG_C_plus_plus_11 && language != DW_LANG_C_plus_plus_14)
        return false;
    uint64_t scope = find_parent(info, *declaration, &parent) ? hash_name(&parent) : 0;
    if (!search(info, &info->definitions, hash_name(declaration), scope, definition))
        return false;
    AUTO_FREE char *wanted = debug_info_name(info, declaration);
    AUTO_FREE char *found = debug_info_name(info, definition);
    return wanted && found && !strcmp(wanted, found);
}

#include "program/data/declarations.h"

#include "program/elf/source_file.h"

#include <dwarf.h>

enum {
    STATEMENT_LINES = 3,  // from a container's declaration to a call in its initialiser
    CONTAINER_DEPTH = 12, // members and pointers from a container to its elements
    LOOK_LIMIT = 256,
};

struct last_source {
    uint64_t id;
    struct text text; // empty unless it is what was compiled
};

static void forget_source(void *source) {
    text_deinit(&((struct last_source *)source)->text);
}

static const char *source_text(struct program *program, uint64_t id) {
    static const struct attachment_kind kind = {sizeof(struct last_source), forget_source};
    struct last_source *last = attach(&program->attachments, &kind);
    const struct source_row *source = catalog_source(program->catalog, id);
    uint64_t modified;
    if (last->id != id) {
        last->id = id;
        text_deinit(&last->text);
        if (source->hash)
            error_destroy(source_read(source->path, &last->text, &modified));
    }
    return text_string(&last->text);
}

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

// The `a->b.c` of a statement `a->b.c = ...` that starts a line, which the caller frees; or NULL.
static char *assigned_path(const char *text, uint64_t line) {
    for (; text && line > 1; line--)
        text = strchr(text, '\n') ? strchr(text, '\n') + 1 : NULL;
    if (!text)
        return NULL;
    const char *path = text + strspn(text, " \t");
    size_t length = strspn(path, NAME_LETTERS ".->");
    const char *sign = path + length + strspn(path + length, " \t");
    bool is_only_assignment = length && *sign == '=' && sign[1 + strcspn(sign + 1, "=\n")] != '=';
    return is_only_assignment ? copy_substring(path, length) : NULL;
}

// Follows `->b.c` from a variable's type, and spells it as holders do. NULL where it leads nowhere.
static struct type *follow_members(struct module *module, struct type *type, const char *path,
                                   struct text *name) {
    while (type && *path) {
        if (starts_with(path, "->")) {
            type = type->kind == TYPE_POINTER ? type_target(module, type) : NULL;
            name->length = 0;
            text_add(name, type ? type->name : "");
            path++;
        }
        size_t length = strspn(++path, NAME_LETTERS);
        struct type *outer = TAKE(type);
        for (size_t i = 0; outer && length && i < outer->members.count; i++)
            if (strlen(outer->members.items[i].name) == length &&
                !strncmp(outer->members.items[i].name, path, length))
                type = outer->members.items[i].type;
        text_format(name, ".%.*s", (int)length, path);
        path += length;
    }
    return type;
}

static bool leads_to(struct module *module, struct type *type, const struct type *element,
                     unsigned depth, unsigned *looks) {
    if (!type || depth > CONTAINER_DEPTH || !*looks)
        return false;
    --*looks;
    if (depth && type->signature == element->signature)
        return true;
    if (type->kind == TYPE_POINTER)
        return leads_to(module, type_target(module, type), element, depth + 1, looks);
    if (type->traits & TYPE_CONTAINER)
        return leads_to(module, template_argument_of(module, &type->entry), element, depth + 1,
                        looks);
    if (type->traits & TYPE_STANDARD)
        ARRAY_EACH(member, &type->members)
            if (leads_to(module, member->type, element, depth + 1, looks))
                return true;
    return false;
}

struct declaration {
    struct module *module;
    const struct type *element;
    const char *assigned, *members; // the variable or NULL, and the rest of the path
    uint64_t call_line, line;
    Dwarf_Die variable; // of the last line so far, up to the call's
    size_t matches;
};

static bool can_receive(const struct declaration *best, Dwarf_Die *variable) {
    struct type *type = type_of(best->module, variable);
    AUTO_TEXT struct text name = {0};
    type = follow_members(best->module, type, best->members, &name);
    unsigned looks = LOOK_LIMIT;
    return dwarf_diename(variable) && type &&
           (best->element ? leads_to(best->module, type, best->element, 0, &looks)
                          : type->kind == TYPE_POINTER);
}

static void consider(struct declaration *best, Dwarf_Die *variable) {
    uint64_t line = die_number(variable, DW_AT_decl_line, 0);
    const char *name = dwarf_diename(variable) ?: "";
    bool is_near = best->assigned ? line <= best->call_line && !strcmp(name, best->assigned)
                                  : best->call_line - line <= (best->element ? STATEMENT_LINES : 0);
    if (!is_near || line < best->line)
        return;
    if (line > best->line)
        best->matches = 0;
    best->line = line;
    if (can_receive(best, variable) &&
        (!best->matches || strcmp(name, dwarf_diename(&best->variable)) != 0)) {
        best->variable = *variable;
        best->matches++;
    }
}

// A variable's scope may begin only after its initialiser, so every block is searched.
static void search_blocks(struct declaration *best, Dwarf_Die *scope, unsigned depth) {
    Dwarf_Die child;
    DIE_EACH_CHILD(&child, scope) {
        if (dwarf_tag(&child) == DW_TAG_lexical_block && depth < DIE_DEPTH_LIMIT)
            search_blocks(best, &child, depth + 1);
        else if (dwarf_tag(&child) == DW_TAG_variable ||
                 (best->assigned && die_is_variable(&child)))
            consider(best, &child);
    }
}

static bool is_function_of(struct module *module, Dwarf_Die *scope, const struct frame_row *frame) {
    const struct catalog *catalog = module->set->catalog;
    uint64_t declared = catalog_function(catalog, frame->function)->line;
    return dwarf_tag(scope) != DW_TAG_lexical_block &&
           die_number(scope, DW_AT_decl_line, 0) == catalog_line(catalog, declared)->number;
}

void find_declared_receiver(struct space *space, uint64_t return_address, struct frame_row frame,
                            const struct type *element, struct receiver *receiver) {
    AUTO_ARRAY die_list scopes = {0};
    struct code_address code;
    struct line_row line = *catalog_line(space->program->catalog, frame.line);
    if (!line.number || !find_code_address(space, return_address - 1, &code))
        return;
    find_scopes(code, &scopes);
    AUTO_FREE char *path = assigned_path(source_text(space->program, line.source), line.number);
    AUTO_FREE char *assigned = path ? copy_substring(path, strspn(path, NAME_LETTERS)) : NULL;
    struct declaration best = {code.module, element, assigned, path ? path + strlen(assigned) : "",
                               line.number};
    ARRAY_EACH(scope, &scopes) {
        if (!is_function_of(code.module, scope, &frame))
            continue;
        Dwarf_Die origin; // it has the variables that were optimised away too
        search_blocks(&best, die_reference(scope, DW_AT_abstract_origin, &origin) ? &origin : scope,
                      0);
        break;
    }
    Dwarf_Die unit;
    if (assigned && !best.line && scopes.count &&
        dwarf_diecu(scopes.items, &unit, NULL, NULL)) // a global
        search_blocks(&best, &unit, 0);
    if (best.matches != 1)
        return;
    AUTO_TEXT struct text name = {0};
    text_add(&name, dwarf_diename(&best.variable));
    struct type *type =
        follow_members(code.module, type_of(code.module, &best.variable), best.members, &name);
    receiver_offer(receiver, element ? NULL : type_target(code.module, type), &name,
                   *best.members ? NAMED_BY_GLOBAL : NAMED_BY_LOCAL);
}

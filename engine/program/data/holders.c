#include "program/data/holders.h"

#include "program/code.h"
#include "program/data/variables.h"

enum {
    HOLDER_LIMIT = 24,  // that are read
    HOLDER_BYTES = 512, // of each, that are looked at
    VISIT_LIMIT = 512,  // members and elements in each
    CODE_REACH = 1024,  // bytes round the instruction in which globals are sought
};

void add_local_holders(struct space *space, struct code_address code,
                       const struct machine_state *state, holder_list *holders) {
    const struct locals *locals = locals_at(code);
    if (!locals->count)
        return;
    struct frame_bases bases = find_frame_bases(space->program->architecture, code, state);
    ARRAY_EACH(local, locals) {
        bool is_pointer = local->type->kind == TYPE_POINTER;
        struct holder holder = {.module = code.module,
                                .type = is_pointer ? local->target : local->type,
                                .is_pointed_to = is_pointer,
                                .name = local->name ?: "",
                                .rank = local->is_parameter ? NAMED_BY_PARAMETER : NAMED_BY_LOCAL};
        if (is_pointer ? expression_contents(local->location, state, bases, &holder.start)
                       : expression_result(local->location, state, bases, &holder.start))
            ARRAY_PUSH(holders, holder);
    }
}

// A 64-bit mov, lea or add with an address relative to the instruction. A chance match does no
// harm.
static bool mentions_global(const uint8_t *code) {
    return (code[0] & 0xf8) == 0x48 &&
           (code[1] == 0x8b || code[1] == 0x89 || code[1] == 0x8d || code[1] == 0x03) &&
           (code[2] & 0xc7) == 0x05;
}

static bool is_listed(const holder_list *holders, uint64_t start) {
    ARRAY_EACH(holder, holders)
        if (holder->start == start && holder->rank == NAMED_BY_GLOBAL)
            return true;
    return false;
}

void add_global_holders(struct space *space, uint64_t pc, holder_list *holders) {
    enum {
        LENGTH = 7
    };
    struct code code;
    if (space->program->architecture->elf_machine != EM_X86_64 || !space_code(space, pc, &code))
        return;
    uint64_t end = min_u64(code.end, pc + CODE_REACH);
    for (uint64_t at = pc - min_u64(pc - code.start, CODE_REACH); at + LENGTH <= end; at++) {
        const uint8_t *bytes = code.bytes + (at - code.start);
        int32_t distance;
        memcpy(&distance, bytes + 3, sizeof distance);
        struct static_place place;
        if (mentions_global(bytes) && find_static(space, NULL, at + LENGTH + distance, &place) &&
            place.variable && place.variable->type && place.variable->type->kind != TYPE_SCALAR &&
            !is_listed(holders, place.start))
            ARRAY_PUSH(holders, {.module = place.module,
                                 .type = place.variable->type,
                                 .start = place.start,
                                 .name = place.variable->symbol->name,
                                 .rank = NAMED_BY_GLOBAL});
    }
}

struct walk {
    holder_list *holders;
    holder_visitor *visit;
    void *context;
    size_t current;
    uint8_t bytes[HOLDER_BYTES];
    size_t size, visits;
};

static bool may_hold_pointers(const struct type *type) {
    while (type && type->element)
        type = type->element;
    return type && type->kind != TYPE_SCALAR;
}

static void visit_pointer(struct walk *walk, struct type *pointer, struct type *container,
                          uint64_t offset) {
    struct holder pointed = {.module = walk->holders->items[walk->current].module,
                             .is_pointed_to = true,
                             .parent = walk->current,
                             .offset = offset};
    memcpy(&pointed.start, walk->bytes + offset, sizeof pointed.start);
    if (pointed.start < PAGE_BYTES)
        return;
    pointed.type = container ? template_argument_of(pointed.module, &container->entry)
                             : type_target(pointed.module, pointer);
    if (pointed.type && !pointed.type->size)
        pointed.type = NULL;
    if (walk->visit(walk->context, &pointed) && may_hold_pointers(pointed.type) &&
        walk->holders->count < 2 * HOLDER_LIMIT)
        ARRAY_PUSH(walk->holders, pointed);
}

static void walk_type(struct walk *walk, struct type *type, struct type *container,
                      uint64_t offset) {
    if (offset + sizeof(uint64_t) > walk->size || ++walk->visits > VISIT_LIMIT)
        return;
    if (type->kind == TYPE_POINTER)
        visit_pointer(walk, type, container, offset);
    if (type->kind == TYPE_STRUCT)
        ARRAY_EACH(member, &type->members)
            walk_type(walk, member->type, type->traits & TYPE_CONTAINER ? type : container,
                      offset + member->bit_offset / 8);
    if (may_hold_pointers(type->element) && type->element->size)
        for (uint64_t inside = 0; inside < min_u64(type->size, walk->size);
             inside += type->element->size)
            walk_type(walk, type->element, container, offset + inside);
}

void walk_holders(struct space *space, holder_list *holders, holder_visitor *visit, void *context) {
    struct walk walk = {holders, visit, context};
    for (size_t reads = 0; walk.current < holders->count && reads < HOLDER_LIMIT; walk.current++) {
        struct holder holder = holders->items[walk.current];
        if (!may_hold_pointers(holder.type) || holder.start < PAGE_BYTES)
            continue;
        walk.size = min_u64(holder.type->size, HOLDER_BYTES);
        walk.visits = 0;
        reads++;
        if (module_seems_intact(holder.module) &&
            space_read(space, holder.start, walk.bytes, walk.size))
            walk_type(&walk, holder.type, NULL, 0);
    }
}

// Not a closure's, a library's or one that has none.
static bool has_own_name(const struct type *type) {
    return type->members.count && !(type->traits & TYPE_STANDARD) && !strchr(type->name, '{') &&
           type->name[0] != '.';
}

// A compiler's own variables, and a library's, have reserved names.
static enum name_rank add_variable_name(struct text *name, const struct holder *holder) {
    AUTO_FREE char *readable = readable_name(holder->name);
    text_add(name, readable);
    return !*readable || STARTS_WITH_ANY(readable, "__", ".") || !strcmp(readable, "this") ||
                   !strcmp(readable, "self")
               ? NAMED_BY_NOTHING
               : holder->rank;
}

enum name_rank add_pointer_name(struct text *name, const holder_list *holders,
                                const struct holder *holder, uint64_t offset) {
    enum name_rank rank = NAMED_BY_GLOBAL;
    if (holder->is_pointed_to && has_own_name(holder->type))
        text_add(name, holder->type->name);
    else
        rank = add_holder_name(name, holders, holder);
    if (holder->is_pointed_to && holder->type->kind == TYPE_POINTER)
        text_add(name, "[]");
    size_t length = name->length;
    add_member_path(name, holder->type, offset);
    return rank && name->length > length && has_own_name(holder->type) ? NAMED_BY_GLOBAL : rank;
}

enum name_rank add_holder_name(struct text *name, const holder_list *holders,
                               const struct holder *pointed) {
    return pointed->name
               ? add_variable_name(name, pointed)
               : add_pointer_name(name, holders, &holders->items[pointed->parent], pointed->offset);
}

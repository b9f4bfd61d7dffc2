#include "program/stack/frame_rules.h"

#include "program/elf/debug_info.h"

#include <dwarf.h>

enum {
    ENTRY_CODE_BYTES = 128 // the dynamic loader's entry has no rules, and is about this long
};

struct frame_rules {
    Dwarf_CFI *eh_frame;
    struct map by_address, by_contents; // the second owns them
};

static void frame_rules_deinit(void *contents) {
    struct frame_rules *rules = contents;
    map_free_pointers(&rules->by_contents);
    map_deinit(&rules->by_address);
    if (rules->eh_frame)
        dwarf_cfi_end(rules->eh_frame);
}

static const struct attachment_kind rules_kind = {sizeof(struct frame_rules), frame_rules_deinit};

struct draft {
    struct saved_register saved[REGISTER_LIMIT];
    Dwarf_Op storage[REGISTER_LIMIT][3]; // that libdw fills for the simple locations
};

// libdw spells "saved at CFA + N" as the frame address, and then the addition unless N is 0.
static bool is_slot(struct expression location, int64_t *offset) {
    *offset = location.count == 2 ? (int64_t)location.ops[1].number : 0;
    return location.ops[0].atom == DW_OP_call_frame_cfa && *offset == (int16_t)*offset &&
           (location.count == 1 ||
            (location.count == 2 && location.ops[1].atom == DW_OP_plus_uconst));
}

static bool is_frame_address(struct expression location) {
    return location.count == 2 && location.ops[0].atom == DW_OP_call_frame_cfa &&
           location.ops[1].atom == DW_OP_stack_value;
}

static bool simplify(struct frame_rule *rule, const struct saved_register *saved,
                     const struct architecture *architecture) {
    const Dwarf_Op *base = rule->call_frame.ops;
    if (rule->call_frame.count != 1 || base->atom != DW_OP_bregx ||
        base->number >= REGISTER_LIMIT || (int64_t)base->number2 != (int32_t)base->number2)
        return false;
    struct plain_rule *plain = &rule->plain;
    plain->frame_register = (uint8_t)base->number;
    plain->frame_offset = (int32_t)base->number2;
    for (size_t i = 0; i < rule->saved_count; i++) {
        int64_t offset;
        if (saved[i].number == architecture->sp && is_frame_address(saved[i].location))
            continue;
        if (plain->slot_count == PLAIN_SLOT_LIMIT || !is_slot(saved[i].location, &offset))
            return false;
        plain->slots[plain->slot_count].number = (uint8_t)saved[i].number;
        plain->slots[plain->slot_count++].offset = (int16_t)offset;
    }
    return true;
}

static bool draft_rule(Dwarf_Frame *frame, const struct architecture *architecture,
                       struct frame_rule *rule, struct draft *draft) {
    Dwarf_Op *ops;
    size_t count;
    int return_register = dwarf_frame_info(frame, NULL, NULL, &rule->is_signal);
    if (return_register < 0 || return_register >= REGISTER_LIMIT ||
        dwarf_frame_cfa(frame, &ops, &count) || !count)
        return false;
    rule->return_register = (unsigned)return_register;
    rule->call_frame = (struct expression){ops, count};
    for (unsigned number = 0; number < architecture->register_count; number++) {
        if (dwarf_frame_register(frame, (int)number, draft->storage[number], &ops, &count))
            return false;
        if (count)
            draft->saved[rule->saved_count++] = (struct saved_register){number, {ops, count}};
        else if (ops && number == rule->return_register) // undefined, rather than unchanged
            rule->is_outermost = true;
    }
    rule->is_plain = simplify(rule, draft->saved, architecture);
    return true;
}

static uint64_t hash_expression(uint64_t hash, struct expression expression) {
    for (size_t i = 0; i < expression.count; i++) {
        const Dwarf_Op *op = &expression.ops[i];
        hash = hash_number(hash_number(hash_number(hash + op->atom) + op->number) + op->number2);
    }
    return hash;
}

static void move_expression(struct expression *expression, Dwarf_Op **room) {
    expression->ops = memcpy(*room, expression->ops, expression->count * sizeof **room);
    *room += expression->count;
}

static struct frame_rule *share_rule(struct frame_rules *rules, const struct frame_rule *head,
                                     const struct saved_register *saved) {
    uint64_t hash = hash_expression(head->return_register, head->call_frame);
    size_t op_count = head->call_frame.count;
    for (size_t i = 0; i < head->saved_count; i++) {
        hash = hash_expression(hash_number(hash) + saved[i].number, saved[i].location);
        op_count += saved[i].location.count;
    }
    struct map_entry *entry =
        map_insert(&rules->by_contents, hash, head->is_outermost * 2 + head->is_signal, NULL);
    if (entry->pointer)
        return entry->pointer;
    struct frame_rule *rule =
        allocate(sizeof *rule + head->saved_count * sizeof *saved + op_count * sizeof(Dwarf_Op), 1);
    *rule = *head;
    Dwarf_Op *room = (Dwarf_Op *)(rule->saved + rule->saved_count);
    move_expression(&rule->call_frame, &room);
    for (size_t i = 0; i < rule->saved_count; i++) {
        rule->saved[i] = saved[i];
        move_expression(&rule->saved[i].location, &room);
    }
    return entry->pointer = rule;
}

static Dwarf_Frame *find_frame(struct module *module, struct frame_rules *rules, uint64_t address) {
    Dwarf_Frame *frame;
    if (rules->eh_frame && !dwarf_cfi_addrframe(rules->eh_frame, address, &frame))
        return frame;
    struct debug_info *info = module_debug_info(module);
    Dwarf_CFI *debug_frame = info ? dwarf_getcfi(debug_info_dwarf(info)) : NULL;
    return debug_frame && !dwarf_cfi_addrframe(debug_frame, address, &frame) ? frame : NULL;
}

static bool is_in_stub(const struct image *image, uint64_t address) {
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    GElf_Shdr header;
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (image_section(image, sections[i], &header) && address - header.sh_addr < header.sh_size)
            return true;
    return false;
}

// Most linkers give their call stubs no rules. In one, all is as the call left it.
static struct frame_rule *stub_rule(struct frame_rules *rules,
                                    const struct architecture *architecture) {
    bool is_pushed = !has_link_register(architecture);
    Dwarf_Op top = {.atom = DW_OP_bregx, .number = architecture->sp}, above = top;
    above.number2 = is_pushed ? sizeof(uint64_t) : 0;
    struct frame_rule head = {.call_frame = {&above, 1},
                              .return_register = architecture->return_register,
                              .saved_count = is_pushed};
    return share_rule(rules, &head, &(struct saved_register){head.return_register, {&top, 1}});
}

static struct frame_rule *work_out(struct module *module, struct frame_rules *rules,
                                   const struct architecture *architecture, uint64_t address) {
    static struct frame_rule outermost = {.is_outermost = true};
    AUTO_FREE Dwarf_Frame *frame = find_frame(module, rules, address);
    uint64_t entry = module->image->header.e_entry;
    if (!frame && is_in_stub(module->image, address))
        return stub_rule(rules, architecture);
    if (!frame)
        return entry && address - entry < ENTRY_CODE_BYTES ? &outermost : NULL;
    struct frame_rule head = {0};
    struct draft draft;
    if (!draft_rule(frame, architecture, &head, &draft))
        return NULL;
    return share_rule(rules, &head, draft.saved);
}

const struct frame_rule *module_frame_rule(struct module *module,
                                           const struct architecture *architecture,
                                           uint64_t address) {
    struct frame_rules *rules = find_attached(&module->attachments, &rules_kind);
    const struct map_entry *known = rules ? map_find(&rules->by_address, address, 0) : NULL;
    if (known)
        return known->pointer;
    if (!module_seems_intact(module) ||
        module->image->header.e_machine != architecture->elf_machine)
        return NULL;
    if (!rules) {
        rules = attach(&module->attachments, &rules_kind);
        rules->eh_frame = dwarf_getcfi_elf(module->image->elf);
    }
    struct frame_rule *rule = work_out(module, rules, architecture, address);
    return map_insert(&rules->by_address, address, 0, NULL)->pointer = rule;
}

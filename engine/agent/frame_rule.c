// Reads from a loaded module's .eh_frame the little that stepping out of an ordinary frame needs.
// libgcc's unwinder would be one more library in the program, and is a hundred times slower than a
// cached rule.
#include "agent/agent.h"
#include "base/cursor.h"

#include <link.h>

// glibc 2.35's struct dl_find_object and _dl_find_object, for builds on older headers too.
struct loaded_module {
    uint64_t flags;
    const void *start, *end, *link_map;
    const uint8_t *frame_table;
    uint64_t reserved[7];
};

__attribute__((weak)) int
find_loaded_module(uint64_t address, struct loaded_module *module) __asm__("_dl_find_object");

enum {
    ENCODING_UNSIGNED_4 = 0x03,
    ENCODING_PC_RELATIVE_4 = 0x1b,
    ENCODING_TABLE_RELATIVE_4 = 0x3b,
    REMEMBERED_LIMIT = 4,
    NO_BASE = -1,
    NOT_SIMPLE = 1, // as an offset, which is otherwise negative or 0
};

enum cfa_operation {
    CFA_NOP = 0x00,
    CFA_ADVANCE_1 = 0x02,
    CFA_ADVANCE_2 = 0x03,
    CFA_ADVANCE_4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER = 0x0a,
    CFA_RECALL = 0x0b,
    CFA_DEFINE = 0x0c,
    CFA_DEFINE_REGISTER = 0x0d,
    CFA_DEFINE_OFFSET = 0x0e,
    CFA_DEFINE_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_SIGNED = 0x11,
    CFA_TOGGLE_SIGNING = 0x2d,
    CFA_ARGUMENTS_SIZE = 0x2e,
    CFA_ADVANCE = 0x40, // these three hold an operand in their low 6 bits
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
};

struct row {
    int64_t base, frame_size, return_offset, fp_offset;
};

struct interpreter {
    uint64_t location, target;
    uint64_t code_scale, return_register;
    int64_t data_scale;
    struct row row, initial, remembered[REMEMBERED_LIMIT];
    size_t remembered_count;
};

static uint64_t read_leb(struct cursor *cursor, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 63; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 ? value | UINT64_MAX << (shift + 7) : value;
    }
    cursor->overrun = true;
    return 0;
}

static uint64_t read_unsigned(struct cursor *cursor) {
    return read_leb(cursor, false);
}

static void set_saved(struct interpreter *state, uint64_t number, int64_t offset) {
    if (number == state->return_register)
        state->row.return_offset = offset;
    else if (number == DWARF_FP)
        state->row.fp_offset = offset;
}

static void restore_saved(struct interpreter *state, uint64_t number) {
    set_saved(state, number,
              number == DWARF_FP ? state->initial.fp_offset : state->initial.return_offset);
}

static bool run_register_operation(struct interpreter *state, struct cursor *code,
                                   uint8_t operation) {
    uint64_t number = read_unsigned(code);
    switch (operation) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_SIGNED:
        set_saved(state, number,
                  (int64_t)read_leb(code, operation == CFA_OFFSET_SIGNED) * state->data_scale);
        return true;
    case CFA_RESTORE_EXTENDED:
        restore_saved(state, number);
        return true;
    case CFA_EXPRESSION:
        cursor_take(code, read_unsigned(code));
        break;
    case CFA_REGISTER:
        read_unsigned(code);
        break;
    case CFA_UNDEFINED:
        break;
    default:
        return false;
    }
    set_saved(state, number, NOT_SIMPLE);
    return true;
}

static bool run_operation(struct interpreter *state, struct cursor *code) {
    uint8_t byte = cursor_u8(code), operand = byte & 0x3f;
    switch (byte & 0xc0 ? byte & 0xc0 : byte) {
    case CFA_NOP:
    case CFA_TOGGLE_SIGNING:
        return true;
    case CFA_ADVANCE:
        state->location += operand * state->code_scale;
        return true;
    case CFA_ADVANCE_1:
    case CFA_ADVANCE_2:
    case CFA_ADVANCE_4:
        state->location += cursor_number(code, 1 << (byte - CFA_ADVANCE_1)) * state->code_scale;
        return true;
    case CFA_OFFSET:
        set_saved(state, operand, (int64_t)read_unsigned(code) * state->data_scale);
        return true;
    case CFA_RESTORE:
        restore_saved(state, operand);
        return true;
    case CFA_REMEMBER:
        if (state->remembered_count == REMEMBERED_LIMIT)
            return false;
        state->remembered[state->remembered_count++] = state->row;
        return true;
    case CFA_RECALL:
        if (state->remembered_count == 0)
            return false;
        state->row = state->remembered[--state->remembered_count];
        return true;
    case CFA_DEFINE:
        state->row.base = (int64_t)read_unsigned(code);
        state->row.frame_size = (int64_t)read_unsigned(code);
        return true;
    case CFA_DEFINE_REGISTER:
        state->row.base = (int64_t)read_unsigned(code);
        return true;
    case CFA_DEFINE_OFFSET:
        state->row.frame_size = (int64_t)read_unsigned(code);
        return true;
    case CFA_DEFINE_EXPRESSION:
        state->row.base = NO_BASE;
        cursor_take(code, read_unsigned(code));
        return true;
    case CFA_ARGUMENTS_SIZE:
        read_unsigned(code);
        return true;
    default:
        return run_register_operation(state, code, byte);
    }
}

static bool run(struct interpreter *state, struct cursor *code) {
    while (cursor_left(code) && state->location <= state->target)
        if (!run_operation(state, code))
            return false;
    return !code->overrun;
}

// A CIE or an FDE, after its length.
static struct cursor entry_at(const uint8_t *entry) {
    struct cursor length = cursor_over(entry, 4);
    uint32_t size = cursor_u32(&length);
    return cursor_over(entry + 4, size == UINT32_MAX ? 0 : size);
}

// Accepts only what compilers write: "z...R", with the addresses of FDEs in 4 relative bytes.
static bool run_common_entry(struct interpreter *state, const uint8_t *entry) {
    struct cursor common = entry_at(entry);
    cursor_take(&common, 5); // id and version
    const char *augmentation = cursor_string(&common);
    size_t letters = strlen(augmentation);
    if (augmentation[0] != 'z' || augmentation[letters - 1] != 'R')
        return false;
    state->code_scale = read_unsigned(&common);
    state->data_scale = (int64_t)read_leb(&common, true);
    state->return_register = read_unsigned(&common);
    uint64_t size = read_unsigned(&common);
    cursor_take(&common, size - 1);
    uint8_t encoding = cursor_u8(&common);
    if ((encoding != ENCODING_PC_RELATIVE_4 && encoding != ENCODING_UNSIGNED_4) ||
        !run(state, &common))
        return false;
    state->initial = state->row;
    return true;
}

static int look_in_module(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size;
    struct loaded_module *wanted = context;
    bool holds = false;
    const uint8_t *table = NULL;
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum;
         part++) {
        uintptr_t start = module->dlpi_addr + part->p_vaddr;
        holds |= part->p_type == PT_LOAD && (uintptr_t)wanted->start - start < part->p_memsz;
        if (part->p_type == PT_GNU_EH_FRAME)
            table = (const uint8_t *)start;
    }
    wanted->frame_table = holds ? table : NULL;
    return holds;
}

// Walking the modules takes the loader's lock, which a thread that fork left behind may hold.
static const uint8_t *find_frame_table(uint64_t address) {
    struct loaded_module module = {.start = (const void *)address};
    if (find_loaded_module)
        return find_loaded_module(address, &module) ? NULL : module.frame_table;
    if (!agent.forked_among_threads)
        dl_iterate_phdr(look_in_module, &module);
    return module.frame_table;
}

// Searches .eh_frame_hdr for the last FDE that starts at or before the address.
static const uint8_t *find_entry(uint64_t address, uint64_t *start) {
    const uint8_t *header = find_frame_table(address);
    if (!header || header[0] != 1 || header[1] != ENCODING_PC_RELATIVE_4 ||
        header[2] != ENCODING_UNSIGNED_4 || header[3] != ENCODING_TABLE_RELATIVE_4)
        return NULL;
    const int32_t(*table)[2] = (const void *)(header + 12);
    size_t low = 0, high = *(const uint32_t *)(header + 8);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)header + table[middle][0] <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return NULL;
    *start = (uintptr_t)header + table[low - 1][0];
    return header + table[low - 1][1];
}

bool find_frame_rule(uint64_t return_address, struct frame_rule *rule) {
    struct interpreter state = {.target = return_address - 1, .row.base = NO_BASE};
    const uint8_t *entry = find_entry(state.target, &state.location);
    if (!entry)
        return false;
    struct cursor code = entry_at(entry);
    const uint8_t *common = entry + 4 - cursor_u32(&code);
    cursor_u32(&code); // the start, which the table gave
    if (state.target - state.location >= cursor_u32(&code) || !run_common_entry(&state, common))
        return false;
    cursor_take(&code, read_unsigned(&code));
    if (!run(&state, &code) || (state.row.base != DWARF_SP && state.row.base != DWARF_FP) ||
        state.row.return_offset > 0 || state.row.fp_offset > 0)
        return false;
    *rule = (struct frame_rule){.from_fp = state.row.base == DWARF_FP,
                                .frame_size = state.row.frame_size,
                                .return_offset = state.row.return_offset,
                                .fp_offset = state.row.fp_offset};
    return true;
}

// What an architecture gives the rest of isa/: the outline of an instruction for the sweep, and
// its meaning as a few operations on slots. Nothing else in isa/ knows an instruction set.
#pragma once

#include "isa/isa.h"

// Slots below ISA_REGISTERS are the registers, by perf's numbers.
enum slot {
    SLOT_ZERO = ISA_REGISTERS, // the flags, each 0 or 1
    SLOT_BELOW,                // x86's carry; the inverse of Arm's
    SLOT_LESS,                 // sign != overflow
    SLOT_SIGN,
    SLOT_THREAD,  // the thread pointer
    SLOT_HERE,    // the instruction's own address; slots from here on last for one instruction
    SLOT_ADDRESS, // what it accesses
    SLOT_TAKEN,   // whether a conditional branch jumps
    SLOT_NONE,    // no operand, or one of which nothing is known
    SLOT_TEMPORARY,
    SLOT_COUNT = SLOT_TEMPORARY + 40
};

// An operation reads the low `width` bits of a and b, and zero-extends its result.
enum opcode {
    OP_CONSTANT,
    OP_COPY,
    OP_SIGN_EXTEND, // from `width` to 64 bits
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_MULTIPLY_HIGH, // unsigned, like the next two
    OP_DIVIDE,
    OP_REMAINDER,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_SHIFT_LEFT, // counts are taken modulo the width
    OP_SHIFT_RIGHT,
    OP_SHIFT_SIGNED,
    OP_ROTATE_RIGHT,
    OP_EQUAL,
    OP_BELOW,
    OP_LESS,
    OP_SELECT, // c ? a : b
    OP_LOAD,   // from address a
    OP_STORE,  // b at address a; `constant` bytes, of which b gives at most 8
};

struct op {
    uint8_t code, width, out, a, b, c;
    uint64_t constant;
};

enum flow {
    FLOW_NEXT,
    FLOW_OPAQUE, // goes on to the next, with effects that are not modelled: a system call
    FLOW_CALL,
    FLOW_BRANCH,
    FLOW_JUMP,
    FLOW_JUMP_REGISTER,
    FLOW_JUMP_TABLE, // through an indexed memory operand
    FLOW_LEAVE,      // a return, a trap, or a tail call through a pointer in memory
};

enum reference {
    REFERENCE_NONE,
    REFERENCE_RELATIVE,
    REFERENCE_ABSOLUTE
};

struct outline {
    uint8_t length, flow;
    uint8_t target_register; // of an indirect jump or call, else SLOT_NONE
    bool direct, pauses, padding;
    int64_t target; // when `direct`, from the instruction's start
    // An address that the instruction mentions, which may be a jump table's.
    enum reference reference_kind;
    int64_t reference;
};

enum extension {
    EXTEND_NONE,
    EXTEND_UNSIGNED_32,
    EXTEND_SIGNED_32
};
enum repeat {
    REPEAT_NONE,
    REPEAT_ONE_STRING,
    REPEAT_TWO_STRINGS
};

struct instruction {
    uint8_t access; // enum access bits
    uint8_t repeat; // enum repeat
    uint16_t size;
    bool unsupported; // it may touch memory, at an address that is not modelled
    bool fuses;       // retires as one with a conditional branch that follows
    struct isa_operand operand;
    unsigned op_count;
    const struct op *ops;
};

struct emitter;
struct bits;

struct isa {
    const char *name;
    uint64_t register_mask;
    uint8_t ip, sp, frame_pointer, result; // slots; the last holds what a call returns
    struct {
        uint32_t instruction;   // its bytes
        uint8_t length, number; // the slot of the call's number
    } system_call;
    uint8_t link;          // the slot of a call's return address, unless `calls_use_stack`
    unsigned red_zone;     // bytes below the stack pointer that a function may use
    bool calls_use_stack;  // a call stores its return address, and a return loads it
    bool has_plain_tables; // jump tables hold addresses, or 32-bit offsets from their start
    void *(*open)(void);   // the library's state, passed back as `tool`
    void (*close)(void *tool);
    bool (*outline)(void *tool, const uint8_t *bytes, size_t size, struct outline *outline);
    void (*lift)(void *tool, const uint8_t *bytes, size_t size, struct emitter *emitter);
    void (*disassemble)(void *tool, const uint8_t *bytes, size_t size, struct isa_line *line);
    unsigned (*dwarf_number)(unsigned slot);
    // Optional. Sets the flags' slots; false in a state that the lifted instructions do not model.
    bool (*read_flags)(const uint64_t *registers, struct bits *slots);
    // Optional. Describes a repeated instruction that was interrupted with work left to do.
    bool (*interrupted)(const struct instruction *instruction, const uint64_t *registers,
                        struct isa_access *access);
};

extern const struct isa isa_x86_64, isa_aarch64;

// From a sample's registers to the data address that it waited for. A sample lands after the
// instruction that stalled, so the decoder works out which instruction ran last and what its
// operand was. Both architectures are decoded on any host. See docs/addresses.md.
#pragma once

#include "store/event.h"

#include <stddef.h>

struct isa; // an architecture; static, never freed

// By the name that uname -m gives: "x86_64" or "aarch64". NULL for any other.
const struct isa *isa_named(const char *name);
const struct isa *isa_host(void); // or NULL

// Registers are indexed by perf's numbers (PERF_REG_X86_*, PERF_REG_ARM64_*).
#define ISA_REGISTERS 33
// The registers that the decoder needs, for perf_event_attr.sample_regs_user.
uint64_t isa_register_mask(const struct isa *isa);

// A function, or another stretch of code that starts on an instruction.
struct isa_function {
    uint64_t start, size; // in the process
    const uint8_t *bytes; // valid until the next callback
    // Any pair of numbers that always stands for these bytes, in whichever process, such as a
    // module's id and the function's address in it. Leave `file` 0 for code that may change.
    uint64_t file, file_address;
};

// One address space's code.
struct isa_code {
    void *context;
    bool (*function_at)(void *context, uint64_t address, struct isa_function *function);
    // Copies bytes of a mapped file that the program does not write (jump tables in .rodata and
    // .data.rel.ro), and returns how many there were. May be NULL, at a loss of RECOMPUTED.
    size_t (*read_constant)(void *context, uint64_t address, void *bytes, size_t size);
    // Copies the running program's data, which may have changed since the sample, so it serves only
    // to measure strides. May be NULL.
    bool (*read_data)(void *context, uint64_t address, void *bytes, size_t size);
};

// A user-mode sample of a 64-bit thread. Never pass the user registers of a kernel-mode sample.
struct isa_sample {
    const uint64_t *registers; // ISA_REGISTERS of them
    uint64_t thread_pointer;   // the FS base on x86-64, or 0 when unknown
    // A copy of the stack made with the registers, or none. It starts at `stack_address`: the
    // stack pointer for perf, or 128 bytes below it where the red zone can be had.
    const uint8_t *stack;
    uint64_t stack_address, stack_size;
};

// How an instruction forms its address. Private to isa/.
struct isa_operand {
    int64_t displacement;
    uint8_t base, index, shift, extension;
    bool narrow, thread_local;
};

// How an address moves from one turn of its loop to the next.
struct isa_motion {
    enum access_pattern pattern;
    bool has_stride;
    uint64_t stride; // bytes, up or down
    uint64_t turns;  // that a strided loop has left; 0 when unknown
};

struct isa_access {
    uint64_t pc;       // the instruction that accessed memory, else the sampled one
    bool in_caller;    // `pc` is the call that entered the sampled function: drop the leaf frame
    bool spin;         // sampled in a loop that pauses or yields
    bool access_known; // false when the instruction could not be told
    unsigned access;   // enum access bits
    unsigned size;     // bytes, or 0

    bool has_motion;
    struct isa_motion motion;

    bool has_address;
    uint64_t address;   // not yet checked against the mappings
    enum origin origin; // with an address
    enum reason reason; // without one
    // No address, but a breakpoint at `pc` would give one: see collect/resample.h.
    bool wants_breakpoint;

    // The operand's base register as the instruction at `pc` found it.
    bool has_base;
    unsigned base_register; // DWARF's number
    uint64_t base_value;
    int64_t displacement;

    // For isa_resample.
    struct isa_operand operand;
    uint64_t thread_pointer;
};

// Caches what it learns of each function and instruction, in bounded memory. For one thread.
struct isa_decoder;

struct isa_decoder *isa_decoder_create(const struct isa *isa);
void isa_decoder_destroy(struct isa_decoder *decoder); // accepts NULL

void isa_derive(struct isa_decoder *decoder, const struct isa_code *code,
                const struct isa_sample *sample, struct isa_access *access);

// For a precise sample, whose `pc` is the instruction itself: its access and size, no address.
// `sample` may be NULL; its registers may be of a little later.
void isa_classify(struct isa_decoder *decoder, const struct isa_code *code, uint64_t pc,
                  const struct isa_sample *sample, struct isa_access *access);

// Whether the instruction at `pc` loads, and straight code after it stores to the same address.
bool isa_stores_back(struct isa_decoder *decoder, struct isa_function code, uint64_t pc);

// Where the plain stores just before `pc` would go with the sample's registers, which may have
// changed since. Those to the stack are left out. Returns how many there are.
size_t isa_guess_earlier_stores(struct isa_decoder *decoder, const struct isa_code *code,
                                uint64_t pc, const struct isa_sample *sample, uint64_t *addresses,
                                size_t most);

#define ISA_NEIGHBOURS 32

struct isa_neighbours {
    struct isa_neighbour {
        int64_t distance;
        unsigned size;
        bool is_link; // it loads what the next turn's address is made from
    } list[ISA_NEIGHBOURS];
    unsigned count;
};

// What the loop round `pc` touches in the same element or node, that instruction included. Most of
// it draws no samples, as only the first access to a line misses. None outside a loop.
void isa_find_neighbours(struct isa_decoder *decoder, struct isa_function code, uint64_t pc,
                         struct isa_neighbours *neighbours);

// Completes an access that wants a breakpoint from the registers that the breakpoint saw.
void isa_resample(const struct isa *isa, const uint64_t *registers, struct isa_access *access);

// Sets PC, ACCESS, SIZE, FLAG_SPIN, PATTERN, STRIDE, TURNS, and VADDR with ORIGIN or else REASON.
void isa_fill_event(const struct isa_access *access, struct event *event);
void isa_fill_motion(const struct isa_access *access, struct event *event); // those three alone

// On AArch64, `adrp` gives a page, and a later add, load or store the rest of an address. Returns
// the address that the instruction at `pc` so completes, or 0.
uint64_t isa_paged_address(struct isa_decoder *decoder, struct isa_function code, uint64_t pc);

struct isa_line {
    uint64_t address;
    unsigned length;
    char text[120]; // "(bad)" for bytes that are no instruction
};

// Disassembles the first instruction of `size` > 0 bytes: step on by line->length for the next.
void isa_disassemble(struct isa_decoder *decoder, const uint8_t *bytes, size_t size,
                     uint64_t address, struct isa_line *line);

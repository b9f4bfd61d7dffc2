// Holds the address decoder against the truth. It is fed the registers before every instruction
// that a thread runs, treats each set as a sample, and compares what the decoder derives with what
// the instructions before really accessed. The truth comes from Capstone's operands and the
// registers before the instruction, which share no code with the decoder's own arithmetic.
#pragma once

#include "base/map.h"
#include "isa/isa.h"

#include <capstone/capstone.h>
#include <sys/types.h>

struct executed {
    uint64_t pc, registers[ISA_REGISTERS], addresses[2];
    unsigned length, address_count;
    bool decoded, calls, returns, branches, repeats;
};

struct oracle_counts {
    uint64_t steps, accesses, wrong;
    uint64_t confirmed[ORIGIN_COUNT], reasons[REASON_COUNT];
    uint64_t unchecked; // mostly instructions that Capstone does not know
};

struct oracle {
    bool arm;
    struct isa_decoder *decoder;
    csh capstone;
    cs_insn *instruction;
    struct executed past[2]; // the latest first
    unsigned past_count;
    struct map predictions; // by pc: what RESAMPLED said of its next execution
    struct oracle_counts counts;
};

void oracle_init(struct oracle *oracle, const struct isa *isa);
void oracle_deinit(struct oracle *oracle);
// `bytes` are at least 16 at the sample's IP. Prints what it finds wrong.
void oracle_step(struct oracle *oracle, const struct isa_code *code,
                 const struct isa_sample *sample, const uint8_t *bytes);
void oracle_skip(struct oracle *oracle); // some instructions ran unseen

// Like fork, but the child is traced and stopped. -1 where ptrace is denied.
pid_t oracle_fork(void);
// Single-steps a stopped, traced child in bursts, with a free run between them, then kills it.
void oracle_trace(struct oracle *oracle, pid_t child, unsigned bursts, unsigned steps_per_burst);

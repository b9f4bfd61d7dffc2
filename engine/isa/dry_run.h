// Follows what code does with a pointer, without running it. Every value that is not known gets a
// made-up number of its own, so that equal numbers are the same value.
#pragma once

#include "isa/instruction.h"

#define DRY_RUN_POINTER (UINT64_C(1) << 44 | 0x10) // not NULL, and aligned as malloc aligns

enum {
    DRY_RUN_WORDS = 64
};

struct dry_run {
    const struct isa *isa;
    void *tool;
    uint64_t pc;
    uint64_t slots[SLOT_COUNT];
    uint64_t made_up;
    struct dry_word {
        uint64_t address, value;
    } memory[DRY_RUN_WORDS];
    size_t words;
    uint64_t pointer_stored_at; // by the last step, or 0
};

void dry_run_init(struct dry_run *run, const struct isa *isa, uint64_t pc);
void dry_run_deinit(struct dry_run *run);
uint64_t dry_run_unknown(struct dry_run *run);
uint64_t dry_run_load(struct dry_run *run, uint64_t address);
// Takes the instruction in `bytes`, which start at `pc`. A branch is taken only when it must be.
// A call is stepped over, and its effects are the caller's to make. False for what is no code.
bool dry_run_step(struct dry_run *run, const uint8_t *bytes, size_t size, struct outline *outline);

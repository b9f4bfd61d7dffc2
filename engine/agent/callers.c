// Finds who called an allocator's wrapper. A frame's rule is worked out once, and then a step
// costs three loads.
#include "agent/agent.h"

enum {
    RULE_INDEX_BITS = 12,
    RULE_BITS = 28,
    OWN_FRAMES_LIMIT = 4,
};

// A rule and the return address that it is for, in one word so that threads need no lock. Sizes
// count 8-byte slots. A `frame_slots` of 0 means that there is no usable rule.
union cached_rule {
    struct {
        uint64_t frame_slots : 13, from_fp : 1, return_slots : 7, fp_slots : 7;
        uint64_t tag : 64 - RULE_BITS;
    };
    uint64_t word;
};

struct frame {
    uint64_t pc, sp, fp;
};

static _Atomic uint64_t rules[1 << RULE_INDEX_BITS];

void forget_frame_rules(void) {
    for (size_t i = 0; i < 1 << RULE_INDEX_BITS; i++)
        atomic_store_explicit(&rules[i], 0, memory_order_relaxed);
}

static bool fits_slots(int64_t bytes, unsigned bits) {
    return bytes >= 0 && bytes % 8 == 0 && bytes / 8 < 1 << bits;
}

static __attribute__((noinline)) union cached_rule learn_rule(uint64_t pc) {
    union cached_rule cached = {.tag = pc >> RULE_INDEX_BITS};
    struct frame_rule rule;
    if (find_frame_rule(pc, &rule) && rule.return_offset && fits_slots(rule.frame_size, 13) &&
        fits_slots(-rule.return_offset, 7) && fits_slots(-rule.fp_offset, 7)) {
        cached.frame_slots = rule.frame_size / 8;
        cached.from_fp = rule.from_fp;
        cached.return_slots = -rule.return_offset / 8;
        cached.fp_slots = -rule.fp_offset / 8;
    }
    atomic_store_explicit(&rules[pc % (1 << RULE_INDEX_BITS)], cached.word, memory_order_relaxed);
    return cached;
}

// A step out of a fiber's first frame may lead to its guard page. One that was safe once is out of
// a real frame, and so is safe again.
static __attribute__((noinline)) bool is_safe_step(uint64_t pc, uint64_t low, uint64_t top) {
    uint32_t *known = &this_thread.safe_steps[top / SMALLEST_PAGE % 4];
    uint32_t hash = (pc * 31 + top) * 0x9e3779b97f4a7c15 >> 32 | 1;
    if (*known != hash && is_readable(low) && is_readable(top - 1))
        *known = hash;
    return *known == hash;
}

// Reads only between the frame's stack pointer and `stack_end`, whatever the rule says.
static inline bool step_out(struct frame *frame, uintptr_t stack_end) {
    union cached_rule rule = {
        .word =
            atomic_load_explicit(&rules[frame->pc % (1 << RULE_INDEX_BITS)], memory_order_relaxed)};
    if (UNLIKELY(rule.tag != frame->pc >> RULE_INDEX_BITS))
        rule = learn_rule(frame->pc);
    uint64_t top = (rule.from_fp ? frame->fp : frame->sp) + 8 * (uint64_t)rule.frame_slots;
    uint64_t deepest = rule.return_slots > rule.fp_slots ? rule.return_slots : rule.fp_slots;
    if (!rule.frame_slots || top > stack_end || top < frame->sp + 8 * deepest)
        return false;
    if (UNLIKELY(((frame->sp - 1) ^ (top - 1)) >= SMALLEST_PAGE) &&
        !is_safe_step(frame->pc, top - 8 * deepest, top))
        return false;
    frame->sp = top;
    frame->pc = strip_signature(*((const uint64_t *)top - rule.return_slots));
    if (rule.fp_slots)
        frame->fp = *((const uint64_t *)top - rule.fp_slots);
    return frame->pc != 0;
}

unsigned collect_callers(uint64_t caller, uint64_t *chain) {
    uint64_t registers[AGENT_REGISTERS];
    capture_registers(registers);
    struct frame frame = {registers[REGISTER_PC], registers[REGISTER_SP], registers[REGISTER_FP]};
    uintptr_t stack_end = stack_end_above(frame.sp);
    unsigned depth = 0;
    chain[depth++] = caller;
    for (unsigned own = 0; frame.pc != caller; own++)
        if (own == OWN_FRAMES_LIMIT || !step_out(&frame, stack_end))
            return depth;
    while (depth < CHAIN_LIMIT && !is_plain_site(frame.pc) && step_out(&frame, stack_end))
        chain[depth++] = frame.pc;
    return depth;
}

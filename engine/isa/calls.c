#include "isa/calls.h"

#include "base/memory.h"
#include "isa/decoder.h"
#include "isa/dry_run.h"

struct isa_call isa_call_before(struct isa_decoder *decoder,
                                const uint8_t bytes[ISA_LONGEST_CALL]) {
    struct isa_call call = {0};
    for (size_t length = 1; length <= ISA_LONGEST_CALL && !call.is_direct; length++) {
        struct outline outline;
        if (decoder->isa->outline(decoder->tool, bytes + ISA_LONGEST_CALL - length, length,
                                  &outline) &&
            outline.flow == FLOW_CALL && outline.length == length)
            call = (struct isa_call){true, outline.direct, outline.target - (int64_t)length};
    }
    return call;
}

static bool is_near(uint64_t value, uint64_t other) {
    return (int64_t)(value - other) == (int32_t)(value - other) && (value - other) % 2 == 0;
}

// The prologue runs from the first growth to the next branch. Growth after it is for arguments.
uint64_t isa_fixed_frame_size(const struct isa *isa, const uint8_t *bytes, size_t size) {
    CLEANUP(dry_run_deinit) struct dry_run run;
    dry_run_init(&run, isa, 0);
    uint64_t frame = 0;
    bool in_prologue = true;
    struct outline outline;
    for (size_t at = 0; at < size; at += outline.length) {
        for (unsigned slot = 0; slot < ISA_REGISTERS; slot++)
            run.slots[slot] = dry_run_unknown(&run);
        uint64_t before = ++run.slots[isa->sp]; // odd, so that aligning it shows
        uint64_t frame_pointer = run.slots[isa->frame_pointer];
        if (!dry_run_step(&run, bytes + at, size - at, &outline))
            return 0;
        uint64_t after = run.slots[isa->sp];
        if (outline.flow != FLOW_NEXT)
            in_prologue = in_prologue && !frame;
        else if (!is_near(after, before) &&
                 !is_near(after, frame_pointer)) // the second ends a frame
            return 0;
        else if (in_prologue && is_near(after, before) && after < before)
            frame += before - after;
    }
    return frame && isa->calls_use_stack ? frame + sizeof(uint64_t) : frame;
}

// What the code and the user registers tell of a system call that a thread is in, or has just left.
#pragma once

#include "isa/isa.h"

struct isa_system_call {
    bool has_number;
    uint64_t number;
    int64_t result; // once the call has returned
};

// False unless the sample's instruction follows a system call. Its user registers may be those of
// a kernel-mode sample.
bool isa_find_system_call(struct isa_decoder *decoder, const struct isa_code *code,
                          const struct isa_sample *sample, struct isa_system_call *call);
// For such a sample: the word that the loop round the call tests, as in
// `while (!done) sched_yield();`. 0 when there is none, or its address cannot be had.
uint64_t isa_polled_round_call(struct isa_decoder *decoder, const struct isa_code *code,
                               const struct isa_sample *sample);

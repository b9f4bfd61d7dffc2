// The shortest way from an instruction back to itself.
#pragma once

#include "isa/function.h"

enum {
    WAY_LENGTH = 32
};

struct way {
    uint32_t places[WAY_LENGTH]; // in the order in which they run
    unsigned length;
};

typedef bool place_test(struct function *function, uint32_t place, const void *context);

place_test only_flows; // it is no call, return or system call
place_test is_plain;   // nor atomic
place_test is_place;   // the context points to the place
place_test lies_on;    // the context is a way

// The shortest way from `from`, which is its first place, to a place that `is_goal`, which is not
// on it. It passes only places for which `may_pass` holds, or with NULL any.
bool find_way(struct function *function, uint32_t from, place_test *may_pass, place_test *is_goal,
              const void *context, struct way *way);
bool find_way_round(struct function *function, uint32_t place, place_test *may_pass,
                    struct way *way);
// The index of a place on the way, or its length.
unsigned way_index(const struct way *way, uint32_t place);

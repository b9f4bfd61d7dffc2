// A better definition of a struct: hot members together, cold ones last or in a struct of their
// own, no holes, and a line apart for what different threads write.
#pragma once

#include "base/text.h"
#include "views/packing/usage.h"

struct moved_member {
    char *name; // printable
    uint64_t size, old_offset, offset;
};

struct proposal {
    struct text definition; // printable C; empty where the struct is as good as it gets
    uint64_t instances;     // the lines are those that the hot members of so many in a row lie on
    uint64_t lines_before, lines_after;
    uint64_t size_before, size_after; // after a split, of the part that is hot
    ARRAY(struct moved_member) hot;   // by their new offsets
    bool splits, parts_writers;
};

struct proposal propose_layout(const struct struct_usage *usage);
void proposal_deinit(struct proposal *proposal);
#define AUTO_PROPOSAL CLEANUP(proposal_deinit)

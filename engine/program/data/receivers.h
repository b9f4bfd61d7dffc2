// What the code that allocates a block says of it: where the result goes, and as what.
#pragma once

#include "program/data/holders.h"

struct receiver {
    struct type *type; // what the result is taken to point to, or NULL
    char *name;        // of the variable or member that keeps it, or NULL; the caller frees it
    enum name_rank rank;
    bool is_returned; // so the caller's code may say more
};

// The element type of an allocator such as std::allocator<T> round a call, or NULL.
struct type *allocator_type(struct space *space, uint64_t return_address);
// Adds what the code after a call says to what `receiver` has from the calls inside it.
void find_receiver(struct space *space, uint64_t return_address, struct receiver *receiver);
// Likewise from the variable that is declared at the frame's line, for a container of `element`.
void find_declared_receiver(struct space *space, uint64_t return_address,
                            const struct frame_row *frame, const struct type *element,
                            struct receiver *receiver);

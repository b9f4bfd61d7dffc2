// What the code that allocates a block says of it: where the result goes, and as what.
#pragma once

#include "program/data/holders.h"

struct receiver {
    struct type *type; // what the result is taken to point to, or NULL
    char *name;        // of the variable or member that keeps it, or NULL; the caller frees it
    enum name_rank rank;
    bool is_returned;       // so the caller's code may say more
    bool is_only_passed_on; // returned as `void *`, by a function that makes nothing of it
};

// Takes the name if its rank is higher: the first of a rank is the one that the call was written
// for.
void receiver_offer(struct receiver *receiver, struct type *type, struct text *name,
                    enum name_rank rank);
// The element type of an allocator such as std::allocator<T> round a call, or NULL.
struct type *allocator_type(struct space *space, uint64_t return_address);
// Adds what the code after a call says to what `receiver` has from the calls inside it.
void find_receiver(struct space *space, uint64_t return_address, struct receiver *receiver);

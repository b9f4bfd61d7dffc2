// Walks from a frame's variables and its function's globals along the pointers that they hold, in
// the live process, and spells the way to each as a programmer would.
#pragma once

#include "program/data/locals.h"

enum name_rank { // a higher one says more
    NAMED_BY_NOTHING = 0,
    NAMED_BY_PARAMETER = 1,
    NAMED_BY_LOCAL = 2,
    NAMED_BY_GLOBAL = 3, // or by a member
};

struct holder { // an object that may have pointers in it
    struct module *module;
    struct type *type; // NULL behind a void or char pointer
    uint64_t start;
    bool is_pointed_to; // rather than a variable itself
    // How it was reached: as or by a variable, or else by the pointer at an offset in another
    // holder.
    const char *name;
    enum name_rank rank;
    size_t parent;
    uint64_t offset;
};

typedef ARRAY(struct holder) holder_list;

void add_local_holders(struct space *space, struct code_address code,
                       const struct machine_state *state, holder_list *holders);
// Those that the code round `pc` mentions, on x86-64.
void add_global_holders(struct space *space, uint64_t pc, holder_list *holders);

// Returns whether to go on into what the pointer leads to.
typedef bool holder_visitor(void *context, const struct holder *pointed);
// Visits what each pointer in a holder leads to. The list grows by those, up to a limit.
void walk_holders(struct space *space, holder_list *holders, holder_visitor *visit, void *context);

// The name of the pointer at an offset in a holder: pool.tasks_run. Returns its rank.
enum name_rank add_pointer_name(struct text *name, const holder_list *holders,
                                const struct holder *holder, uint64_t offset);
// The name of the pointer by which a holder was reached.
enum name_rank add_holder_name(struct text *name, const holder_list *holders,
                               const struct holder *pointed);

#include "query/run/call_sums.h"

#include <string.h>

struct links { // only of the stacks that have events in their subtree
    uint32_t first_callee, next_sibling;
    bool has_events;
};

struct tree {
    const struct plan *plan;
    const struct catalog *catalog;
    enum token_id token;
    size_t width;            // inclusive quantities
    uint64_t *own, *subtree; // `width` costs for each stack
    struct links *links;
    uint64_t *sums;        // `width` costs for each key, beyond those of its own events
    uint32_t *occurrences; // of each key, from the root to the current stack
};

static void tree_deinit(struct tree *tree) {
    free(tree->own);
    free(tree->subtree);
    free(tree->links);
    free(tree->sums);
    free(tree->occurrences);
}

static struct error *take_costs(void *context, unsigned worker, const uint64_t *slots,
                                size_t count) {
    (void)worker;
    struct tree *tree = context;
    const struct packing *packing = &tree->plan->stack_packing;
    for (; count--; slots += packing->word_count + tree->width) {
        if (!slots[0])
            continue;
        uint64_t keys[KEY_WORDS_LIMIT];
        unpack(packing, slots, keys);
        memcpy(tree->own + keys[1] * tree->width, slots + packing->word_count,
               tree->width * sizeof *slots);
        tree->links[keys[1]].has_events = true;
    }
    return NULL;
}

// A caller's id is below its callees', so one sweep downwards sums every subtree.
static void sum_subtrees(struct tree *tree, uint64_t last) {
    for (uint64_t id = last; id; id--) {
        if (!tree->links[id].has_events)
            continue;
        uint64_t caller = catalog_stack(tree->catalog, id)->caller;
        for (size_t i = 0; i < tree->width; i++) {
            tree->subtree[id * tree->width + i] += tree->own[id * tree->width + i];
            tree->subtree[caller * tree->width + i] += tree->subtree[id * tree->width + i];
        }
        tree->links[id].next_sibling = tree->links[caller].first_callee;
        tree->links[caller].first_callee = id;
        tree->links[caller].has_events = true;
    }
}

static void cross_frames(struct tree *tree, uint64_t id, bool is_entering) {
    uint64_t instruction = catalog_stack(tree->catalog, id)->instruction;
    uint64_t frame_id = catalog_instruction(tree->catalog, instruction)->frame;
    for (bool is_leaf = true; is_leaf || frame_id; is_leaf = false) {
        const struct frame_row *frame = catalog_frame(tree->catalog, frame_id);
        uint64_t key = code_key(tree->catalog, tree->token, instruction, frame);
        bool is_first = !tree->occurrences[key];
        tree->occurrences[key] += is_entering ? 1 : -1;
        for (size_t i = 0; is_entering && i < tree->width; i++)
            tree->sums[key * tree->width + i] +=
                (is_first ? tree->subtree[id * tree->width + i] : 0) -
                (is_leaf ? tree->own[id * tree->width + i] : 0);
        frame_id = frame->inlined_into;
    }
}

static void traverse(struct tree *tree) {
    for (uint64_t id = tree->links[0].first_callee; id;) {
        cross_frames(tree, id, true);
        uint64_t next = tree->links[id].first_callee;
        for (; !next && id; id = catalog_stack(tree->catalog, id)->caller) {
            cross_frames(tree, id, false);
            next = tree->links[id].next_sibling;
        }
        id = next;
    }
}

static struct error *add_sums(const struct gathering *gathering, const struct tree *tree,
                              uint64_t key) {
    const struct plan *plan = gathering->plan;
    uint64_t tuple[TUPLE_WORDS_LIMIT] = {0}, any = 0;
    for (size_t i = 0; i < tree->width; i++)
        any |= tuple[plan->words[plan->inclusive[i]]] = tree->sums[key * tree->width + i];
    pack_one(&plan->packing, &key, tuple);
    return any ? groups_add_one(gathering->groups, 0, tuple) : NULL;
}

struct error *add_call_sums(const struct gathering *gathering) {
    const struct plan *plan = gathering->plan;
    const struct catalog *catalog = analysis_catalog(plan->analysis);
    size_t stacks = catalog_last_id(catalog, TABLE_STACKS) + 1, width = plan->inclusive_count;
    size_t keys = catalog_last_id(catalog, plan->shapes[0].token->table) + 1;
    TRY(arena_charge(gathering->arena, (2 * stacks + keys) * (width + 1) * sizeof(uint64_t)));
    CLEANUP(tree_deinit)
    struct tree tree = {
        .plan = plan,
        .catalog = catalog,
        .token = token_id_of(plan->shapes[0].token),
        .width = width,
        .own = allocate(stacks, width * sizeof(uint64_t)),
        .subtree = allocate(stacks, width * sizeof(uint64_t)),
        .links = allocate(stacks, sizeof(struct links)),
        .sums = allocate(keys, width * sizeof(uint64_t)),
        .occurrences = allocate(keys, sizeof(uint32_t)),
    };
    TRY(groups_visit(gathering->by_stack, (struct tuple_visitor){take_costs, &tree}));
    sum_subtrees(&tree, stacks - 1);
    traverse(&tree);
    for (uint64_t key = 1; key < keys; key++)
        TRY(add_sums(gathering, &tree, key));
    return NULL;
}

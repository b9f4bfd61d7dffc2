#include "labels/extents.h"

// The sorted list is read as a tree: the middle of a run is the root of that run, and its `reach`
// is the highest address in the run.

void extents_add(extent_list *extents, uint64_t start, uint64_t size, uint64_t id) {
    ARRAY_PUSH(extents, (struct extent){start, last_byte_of(start, size), id});
}

static int compare_extents(const void *left_item, const void *right_item) {
    const struct extent *left = left_item, *right = right_item;
    return left->first != right->first ? THREE_WAY(left->first, right->first)
                                       : THREE_WAY(left->id, right->id);
}

static uint64_t set_reach(struct extent *run, size_t count) {
    if (!count)
        return 0;
    struct extent *root = run + count / 2;
    root->reach = max_u64(
        root->last, max_u64(set_reach(run, count / 2), set_reach(root + 1, count - count / 2 - 1)));
    return root->reach;
}

void extents_index(extent_list *extents) {
    ARRAY_SORT(extents, compare_extents);
    set_reach(extents->items, extents->count);
}

struct search {
    uint64_t first, last;
    extent_visitor *visit;
    void *context;
};

static bool search_run(const struct search *search, const struct extent *run, size_t count) {
    if (!count || run[count / 2].reach < search->first)
        return true;
    const struct extent *root = run + count / 2;
    if (!search_run(search, run, count / 2) || root->first > search->last)
        return false;
    if (root->last >= search->first && !search->visit(search->context, root))
        return false;
    return search_run(search, root + 1, count - count / 2 - 1);
}

void extents_visit(const extent_list *extents, uint64_t first, uint64_t last, extent_visitor *visit,
                   void *context) {
    search_run(&(struct search){first, last, visit, context}, extents->items, extents->count);
}

#include "expr/sets.h"

bool member_is_constant(const struct graph *graph, const struct member *member) {
    uint64_t value;
    return member->matches || (graph_is_constant(graph, member->low, &value) &&
                               graph_is_constant(graph, member->high, &value));
}

static void add_pair(number_list *pairs, uint64_t low, uint64_t high) {
    ARRAY_PUSH(pairs, low);
    ARRAY_PUSH(pairs, high);
}

void set_pairs(const struct graph *graph, const struct member *members, size_t count,
               number_list *pairs) {
    AUTO_ARRAY number_list all = {0};
    for (size_t i = 0; i < count; i++) {
        const struct member *member = &members[i];
        for (uint64_t id = 1; member->matches && id < member->matches->count; id++)
            if (member->matches->truths[id])
                add_pair(&all, id, id);
        if (!member->matches && member_is_constant(graph, member))
            add_pair(&all, graph_node(graph, member->low)->value,
                     graph_node(graph, member->high)->value);
    }
    if (all.count)
        qsort(all.items, all.count / 2, 2 * sizeof *all.items, compare_numbers);
    pairs->count = 0;
    for (size_t i = 0; i < all.count; i += 2) {
        uint64_t *reach = pairs->count ? &pairs->items[pairs->count - 1] : NULL;
        if (reach && (all.items[i] <= *reach || all.items[i] - 1 == *reach))
            *reach = max_u64(*reach, all.items[i + 1]);
        else
            add_pair(pairs, all.items[i], all.items[i + 1]);
    }
}

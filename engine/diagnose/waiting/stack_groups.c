#include "diagnose/waiting/stack_groups.h"

#include "diagnose/code_places.h"

#include <inttypes.h>

enum {
    STACKS_READ = 2000,
    GROUP_LIMIT = 200, // stacks, so that a filter stays short
};

void stack_groups_deinit(stack_groups *groups) {
    ARRAY_EACH(group, groups)
        ARRAY_FREE(&group->stacks);
    ARRAY_FREE(groups);
}

static int compare_groups(const void *left_item, const void *right_item) {
    const struct stack_group *left = left_item, *right = right_item;
    return THREE_WAY(right->cost, left->cost)
               ?: THREE_WAY(left->stacks.items[0], right->stacks.items[0]);
}

struct error *group_stacks(const struct survey *survey, const char *clause, const char *metric,
                           size_t depth, stack_groups *groups) {
    AUTO_TABLE struct table stacks = {0};
    TRY(survey_ask(survey, (struct question){clause, {"STACK_ID"}, metric, STACKS_READ}, &stacks));
    CLEANUP(map_deinit) struct map places = {0};
    AUTO_ARRAY frame_list frames = {0};
    for (size_t row = 0; row < stacks.row_count; row++) {
        own_frames(survey->catalog, key_or_zero(&stacks, row, 0), &frames);
        if (!frames.count || !cell(&stacks, row, 0))
            continue;
        uint64_t hash =
            hash_bytes(frames.items, min_u64(frames.count, depth) * sizeof *frames.items);
        struct map_entry *place = map_insert(&places, hash, 0, NULL);
        if (!place->number) {
            ARRAY_PUSH(groups, (struct stack_group){0});
            place->number = groups->count;
        }
        struct stack_group *group = &groups->items[place->number - 1];
        if (group->stacks.count == GROUP_LIMIT)
            continue;
        ARRAY_PUSH(&group->stacks, key_or_zero(&stacks, row, 0));
        group->cost += cell(&stacks, row, 0);
    }
    ARRAY_SORT(groups, compare_groups);
    return NULL;
}

char *among_clause(const char *token, const number_list *values) {
    if (!values->count)
        return copy_string("FALSE");
    AUTO_ARRAY number_list sorted = {0};
    ARRAY_EACH(value, values)
        ARRAY_PUSH(&sorted, *value);
    ARRAY_SORT(&sorted, compare_numbers);
    struct text clause = {0};
    text_format(&clause, "%s IN (", token);
    for (size_t first = 0, last; first < sorted.count; first = last + 1) {
        for (last = first;
             last + 1 < sorted.count && sorted.items[last + 1] == sorted.items[last] + 1;)
            last++;
        text_format(&clause, "%s%" PRIu64, first ? "," : "", sorted.items[first]);
        if (last > first)
            text_format(&clause, "..%" PRIu64, sorted.items[last]);
    }
    text_add(&clause, ")");
    return text_take(&clause);
}

struct error *costliest_values(const struct survey *survey, const char *clause, const char *token,
                               const char *metric, size_t limit, number_list *values) {
    AUTO_TABLE struct table table = {0};
    TRY(survey_ask(survey, (struct question){clause, {token}, metric, limit}, &table));
    for (size_t row = 0; row < table.row_count; row++)
        if (table.rows[row].keys[0].known && cell(&table, row, 0))
            ARRAY_PUSH(values, key_or_zero(&table, row, 0));
    return NULL;
}

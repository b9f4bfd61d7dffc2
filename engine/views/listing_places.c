#include "views/listing_places.h"

#include "base/map.h"

static void list_places(const struct listing *view, const struct catalog *catalog,
                        enum catalog_table table, place_list *places, struct map *positions) {
    for (uint64_t instruction = 1; instruction <= catalog_last_id(catalog, TABLE_INSTRUCTIONS);
         instruction++)
        for (uint64_t id = catalog_instruction(catalog, instruction)->frame; id;
             id = catalog_frame(catalog, id)->inlined_into) {
            const struct frame_row *frame = catalog_frame(catalog, id);
            uint64_t place = table == TABLE_LINES ? frame->line : instruction;
            if (!view->function.has[frame->function] || !place || map_find(positions, place, 0))
                continue;
            map_insert(positions, place, 0, NULL)->number = places->count;
            ARRAY_PUSH(places, (struct place){.id = place});
        }
}

struct error *listing_places(struct listing *view, struct analysis *analysis,
                             const struct query *query, const char *function,
                             enum catalog_table table, place_list *places) {
    const struct catalog *catalog = analysis_catalog(analysis);
    TRY(function_set_init(&view->function, catalog, function));
    TRY(stack_costs(analysis, query, &view->stacks));
    CLEANUP(map_deinit) struct map positions = {0};
    list_places(view, catalog, table, places, &positions);
    AUTO_FREE size_t *last_row =
        allocate(places->count, sizeof *last_row); // so recursion counts once
    AUTO_ARRAY frame_list frames = {0};
    for (size_t row = 0; row < view->stacks.row_count; row++) {
        stack_frames(catalog, view->stacks.rows[row].keys[0].value, &frames);
        ARRAY_EACH(frame, &frames) {
            if (!view->function.has[frame->function])
                continue;
            const struct map_entry *entry =
                map_find(&positions, table == TABLE_LINES ? frame->line : frame->instruction, 0);
            if (!entry || last_row[entry->number] == row + 1)
                continue;
            last_row[entry->number] = row + 1;
            struct place *place = &places->items[entry->number];
            cost_add(&place->inclusive, &view->stacks, row);
            if (table == TABLE_LINES ? frame == frames.items
                                     : frame->instruction == frames.items->instruction)
                cost_add(&place->exclusive, &view->stacks, row);
        }
    }
    return NULL;
}

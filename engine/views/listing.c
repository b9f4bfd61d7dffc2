#include "views/listing.h"

#include "query/notes.h"

bool listing_note_failure(struct listing *view, struct error *error) {
    if (!error)
        return false;
    note_add(&view->stacks.notes, "%s", error->message);
    error_destroy(error);
    return true;
}

void listing_deinit(struct listing *view) {
    table_deinit(&view->stacks);
    function_set_deinit(&view->function);
    ARRAY_EACH(part, &view->parts) {
        ARRAY_EACH(line, &part->lines) {
            free(line->text);
            free(line->target);
        }
        ARRAY_FREE(&part->lines);
        free(part->title);
    }
    ARRAY_FREE(&view->parts);
}

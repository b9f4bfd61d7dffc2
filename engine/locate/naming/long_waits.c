#include "locate/naming/long_waits.h"

#include "base/memory.h"

#include <stdlib.h>

static uint64_t beginning_of(const struct event *slice) {
    return slice->values[COLUMN_TSTAMP] + slice->values[COLUMN_EVT_TIME] -
           slice->values[COLUMN_WAIT_TIME];
}

void long_waits_keep(struct map *waits, const struct event *slice) {
    struct map_entry *entry = map_insert(waits, slice->values[COLUMN_THREAD], 0, NULL);
    entry->pointer = entry->pointer ?: NEW(struct event);
    *(struct event *)entry->pointer = *slice;
}

void long_waits_complete(struct map *waits, struct event *slice) {
    const struct map_entry *entry = map_find(waits, slice->values[COLUMN_THREAD], 0);
    const struct event *earlier = entry ? entry->pointer : NULL;
    if (!earlier || beginning_of(earlier) != beginning_of(slice))
        return;
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        if (event_has(earlier, column) && !event_has(slice, column))
            event_set(slice, column, earlier->values[column]);
}

void long_waits_forget(struct map *waits, const struct event *slice) {
    const struct map_entry *entry = map_find(waits, slice->values[COLUMN_THREAD], 0);
    if (!entry)
        return;
    free(entry->pointer);
    map_remove(waits, slice->values[COLUMN_THREAD], 0);
}

void long_waits_deinit(struct map *waits) {
    for (struct map_entry *entry = NULL; (entry = map_next(waits, entry));)
        free(entry->pointer);
    map_deinit(waits);
}

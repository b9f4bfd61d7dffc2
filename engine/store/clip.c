#include "store/clip.h"

#include "store/experiment_private.h"

static uint64_t end_of(uint64_t start, uint64_t length) {
    return start + min_u64(length, UINT64_MAX - start);
}

struct slice clip_slice(struct clip clip, struct slice slice) {
    uint64_t end = end_of(slice.start, slice.length);
    if (slice.start >= clip.to || (slice.start < clip.from && end <= clip.from))
        return slice;
    uint64_t start = max_u64(slice.start, clip.from), kept_end = min_u64(end, clip.to);
    uint64_t waited = slice.waited - min_u64(slice.waited, end - kept_end);
    return (struct slice){start, kept_end - start, min_u64(waited, kept_end - clip.from)};
}

// The summaries must hold every value that a reader gives.
static void summarise_times(struct stored_chunk *chunk, struct clip clip) {
    static const enum column cut[] = {COLUMN_TSTAMP, COLUMN_EVT_TIME, COLUMN_WAIT_TIME};
    struct column_summary *columns = chunk->summary.columns, *times = &columns[COLUMN_TSTAMP];
    for (size_t i = 0; i < COUNT_OF(cut); i++)
        columns[cut[i]] = chunk->layout.columns[cut[i]].summary;
    chunk->is_clipped = times->known && columns[COLUMN_EVT_TIME].known && times->min < clip.to &&
                        end_of(times->max, columns[COLUMN_EVT_TIME].max) >= clip.from;
    if (!chunk->is_clipped)
        return;
    times->max = max_u64(times->max, clip.from);
    columns[COLUMN_EVT_TIME].min = columns[COLUMN_WAIT_TIME].min = 0;
    for (size_t i = 0; i < COUNT_OF(cut); i++)
        columns[cut[i]].absent = 0;
}

void experiment_set_clip(struct experiment *experiment, struct clip clip) {
    if (clip.from == experiment->clip.from && clip.to == experiment->clip.to)
        return;
    experiment->clip = clip;
    ARRAY_EACH(chunk, &experiment->chunks)
        summarise_times(chunk, clip);
}

struct clip experiment_clip(const struct experiment *experiment) {
    return experiment->clip;
}

#include "diagnose/sharing/goroutines.h"

#include "diagnose/locations.h"
#include "diagnose/sharing/conflicts.h"

#include <string.h>

// A goroutine that ends before it is met twice has bytes of its own only by chance.
#define LEAST_SAMPLES_EACH 8

static bool is_mostly_apart(const struct survey *survey, const struct line *line) {
    struct conflicts conflicts = conflicts_on(survey->catalog, line, 0);
    return conflicts.is_contended && conflicts.apart.count > conflicts.together.count;
}

static void follow_line(const struct survey *survey, struct line *line) {
    AUTO_FREE struct line_sample *samples = allocate(line->kept + 1, sizeof *samples);
    CLEANUP(map_deinit) struct map goroutines = {0};
    struct line moved = *line;
    moved.samples = samples;
    moved.kept = 0;
    for (size_t i = 0; i < line->kept; i++) {
        struct line_sample sample = line->samples[i];
        if (!sample.goroutine)
            continue;
        sample.thread = sample.goroutine;
        sample.own_time = sample.time;
        samples[moved.kept++] = sample;
        map_insert(&goroutines, sample.goroutine, 0, NULL);
    }
    if (2 * moved.kept <= line->kept || moved.kept < LEAST_SAMPLES_EACH * goroutines.count ||
        !is_mostly_apart(survey, &moved))
        return;
    memcpy(line->samples, samples, moved.kept * sizeof *samples);
    line->kept = moved.kept;
    line->is_by_goroutine = true;
}

void lines_follow_goroutines(const struct survey *survey, struct lines *lines) {
    if (survey_has_several(survey, COLUMN_GOROUTINE))
        ARRAY_EACH(line, &lines->list)
            if (memory_is_private(survey, line->memory) && !lines->is_physical)
                follow_line(survey, line);
}

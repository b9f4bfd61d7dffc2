#include "during.h"

#include "times.h"

struct error *clip_during(struct experiment *experiment, const char *range) {
    struct clip clip = {0};
    if (range && !parse_time_range(range, &clip))
        return error_usage(
            "--during takes FROM..TO, such as 0.5..2, 610ms..690ms or 10s.., not '%s'", range);
    if (range && clip.to <= clip.from)
        return error_usage("--during %s must end after it starts", range);
    experiment_set_clip(experiment, clip);
    return NULL;
}

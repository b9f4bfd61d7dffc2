#include "during.h"

#include "verb.h"

#include <string.h>

static bool parse_range(const char *range, struct clip *clip) {
    const char *dots = strstr(range, "..");
    if (!dots)
        return false;
    AUTO_FREE char *from = copy_substring(range, (size_t)(dots - range));
    const char *to = dots + strlen("..");
    *clip = (struct clip){0, INT64_MAX};
    return (!*from || parse_seconds(from, &clip->from)) && (!*to || parse_seconds(to, &clip->to));
}

struct error *clip_during(struct experiment *experiment, const char *range) {
    struct clip clip = {0};
    if (range && !parse_range(range, &clip))
        return error_usage(
            "--during takes FROM..TO, such as 0.5..2, 610ms..690ms or 10s.., not '%s'", range);
    if (range && clip.to <= clip.from)
        return error_usage("--during %s must end after it starts", range);
    experiment_set_clip(experiment, clip);
    return NULL;
}

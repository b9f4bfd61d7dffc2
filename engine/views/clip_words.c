#include "views/clip_words.h"

#include "store/clip.h"

char *clip_sentence(const struct analysis *analysis) {
    struct clip clip = experiment_clip(analysis_experiment(analysis));
    if (!clip.to)
        return NULL;
    AUTO_FREE char *end = clip.to < INT64_MAX ? format_string("%.12g s", (double)clip.to / 1e9)
                                              : copy_string("the end");
    return format_string("This covers only the time from %.12g s to %s, and waits are cut there.",
                         (double)clip.from / 1e9, end);
}

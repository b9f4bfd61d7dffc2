#include "query/notes.h"

#include "query/objects/objects.h"
#include "store/clip.h"
#include "store/facts.h"

#include <string.h>

void note_add(string_list *notes, const char *format, ...) {
    AUTO_FREE char *text = FORMATTED(format);
    AUTO_FREE char *printable = printable_copy(text);
    ARRAY_EACH(earlier, notes)
        if (!strcmp(*earlier, printable))
            return;
    ARRAY_PUSH(notes, TAKE(printable));
}

struct shown show_share(uint64_t part, uint64_t whole) {
    struct shown shown = {"under 1%"};
    double percent = 100.0 * (double)part / (double)whole;
    if (percent >= 1)
        snprintf(shown.text, sizeof shown.text, "%.0f%%", percent);
    return shown;
}

void note_resampled_share(string_list *notes, uint64_t resampled, uint64_t whole,
                          const char *what) {
    if (resampled)
        note_add(
            notes,
            "Resampled: %s of %s has the address of a later run of its instruction, which favours "
            "frequent addresses over costly ones. 'ORIGIN != RESAMPLED' leaves that out.",
            show_share(resampled, whole).text, what);
}

static void note_file(const struct experiment *experiment, uint64_t expid, string_list *notes) {
    const struct catalog *catalog = experiment_catalog(experiment);
    bool is_alone = experiment_file_count(experiment) == 1;
    const char *path = is_alone ? "The recording" : experiment_path(experiment, expid);
    uint64_t lost = fact_number(catalog, expid, FACT_LOST, 0);
    uint64_t kept_from = fact_number(catalog, expid, FACT_KEPT_FROM, 0);
    if (!fact_number(catalog, expid, FACT_COMPLETE, 0))
        note_add(notes, "%s " NOTE_INCOMPLETE, path);
    if (lost)
        note_add(notes, "%s lost %s records, so its costs are too low; record at a lower rate.",
                 path, show_count(lost).text);
    if (fact_number(catalog, expid, FACT_THROTTLED, 0))
        note_add(notes, "%s was throttled by the kernel; record at a lower rate.", path);
    if (kept_from)
        note_add(notes, "%s has all events only from %s on, " NOTE_KEPT_LAST, path,
                 show_duration(kept_from).text);
}

void note_missing_events(const struct analysis *analysis, string_list *notes) {
    const struct experiment *experiment = analysis_experiment(analysis);
    for (uint64_t expid = 1; expid <= experiment_file_count(experiment); expid++)
        note_file(experiment, expid, notes);
    if (experiment_clip(experiment).to)
        note_add(notes, "This is one range of time, and waits are cut at its ends.");
    AUTO_ARRAY number_list left_out = {0};
    objects_list_left_out(analysis_objects(analysis), &left_out);
    if (left_out.count)
        note_add(notes, "en_desc in an rc file leaves out %s descendant process%s.",
                 show_count(left_out.count).text, left_out.count == 1 ? "" : "es");
}

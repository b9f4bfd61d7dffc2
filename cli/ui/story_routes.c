// Routes for the overview and the comparison.
#include "ui/routes.h"

#include "output/changes.h"
#include "output/findings.h"
#include "reading.h"
#include "store/clip.h"
#include "story/story.h"

struct error *answer_findings(const struct request *request, json_t **answer) {
    struct diagnose_request asked = {request_text(request, "filter", "")};
    TRY(request_number(request, "experiment", 0, request->site->files->count, &asked.experiment));
    uint64_t pictures = 0;
    TRY(request_number(request, "pictures", 0, 1, &pictures));
    if (!pictures)
        return findings_json(request->analysis, &asked, answer);
    AUTO_DIAGNOSIS struct diagnosis diagnosis = {0};
    TRY(diagnose(request->analysis, &asked, &diagnosis));
    return story_of_run(request->analysis, &diagnosis, 0, answer);
}

struct error *answer_scaling(const struct request *request, json_t **answer) {
    json_t *scaling;
    TRY(scaling_beside(request->site->files, &scaling));
    *answer = json_pack("{so}", "scaling", scaling);
    return NULL;
}

static struct error *open_side(const struct request *request, const char *side,
                               struct analysis **analysis) {
    const char *given;
    uint64_t experiment = 0;
    TRY(request_needs(request, side, &given));
    TRY(request_number(request, side, 1, request->site->files->count, &experiment));
    TRY(reading_open_alone(request->site->files->items[experiment - 1], analysis));
    experiment_set_clip(analysis_experiment(*analysis),
                        experiment_clip(analysis_experiment(request->analysis)));
    return NULL;
}

// Of the metrics that were recorded and add up.
static json_t *units_json(struct analysis *analysis) {
    json_t *units = json_object();
    size_t count;
    const struct metric_description *metrics = analysis_metrics(analysis, &count);
    for (size_t i = 0; i < count; i++)
        if (metrics[i].recorded && metric_adds_up(analysis, metrics[i].name))
            json_object_set_new(units, metrics[i].name, json_name(metrics[i].unit));
    return units;
}

// Each file is opened by itself, so that the answer is that of `mobj compare`.
struct error *answer_changes(const struct request *request, json_t **answer) {
    CLEANUP(analysis_cleanup) struct analysis *before = NULL;
    CLEANUP(analysis_cleanup) struct analysis *after = NULL;
    TRY(open_side(request, "before", &before));
    TRY(open_side(request, "after", &after));
    CLEANUP(changes_deinit) struct changes changes = {0};
    TRY(changes_init(&changes, (struct analysis *[]){before, after}, ""));
    *answer = changes_to_json(&changes);
    json_object_set_new(
        *answer, "units",
        json_pack("{so so}", "before", units_json(before), "after", units_json(after)));
    return NULL;
}

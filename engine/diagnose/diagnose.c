#include "diagnose/diagnose.h"

#include "diagnose/own_waits.h"
#include "diagnose/survey.h"
#include "store/facts.h"

#include <string.h>

enum {
    ENOUGH_SAMPLES = 100,
    OVERLOAD = 4, // times the CPU time spent waiting for a CPU, from which a note says so
};

static int compare_findings(const void *left_item, const void *right_item) {
    const struct finding *left = left_item, *right = right_item;
    return THREE_WAY(right->time, left->time)
               ?: THREE_WAY(finding_kind_row(right->kind), finding_kind_row(left->kind)) ?: strcmp(left->filter, right->filter);
}

static int compare_unjudged(const void *left_item, const void *right_item) {
    const struct unjudged *left = left_item, *right = right_item;
    return THREE_WAY(right->time, left->time) ?: strcmp(left->what, right->what);
}

static double share_of_whole(const struct survey *survey, double time) {
    double share = fraction(time, survey->busy + survey->waiting);
    return share < 1 ? share : 1;
}

static void rank(struct survey *survey) {
    struct diagnosis *diagnosis = survey->diagnosis;
    ARRAY_EACH(unjudged, &diagnosis->unjudged)
        unjudged->share = share_of_whole(survey, unjudged->time);
    ARRAY_SORT(&diagnosis->unjudged, compare_unjudged);
    ARRAY_EACH(finding, &diagnosis->findings)
        finding->share = share_of_whole(survey, finding->time);
    ARRAY_SORT(&diagnosis->findings, compare_findings);
    bool waits = survey->waiting >= 0.001 * survey->busy && survey->waiting > 0;
    diagnosis->basis = !survey->cpu && !waits ? "memory cost"
                       : !survey->busy        ? "waiting time"
                       : waits                ? "running and waiting time"
                                              : "CPU time";
}

static void note_sample_counts(struct survey *survey) {
    struct diagnosis *diagnosis = survey->diagnosis;
    diagnosis->has_enough_samples = diagnosis->samples >= ENOUGH_SAMPLES;
    if (!diagnosis->has_enough_samples)
        survey_note(survey,
                    "too few samples to judge sharing, spinning or balance: %s of the %d that it "
                    "takes. %s for longer, or with a higher --rate.",
                    show_count(diagnosis->samples).text, ENOUGH_SAMPLES,
                    *diagnosis->filter ? "Widen the filter, or record" : "Record");
    else if (!diagnosis->with_address && fact_text(survey->catalog, 0, FACT_WHY_NO_VADDR))
        survey_note(survey, "no sample has a data address, so sharing was not judged: %s",
                    fact_text(survey->catalog, 0, FACT_WHY_NO_VADDR));
    else if (diagnosis->with_address + survey->without_access < ENOUGH_SAMPLES)
        survey_note(survey,
                    "too few samples have a data address to rule out sharing: %s of %s. `mobj "
                    "report --by Reason` says why.",
                    show_count(diagnosis->with_address).text, show_count(diagnosis->samples).text);
}

static void note_overload(struct survey *survey) {
    if (survey->cpu >= MILLISECONDS(10) && survey->preempted > OVERLOAD * survey->cpu)
        survey_note(survey,
                    "threads waited for a CPU %.0f times as long as they ran. That lengthens waits "
                    "for locks and hides the cost of sharing; for true shares, use fewer threads "
                    "or a quieter machine.",
                    (double)survey->preempted / (double)survey->cpu);
}

static void note_what_is_missing(struct survey *survey) {
    if (!survey_has_several(survey, COLUMN_THREAD))
        return;
    if (!fact_text(survey->catalog, 0, FACT_SYNC))
        survey_note(survey, "waits were not recorded, so lock contention and stalls were not "
                            "judged; `mobj record --sync` records them.");
    if (survey->cpu && survey_has(survey, COLUMN_CPUID) &&
        !survey_has_several(survey, COLUMN_CPUID))
        survey_note(survey, "every thread ran on one CPU, where no cache line is contended; "
                            "sharing may still cost time on several.");
}

static struct error *run_rules(struct survey *survey) {
    for (size_t row = 0; finding_kinds[row]; row++) {
        size_t first = 0;
        while (finding_kinds[first]->rule != finding_kinds[row]->rule)
            first++;
        if (first == row)
            TRY(finding_kinds[row]->rule(survey));
    }
    return NULL;
}

struct error *diagnose(struct analysis *analysis, const struct diagnose_request *request,
                       struct diagnosis *diagnosis) {
    diagnosis->filter = copy_string(request->filter ?: "");
    for (size_t i = 0; i < request->balance_count; i++)
        TRY(analysis_check(analysis, request->balance[i]));
    CLEANUP(survey_deinit) struct survey survey = {0};
    TRY(survey_init(&survey, analysis, request, diagnosis));
    TRY(add_up_lock_waits(&survey));
    note_sample_counts(&survey);
    TRY(run_rules(&survey));
    note_what_is_missing(&survey);
    note_overload(&survey);
    rank(&survey);
    return NULL;
}

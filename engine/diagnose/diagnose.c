#include "diagnose/diagnose.h"

#include "diagnose/excerpt.h"
#include "diagnose/heap_words.h"
#include "diagnose/kernel/unseen_locks.h"
#include "diagnose/openmp/openmp.h"
#include "diagnose/overview/blind_spots.h"
#include "diagnose/overview/breakdown.h"
#include "diagnose/overview/hardware.h"
#include "diagnose/overview/hot.h"
#include "diagnose/own_waits.h"
#include "diagnose/survey.h"
#include "diagnose/waiting/deadlock.h"
#include "runtimes/runtimes.h"
#include "store/facts.h"

#include <string.h>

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
    double share = fraction(time, survey->busy + survey->unsampled + survey->waiting);
    return share < 1 ? share : 1;
}

static void rank(struct survey *survey) {
    struct diagnosis *diagnosis = survey->diagnosis;
    ARRAY_EACH(unjudged, &diagnosis->unjudged)
        unjudged->share = share_of_whole(survey, unjudged->time);
    ARRAY_EACH(spot, &diagnosis->hot)
        spot->share = share_of_whole(survey, spot->time);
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

static void finish_words(const struct survey *survey, struct finding *finding) {
    add_heap_origin(survey, finding);
    const char *advice = finding->object && finding->kind->loss == LOSS_LOCKS
                             ? advice_for_lock(finding->object)
                             : NULL;
    if (advice) {
        text_deinit(&finding->advice);
        text_add(&finding->advice, advice);
    }
}

struct error *diagnose(struct analysis *analysis, const struct diagnose_request *request,
                       struct diagnosis *diagnosis) {
    diagnosis->filter = filter_in_file(request, request->filter);
    const char *command = fact_text(analysis_catalog(analysis), request->experiment, FACT_COMMAND);
    bool was_started = command && *command != '(' &&
                       fact_number(analysis_catalog(analysis), request->experiment, FACT_RATE, 0);
    AUTO_FREE char *shown = printable_copy(command ?: "");
    // A command that had to be made printable could not be pasted.
    diagnosis->command = copy_string(was_started && !strcmp(shown, command) ? command : "COMMAND");
    for (size_t i = 0; i < request->balance_count; i++)
        TRY(analysis_check(analysis, request->balance[i]));
    CLEANUP(survey_deinit) struct survey survey = {0};
    TRY(survey_init(&survey, analysis, request, diagnosis));
    TRY(add_up_lock_waits(&survey));
    TRY(choose_excerpt(&survey));
    note_sample_counts(&survey);
    TRY(judge_openmp(&survey));
    TRY(report_deadlocks(&survey));
    TRY(infer_kernel_locks(&survey));
    TRY(run_rules(&survey));
    free(TAKE(survey.left_to_judge));
    ARRAY_EACH(finding, &diagnosis->findings)
        finish_words(&survey, finding);
    ARRAY_EACH(finding, &diagnosis->findings)
        TRY(add_hardware_evidence(&survey, finding));
    TRY(find_hot_spots(&survey));
    TRY(break_time_down(&survey));
    TRY(find_blind_spots(&survey));
    rank(&survey);
    return NULL;
}

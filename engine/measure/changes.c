#include "measure/changes.h"

#include "diagnose/diagnose.h"
#include "diagnose/survey.h"
#include "measure/questions.h"
#include "store/clip.h"
#include "store/facts.h"
#include "views/clip_words.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define STANDARD_ERRORS 2
#define MOST_ELAPSED_ERROR 0.025 // of both times together

static const char *const side_names[] = {[BEFORE] = "before", [AFTER] = "after"};

struct totals {
    double elapsed, cpu;
    double period; // the time that a sample stands for
};

static struct error *add_up(struct analysis *analysis, const char *filter, struct totals *totals) {
    AUTO_TABLE struct table table = {0};
    TRY(query_run(analysis, &(struct query){filter, .metrics = "cpu,samples", .bare = true},
                  &table));
    const struct catalog *catalog = analysis_catalog(analysis);
    struct time_range range = recorded_time_range(analysis);
    uint64_t elapsed = fact_number(catalog, 0, FACT_DURATION, range.to - range.from);
    struct clip clip = experiment_clip(analysis_experiment(analysis));
    if (clip.to) {
        uint64_t end = min_u64(clip.to, range.to);
        elapsed = end - min_u64(end, max_u64(clip.from, range.from));
    }
    uint64_t missed = *filter || clip.to ? 0 : fact_number(catalog, 0, FACT_MISSED_CPU, 0);
    *totals = (struct totals){
        .elapsed = elapsed ? (double)elapsed : NAN,
        .cpu = table.metrics[0].recorded ? (double)(total(&table, 0) + missed) : NAN,
        .period = fraction((double)(total(&table, 0) ?: elapsed), (double)total(&table, 1))};
    return NULL;
}

// A time of n samples is uncertain by the root of n of them.
static struct time_change sampled_change(const char *name, double before, double after,
                                         const struct totals *totals) {
    double variance =
        fmax(before, 0) * totals[BEFORE].period + fmax(after, 0) * totals[AFTER].period;
    return (struct time_change){name, {before, after}, STANDARD_ERRORS * sqrt(variance)};
}

bool is_within_sampling_error(const struct time_change *change) {
    return fabs(change->times[AFTER] - change->times[BEFORE]) <= change->error;
}

static double time_in_part(const struct diagnosis *diagnosis, const char *name) {
    ARRAY_EACH(part, &diagnosis->breakdown)
        if (strcmp(part->name, name) == 0)
            return part->time;
    return diagnosis->breakdown.count ? 0 : NAN;
}

static void add_parts(struct changes *changes, enum side side, const struct totals *totals) {
    ARRAY_EACH(part, &changes->diagnoses[side].breakdown) {
        bool is_listed = false;
        ARRAY_EACH(listed, &changes->breakdown)
            is_listed |= strcmp(listed->name, part->name) == 0;
        if (!is_listed)
            ARRAY_PUSH(
                &changes->breakdown,
                sampled_change(part->name, time_in_part(&changes->diagnoses[BEFORE], part->name),
                               time_in_part(&changes->diagnoses[AFTER], part->name), totals));
    }
}

// An object's name without what moves when a program is edited or run again: indices, offsets and
// line numbers.
static char *lasting_name(const char *name) {
    struct text lasting = {0};
    for (const char *at = name ?: ""; *at;) {
        bool is_mark = strchr("[:+", *at) && isdigit((unsigned char)at[1]);
        text_append(&lasting, at++, 1);
        at += is_mark ? strspn(at, "0123456789abcdefx.") : 0;
    }
    return text_take(&lasting);
}

struct identity {
    const struct finding *finding;
    char *name; // its object; where that is no more than a region, with its costliest function
    bool is_matched;
};

typedef ARRAY(struct identity) identity_list;

static void identity_list_deinit(identity_list *identities) {
    ARRAY_EACH(identity, identities)
        free(identity->name);
    ARRAY_FREE(identities);
}

static struct error *identify(struct analysis *analysis, const finding_list *findings,
                              identity_list *identities) {
    ARRAY_EACH(finding, findings) {
        bool is_named = finding->object && finding->object[0] != '[';
        AUTO_TABLE struct table stacks = {0};
        if (!is_named)
            TRY(ask_run(analysis, finding->filter, KEYS("STACK_ID"), "events", &stacks));
        const char *function =
            stacks.row_count ? own_function(analysis_catalog(analysis), key_or_zero(&stacks, 0, 0))
                             : "";
        ARRAY_PUSH(
            identities,
            (struct identity){finding, format_string("%s %s", finding->object ?: "", function)});
    }
    return NULL;
}

static bool has_same_name(const struct identity *one, const struct identity *other) {
    return one->finding->kind == other->finding->kind && strcmp(one->name, other->name) == 0;
}

static bool has_like_name(const struct identity *one, const struct identity *other) {
    AUTO_FREE char *one_name = lasting_name(one->name), *other_name = lasting_name(other->name);
    return one->finding->kind == other->finding->kind && strcmp(one_name, other_name) == 0;
}

// One busy lock may show as a wait, a spin or a shared word, as its load varies.
static bool is_same_fight(const struct identity *one, const struct identity *other) {
    return one->finding->kind->is_all_waste && other->finding->kind->is_all_waste &&
           one->finding->object && strcmp(one->name, other->name) == 0;
}

static void add_change(struct changes *changes, struct identity *before, struct identity *after,
                       const struct totals *totals) {
    struct finding_change change = {!before ? FINDING_NEW : after ? FINDING_KEPT : FINDING_GONE};
    double times[SIDE_COUNT] = {NAN, NAN};
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        struct identity *identity = side == BEFORE ? before : after;
        if (!identity)
            continue;
        identity->is_matched = true;
        change.findings[side] = identity->finding;
        times[side] = identity->finding->time;
    }
    change.cost = sampled_change("cost", times[BEFORE], times[AFTER], totals);
    ARRAY_PUSH(&changes->findings, change);
}

static struct error *match_findings(struct changes *changes,
                                    struct analysis *const analyses[SIDE_COUNT],
                                    const struct totals *totals) {
    static bool (*const likenesses[])(const struct identity *, const struct identity *) = {
        has_same_name, has_like_name, is_same_fight};
    CLEANUP(identity_list_deinit) identity_list earlier = {0}, later = {0};
    TRY(identify(analyses[BEFORE], &changes->diagnoses[BEFORE].findings, &earlier));
    TRY(identify(analyses[AFTER], &changes->diagnoses[AFTER].findings, &later));
    for (size_t i = 0; i < COUNT_OF(likenesses); i++)
        ARRAY_EACH(after, &later)
            ARRAY_EACH(before, &earlier)
                if (!before->is_matched && !after->is_matched && likenesses[i](before, after))
                    add_change(changes, before, after, totals);
    ARRAY_EACH(before, &earlier)
        if (!before->is_matched)
            add_change(changes, before, NULL, totals);
    ARRAY_EACH(after, &later)
        if (!after->is_matched)
            add_change(changes, NULL, after, totals);
    return NULL;
}

static void note_blind_spots(struct changes *changes, enum side side) {
    const struct diagnosis *diagnosis = &changes->diagnoses[side];
    const char *so = side == BEFORE ? "a new finding may be old" : "a finding may be missing";
    if (!diagnosis->has_enough_samples)
        ARRAY_PUSH(&changes->notes,
                   format_string("%s: too few samples (%s), so %s. Record for longer.",
                                 side_names[side], show_count(diagnosis->samples).text, so));
    ARRAY_EACH(unjudged, &diagnosis->unjudged)
        ARRAY_PUSH(&changes->notes, format_string("%s: not judged: %s, so %s. %s", side_names[side],
                                                  unjudged->what, so, unjudged->remedy));
}

struct error *changes_init(struct changes *changes, struct analysis *const analyses[SIDE_COUNT],
                           const char *filter) {
    struct totals totals[SIDE_COUNT];
    char *range = clip_sentence(analyses[BEFORE]);
    if (range)
        ARRAY_PUSH(&changes->notes, range);
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        TRY(diagnose(analyses[side], &(struct diagnose_request){filter},
                     &changes->diagnoses[side]));
        TRY(add_up(analyses[side], filter, &totals[side]));
        note_blind_spots(changes, side);
    }
    changes->cpu = sampled_change("cpu", totals[BEFORE].cpu, totals[AFTER].cpu, totals);
    // It is read from a clock, but is held to the same relative error, as no two runs are alike.
    changes->elapsed = (struct time_change){
        "elapsed",
        {totals[BEFORE].elapsed, totals[AFTER].elapsed},
        (totals[BEFORE].elapsed + totals[AFTER].elapsed) *
            fmin(fraction(changes->cpu.error, totals[BEFORE].cpu + totals[AFTER].cpu),
                 MOST_ELAPSED_ERROR)};
    add_parts(changes, BEFORE, totals);
    add_parts(changes, AFTER, totals);
    return match_findings(changes, analyses, totals);
}

size_t changes_count(const struct changes *changes, enum fate fate) {
    size_t count = 0;
    ARRAY_EACH(change, &changes->findings)
        count += change->fate == fate;
    return count;
}

void changes_deinit(struct changes *changes) {
    for (enum side side = BEFORE; side < SIDE_COUNT; side++)
        diagnosis_deinit(&changes->diagnoses[side]);
    ARRAY_FREE(&changes->breakdown);
    ARRAY_FREE(&changes->findings);
    string_list_deinit(&changes->notes);
}

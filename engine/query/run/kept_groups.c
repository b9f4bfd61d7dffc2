#include "query/run/kept_groups.h"

#include "query/objects/objects.h"
#include "query/run/top_rows.h"
#include "store/clip.h"

#include <errno.h>

enum {
    MOST_KEPT = 8,
    MOST_BYTES = 512 << 20,
};

struct entry {
    struct text question;
    struct gathering gathering;
};

struct kept_groups {
    struct entry entries[MOST_KEPT]; // the one used last comes first
    size_t count;
};

struct kept_groups *kept_groups_create(void) {
    return NEW(struct kept_groups);
}

static void keep_only(struct kept_groups *kept, size_t count) {
    while (kept->count > count) {
        struct entry *entry = &kept->entries[--kept->count];
        text_deinit(&entry->question);
        gathering_deinit(&entry->gathering);
    }
}

void kept_groups_destroy(struct kept_groups *kept) {
    keep_only(kept, 0);
    free(kept);
}

static void add_number(struct text *question, uint64_t number) {
    text_append(question, (const char *)&number, sizeof number);
}

static void add_string(struct text *question, const char *string) {
    text_append(question, string, strlen(string) + 1);
}

// Everything that a plan's groups, totals and tallies depend on.
static void describe(const struct plan *plan, struct text *question) {
    const struct experiment *experiment = plan->selection.experiment;
    const struct objects *objects = analysis_objects(plan->analysis);
    add_string(question, plan->query->filter ?: "");
    add_number(question, plan->key_count);
    for (size_t i = 0; i < plan->key_count; i++)
        add_string(question, plan->query->by[i]);
    add_number(question, plan->metrics.quantity_count);
    EACH(quantity, plan->metrics.quantities, plan->metrics.quantity_count) {
        add_string(question, quantity_name(experiment, quantity));
        add_number(question, quantity->form);
    }
    bool tallies_lead =
        summary_may_hold(experiment_column(experiment, COLUMN_ORIGIN), VALUE_BIT(ORIGIN_RESAMPLED));
    add_number(question, tallies_lead && plan_lead_adds_up(plan) ? plan_lead_word(plan) : 0);
    add_number(question, plan->query->bare);
    add_number(question, experiment_clip(experiment).from);
    add_number(question, experiment_clip(experiment).to);
    // A definition never changes, and keeps its address as long as the analysis lives.
    add_number(question, objects_count(objects));
    for (size_t i = 0; i < objects_count(objects); i++)
        add_number(question, (uintptr_t)objects_at(objects, i));
    AUTO_ARRAY number_list left_out = {0};
    objects_list_left_out(objects, &left_out);
    ARRAY_EACH(process, &left_out)
        add_number(question, *process);
}

static void put_first(struct kept_groups *kept, size_t place, struct entry entry) {
    memmove(kept->entries + 1, kept->entries, place * sizeof entry);
    kept->entries[0] = entry;
}

// The copy has an arena of its own, for what is still to be done with the groups.
static void lend_first(const struct kept_groups *kept, const struct plan *plan,
                       struct gathering *gathering) {
    *gathering = kept->entries[0].gathering;
    gathering->plan = plan;
    gathering->arena = arena_create(analysis_memory_limit(plan->analysis));
    gathering->is_lent = true;
}

static void keep(struct kept_groups *kept, struct entry entry) {
    keep_only(kept, MOST_KEPT - 1);
    put_first(kept, kept->count++, entry);
    uint64_t bytes = 0;
    for (size_t i = 0; i < kept->count; i++)
        if ((bytes += arena_used(kept->entries[i].gathering.arena)) > MOST_BYTES)
            keep_only(kept, i);
}

struct error *gather_or_recall(struct kept_groups *kept, struct gathering *gathering,
                               const struct plan *plan) {
    if (!kept)
        return gather_top_rows(gathering, plan);
    AUTO_TEXT struct text question = {0};
    describe(plan, &question);
    for (size_t i = 0; i < kept->count; i++) {
        const struct text *earlier = &kept->entries[i].question;
        if (earlier->length == question.length &&
            !memcmp(earlier->bytes, question.bytes, question.length)) {
            put_first(kept, i, kept->entries[i]);
            lend_first(kept, plan, gathering);
            return NULL;
        }
    }
    struct error *error = gather_top_rows(gathering, plan);
    if (error && error->system_code == ENOMEM && kept->count) {
        error_destroy(error);
        keep_only(kept, 0);
        gathering_deinit(gathering);
        error = gather_top_rows(gathering, plan);
    }
    if (error || gathering->is_partial || arena_used(gathering->arena) > MOST_BYTES)
        return error;
    keep(kept, (struct entry){question, *gathering});
    question = (struct text){0};
    lend_first(kept, plan, gathering);
    return NULL;
}

#include "diagnose/openmp/openmp.h"

#include "diagnose/code_places.h"
#include "diagnose/openmp/teams.h"
#include "diagnose/words.h"
#include "labels/names.h"
#include "runtimes/openmp.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define LEAST_SHARE 0.15
#define LEAST_LOCK_SHARE 0.1
#define LEAST_EXCESS 1.25 // of the slowest thread's work over the mean, for it to be to blame
#define NOTABLE_SPINNING 0.2

enum {
    LEAST_TIME_MS = 30,
    STACKS_IN_A_FILTER = 24,
    STACKS_SET_ASIDE = 4000,
};

// The stacks come with the commonest first, and once for each thread.
static void add_stacks(struct map *seen, struct text *list, const number_list *stacks,
                       size_t limit) {
    ARRAY_EACH(stack, stacks) {
        bool added = false;
        if (seen->count < limit)
            map_insert(seen, *stack, 0, &added);
        if (added)
            text_format(list, "%s%" PRIu64, list->length ? "," : "", *stack);
    }
}

static char *stacks_clause(const number_list *stacks, const number_list *more) {
    CLEANUP(map_deinit) struct map seen = {0};
    AUTO_TEXT struct text list = {0};
    add_stacks(&seen, &list, stacks, STACKS_IN_A_FILTER);
    if (more)
        add_stacks(&seen, &list, more, 2 * STACKS_IN_A_FILTER);
    return format_string("KNOWN(STACK_ID) && STACK_ID IN (%s)", list.length ? list.bytes : "0");
}

// The region's own function starts at its pragma, which the call's line often is not.
static char *region_name(const struct catalog *catalog, const struct region *region) {
    AUTO_CODE_PLACE struct code_place place = code_place_of(catalog, region->fork);
    AUTO_FREE char *pragma =
        name_of_row(catalog, TABLE_LINES, catalog_function(catalog, region->function)->line);
    const char *source = pragma ?: place.source;
    // gcc names it after the function that has the pragma, which a stack may lack once inlined.
    const char *own = catalog_function(catalog, region->function)->name;
    const char *suffix = strstr(own, "._omp_fn");
    AUTO_FREE char *prefix = suffix ? copy_substring(own, (size_t)(suffix - own)) : NULL;
    AUTO_FREE char *function = prefix && !starts_with(prefix, "_Z") ? printable_copy(prefix) : NULL;
    const char *name = function ?: place.function;
    return format_string("%s%s%s", name ?: "?", source ? " at " : "", source ?: "");
}

static double team_size(const struct region *region) {
    size_t leaders = 0;
    ARRAY_EACH(member, &region->members)
        leaders += member->leads;
    return fraction((double)region->members.count, (double)leaders);
}

// A worker waits at a region's end just as it does for the next region. So the loss is the time
// that the team had while the region ran, less the time that it used.
static double lost_in(const struct teams *teams, const struct region *region) {
    double lost =
        team_size(region) * (double)region->length - (double)(region->busy + teams->unplaced);
    double waited = (double)(teams->spinning + teams->asleep);
    return fmax(0, fmin(lost, waited));
}

// While one thread is off its CPU, all the others may be waiting for it. What is left of the loss
// after that is the program's own, and so is the work that a thread lacks beyond its time off a
// CPU.
static double own_loss(const struct teams *teams, const struct region *region, double lost) {
    double share = fraction(team_size(region) * (double)region->length, (double)teams->time);
    double left = lost - team_size(region) * (double)teams->preempted * fmin(share, 1);
    uint64_t most = region->members.items->work, lacking = 0;
    if (team_size(region) == (double)region->members.count) // one team
        ARRAY_EACH(member, &region->members)
            lacking += most - min_u64(most, member->work + member->preempted);
    return fmax(left, fmin(lost, (double)lacking));
}

static int compare_work(const void *left_item, const void *right_item) {
    const struct team_member *left = left_item, *right = right_item;
    return THREE_WAY(right->work, left->work) ?: THREE_WAY(left->thread, right->thread);
}

static void write_imbalance(const struct survey *survey, const struct region *region,
                            struct finding *finding) {
    const struct team_member *slowest = region->members.items;
    double part = fraction((double)slowest->work, (double)region->busy);
    text_format(&finding->summary,
                "In the parallel region in %s, %s lost %s at barriers, spinning or asleep. ",
                finding->object, show_counted(region->members.count, "thread").text,
                show_duration((uint64_t)finding->time).text);
    if (part * (double)region->members.count >= LEAST_EXCESS) {
        AUTO_FREE char *thread = thread_phrase(survey, slowest->thread);
        text_format(&finding->summary, "The others wait for %s, which did %.0f%% of the work.",
                    thread, 100 * part);
        text_add(&finding->advice,
                 "Hand the iterations out as threads come free, with schedule(dynamic) or "
                 "schedule(guided) and a chunk of some tens of microseconds. If one thread runs a "
                 "single or master block, divide that too, or let the others go on with nowait.");
    } else {
        text_add(&finding->summary,
                 "Over the whole run they did about equal work: either the slowest changes from "
                 "barrier to barrier, or there is too little work between barriers.");
        text_add(&finding->advice, "If iterations differ in cost, use schedule(dynamic). If the "
                                   "loop is short, make an outer loop the parallel one, join "
                                   "neighbouring regions, or drop barriers with nowait.");
    }
}

static struct error *add_imbalance(struct survey *survey, const struct teams *teams,
                                   struct region *region, double lost) {
    static const char *const columns[] = {"thread", "name", "work", NULL};
    AUTO_FREE char *waits = stacks_clause(&region->waits, &teams->idle_stacks);
    AUTO_FREE char *body =
        format_string("KNOWN(STACK_ID) && %" PRIu64 " SOME IN STACK", region->function);
    AUTO_FREE char *both = format_string("%s || %s", body, waits);
    AUTO_FREE char *own =
        format_string("%s && THREAD_UID == %" PRIu64, body, region->members.items->thread);
    struct finding *finding = survey_add_finding(survey, &imbalance_kind, lost, both);
    finding->object = region_name(survey->catalog, region);
    finding->report_options = copy_string("--by Thread,Symbol --metrics cpu,blocked");
    finding_add_value(finding, "barrier_time", TIME_VALUE((uint64_t)lost));
    finding_add_value(finding, "region_time", TIME_VALUE(region->length));
    finding_add_value(finding, "threads", COUNT_VALUE(region->members.count));
    finding_begin_exhibit(finding, "threads", "Work in the region", columns);
    ARRAY_EACH(member, &region->members)
        FINDING_ADD_ROW(finding, ID_VALUE(member->thread),
                        text_value(thread_name(survey, member->thread)), TIME_VALUE(member->work));
    write_imbalance(survey, region, finding);
    uint64_t stack;
    return exhibit_code(survey, finding, "What the slowest thread does", own, "cpu", &stack);
}

static struct error *judge_regions(struct survey *survey, struct teams *teams) {
    double asleep = fraction((double)teams->asleep, (double)(teams->spinning + teams->asleep));
    double idle_spinning = (double)teams->spinning;
    ARRAY_EACH(region, &teams->regions) {
        ARRAY_SORT(&region->members, compare_work);
        double lost = lost_in(teams, region);
        double least = fmax((double)MILLISECONDS(LEAST_TIME_MS),
                            LEAST_SHARE * (survey->busy + survey->waiting + lost * asleep));
        idle_spinning -= lost * (1 - asleep);
        if (own_loss(teams, region, lost) < least) {
            if (lost >= least)
                survey_add_unjudged(
                    survey, "OpenMP's barriers", lost,
                    "Threads waited at barriers, but perhaps only for one that had no CPU.",
                    "Use fewer threads, or a quieter machine.");
            continue;
        }
        survey->waiting += lost * asleep;
        TRY(add_imbalance(survey, teams, region, lost));
    }
    if (idle_spinning >= NOTABLE_SPINNING * survey->busy && idle_spinning > 0)
        survey_note(survey,
                    "OpenMP's idle workers spun for %.0f%% of the CPU time while code ran outside "
                    "parallel regions. OMP_WAIT_POLICY=passive would free those CPUs.",
                    100 * fraction(idle_spinning, survey->busy));
    return NULL;
}

static struct error *judge_section(struct survey *survey, const struct critical_section *section) {
    if (section->time < MILLISECONDS(LEAST_TIME_MS) ||
        !wait_matters(survey, section->time, LEAST_LOCK_SHARE))
        return NULL;
    AUTO_FREE char *clause = stacks_clause(&section->stacks, NULL);
    AUTO_TABLE struct table cost = {0};
    TRY(survey_ask(survey, (struct question){clause, .metrics = "cpu,sync,threads"}, &cost));
    if (total(&cost, 2) < 2)
        return NULL;
    struct finding *finding =
        survey_add_finding(survey, &lock_contention_kind, (double)section->time, clause);
    AUTO_CODE_PLACE struct code_place code =
        code_place_of(survey->catalog, section->stacks.items[0]);
    // The function's name is one that the compiler made up.
    AUTO_FREE char *place = code.source ? format_string("at %s", code.source)
                                        : format_string("in %s", code.function ?: "?");
    finding->object = format_string("critical section %s", place);
    finding->report_options = copy_string("--by Thread,Symbol --metrics cpu,sync");
    finding_add_value(finding, "cpu", TIME_VALUE(total(&cost, 0)));
    finding_add_value(finding, "sync", TIME_VALUE(total(&cost, 1)));
    finding_add_value(finding, "threads", COUNT_VALUE(total(&cost, 2)));
    text_format(&finding->summary,
                "%s spent %s entering and leaving an OpenMP critical section or lock %s.",
                show_counted(total(&cost, 2), "thread").text, show_duration(section->time).text,
                place);
    text_add(
        &finding->advice,
        "Collect each thread's results on its own and combine them once, with a reduction clause "
        "where it is a sum, a minimum or the like. For one number, omp atomic is cheaper. Give "
        "unrelated critical sections different names, and move other work out of them.");
    uint64_t stack;
    return exhibit_code(survey, finding, "Where they take it", clause, "cpu", &stack);
}

static void set_waits_aside(struct survey *survey, const struct teams *teams) {
    CLEANUP(map_deinit) struct map seen = {0};
    AUTO_TEXT struct text list = {0};
    add_stacks(&seen, &list, &teams->idle_stacks, STACKS_SET_ASIDE / 2);
    ARRAY_EACH(section, &teams->sections)
        add_stacks(&seen, &list, &section->stacks,
                   seen.count + STACKS_SET_ASIDE / teams->sections.count);
    ARRAY_EACH(region, &teams->regions)
        add_stacks(&seen, &list, &region->waits,
                   seen.count + STACKS_SET_ASIDE / teams->regions.count);
    if (list.length)
        survey->left_to_judge =
            format_string("!KNOWN(STACK_ID) || !(STACK_ID IN (%s))", list.bytes);
}

struct error *judge_openmp(struct survey *survey) {
    if (!survey->cpu || !survey_has(survey, COLUMN_STACK) || !uses_openmp(survey->catalog))
        return NULL;
    CLEANUP(teams_deinit) struct teams teams = {0};
    TRY(teams_read(survey, &teams));
    TRY(judge_regions(survey, &teams));
    ARRAY_EACH(section, &teams.sections)
        TRY(judge_section(survey, section));
    set_waits_aside(survey, &teams);
    return NULL;
}

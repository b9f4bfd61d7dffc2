// Slow access in one thread: each costly walk goes to the rules for its pattern.
#include "diagnose/access/rules.h"
#include "views/code_reader.h"

static struct error *judge_strided(const struct walk_case *subject) {
    struct survey *survey = subject->survey;
    size_t before = survey->diagnosis->findings.count;
    if (!subject->walk->stride) {
        if (subject->walk->footprint > subject->caches->second.size)
            survey_add_unjudged(
                survey, "a loop's stride", subject->walk->time,
                "A costly loop steps through memory by an amount that it keeps in memory, which "
                "was not recorded.",
                "Record with mobj itself, which reads it from the running program.");
        return NULL;
    }
    TRY(judge_layout(subject));
    return survey->diagnosis->findings.count > before ? NULL : judge_stride(subject);
}

// Whether its even steps are only the later probes of lookups that start anywhere.
static bool continues_lookups(const walk_list *walks, const struct walk *walk) {
    ARRAY_EACH(other, walks)
        if (other->pattern == PATTERN_HASHED && walk->pattern == PATTERN_STRIDED &&
            other->samples && other->instruction == walk->instruction)
            return true;
    return false;
}

struct error *find_slow_access(struct survey *survey) {
    if (!survey_has_memory_time(survey) || !survey_has(survey, COLUMN_PATTERN))
        return NULL;
    CLEANUP(walk_list_deinit) walk_list walks = {0};
    TRY(walks_gather(survey, &walks));
    struct caches caches = caches_of(survey);
    AUTO_CODE_READER struct code_reader reader =
        code_reader_open(analysis_experiment(survey->analysis));
    ARRAY_EACH(walk, &walks) {
        bool is_explained; // lines that threads fight over are slow however they are walked
        TRY(memory_cost_is_explained(survey, walk->clause, walk->cost, &is_explained));
        if (!walk->samples || is_explained || continues_lookups(&walks, walk))
            continue;
        struct walk_case subject = {survey, &caches, walk,
                                    code_neighbours(&reader, walk->instruction)};
        if (!subject.neighbours.count)
            subject.neighbours =
                (struct isa_neighbours){{{0, (unsigned)min_u64(walk->size ?: 8, UINT16_MAX)}}, 1};
        TRY(walk->is_even_by_samples         ? judge_layout(&subject)
            : walk->is_even                  ? judge_strided(&subject)
            : walk->pattern == PATTERN_CHASE ? judge_chase(&subject)
                                             : judge_random_access(&subject));
    }
    return NULL;
}

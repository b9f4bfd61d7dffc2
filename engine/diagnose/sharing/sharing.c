// False and true sharing: contended lines, gathered by the data that they hold.
#include "diagnose/sharing/sharing.h"

#include "diagnose/sharing/goroutines.h"
#include "diagnose/sharing/guarded.h"
#include "diagnose/sharing/watched.h"
#include "diagnose/words.h"
#include "runtimes/runtimes.h"

enum {
    LOCK_SIZE = 56, // the largest of pthreads' locks; a smaller one's neighbours are its own data
    BYSTANDER_CONFLICTS = 16,
    BYSTANDERS_READ = 64,
};

#define LEAST_SHARE 0.02
#define LEAST_SHARE_OF_STORES 0.01 // the clock understates what plain stores cost
#define NEARLY_ALWAYS 0.8
#define STANDS_ALONE 0.05 // a line of this share is not grouped by its code
#define LESSER_KIND 0.2   // of a line's conflicts, for it to be of both kinds

typedef ARRAY(struct group) group_list;

static void group_list_deinit(group_list *groups) {
    ARRAY_EACH(group, groups)
        ARRAY_FREE(&group->numbers);
    ARRAY_FREE(groups);
}

static const struct claim *claim_on(const struct survey *survey, const struct lines *lines,
                                    const struct line *line) {
    ARRAY_EACH(claim, &survey->claims)
        if (!lines->is_physical && claim->location.memory == line->memory &&
            claim->location.address >> lines->shift == line->number)
            return claim;
    return NULL;
}

// The variable or the allocation site, or for a minor line the code that uses it.
static uint64_t owner_of(const struct survey *survey, const struct line *line) {
    const struct line_sample *sample = &line->samples[line->kept / 2];
    const struct block_row *block = catalog_block(survey->catalog, sample->block);
    if (block->variable || block->site)
        return block->variable ? block->variable << 2 | 1 : block->site << 2 | 2;
    if (time_of_memory_cost(survey, line->cost) >= STANDS_ALONE * survey->busy)
        return 0;
    const struct instruction_row *code = catalog_instruction(
        survey->catalog, catalog_stack(survey->catalog, sample->stack)->instruction);
    return hash_number(code->code_start + code->module) << 2 | 3;
}

static struct group *group_for(group_list *groups, const struct shared_line *shared) {
    ARRAY_EACH(group, groups)
        if (shared->owner && group->head.owner == shared->owner &&
            group->head.kind == shared->kind && group->head.line->memory == shared->line->memory)
            return group;
    ARRAY_PUSH(groups, (struct group){*shared});
    return &groups->items[groups->count - 1];
}

static void add_to_groups(group_list *groups, const struct shared_line *shared) {
    struct group *group = group_for(groups, shared);
    ARRAY_PUSH(&group->numbers, shared->line->number);
    group->cost += shared->cost;
    group->time += shared->time;
}

static uint64_t cost_of_bytes(const struct line *line, byte_mask bytes) {
    size_t inside = 0;
    for (size_t i = 0; i < line->kept; i++)
        inside += bytes >> line->samples[i].offset & 1;
    return (uint64_t)((double)line->cost * fraction((double)inside, (double)line->kept));
}

static void judge_by_watchpoints(const struct survey *survey, const struct line *line,
                                 group_list *groups) {
    struct conflicts conflicts = line->watched->conflicts;
    bool is_apart = conflicts.apart.count > conflicts.together.count;
    add_to_groups(groups,
                  &(struct shared_line){is_apart ? &false_sharing_kind : &true_sharing_kind, line,
                                        conflicts, line->cost, watched_time(survey, line),
                                        owner_of(survey, line), true});
}

// Under an interpreter's lock, say, turns are too short to show in a line's own samples. Threads
// that are only kept apart by a lack of CPUs would meet on a quieter machine.
static bool is_used_in_turns(const struct survey *survey, const struct line *line) {
    size_t alone = 0;
    for (size_t i = 0; i < line->kept; i++)
        alone += line->samples[i].ran_alone;
    return alone && (double)alone >= NEARLY_ALWAYS * (double)line->kept &&
           survey->preempted <= survey->cpu / 2;
}

// Whether the bytes are only read, and by a library's calls that take or release a lock. They are
// then part of that lock, and cannot be moved away from it.
static bool are_within_lock(const struct catalog *catalog, const struct line *line,
                            byte_mask bytes) {
    size_t uses = 0, within = 0;
    for (size_t i = 0; i < line->kept && uses < BYSTANDERS_READ; i++) {
        const struct line_sample *sample = &line->samples[i];
        if (bytes >> sample->offset & 1) {
            uses++;
            within += !sample->is_store && !sample->is_atomic &&
                      is_in_librarys_lock(catalog, sample->stack);
        }
    }
    return (double)within > NEARLY_ALWAYS * (double)uses;
}

static void judge_line(const struct survey *survey, const struct lines *lines,
                       const struct line *line, group_list *groups) {
    const struct claim *lock = claim_on(survey, lines, line);
    uint64_t lock_offset = lock ? lock->location.address & (survey->line_size - 1) : 0;
    byte_mask lock_bytes = lock ? bytes_from((unsigned)lock_offset, LOCK_SIZE) : 0;
    struct conflicts conflicts = conflicts_on(survey->catalog, line, lock_bytes);
    bool is_seen = conflicts.is_contended && line->sample_count &&
                   !(line->watched && !lock &&
                     line->watched->drifted > time_of_memory_cost(survey, line->cost));
    if (!is_seen && line->watched && !lock)
        judge_by_watchpoints(survey, line, groups);
    if (!is_seen)
        return;
    byte_mask only_apart = conflicts.apart.bytes & ~conflicts.together.bytes;
    double apart = conflicts.apart.count, together = conflicts.together.count;
    if (together && are_within_lock(survey->catalog, line, only_apart)) {
        together += apart;
        apart = 0;
    }
    bool has_bystanders = only_apart && apart >= BYSTANDER_CONFLICTS;
    bool is_both = has_bystanders && together >= BYSTANDER_CONFLICTS &&
                   apart >= LESSER_KIND * together && together >= LESSER_KIND * apart;
    uint64_t apart_cost = is_both || (lock && has_bystanders) ? cost_of_bytes(line, only_apart)
                          : apart > together && !lock         ? line->cost
                                                              : 0;
    struct shared_line shared = {
        &false_sharing_kind,   line, conflicts, apart_cost, time_of_memory_cost(survey, apart_cost),
        owner_of(survey, line)};
    if (lock && shared.time > lock->time)
        shared.time = lock->time;
    if (shared.cost)
        add_to_groups(groups, &shared);
    shared.kind = &true_sharing_kind;
    shared.cost = line->cost - min_u64(apart_cost, line->cost);
    shared.time = time_of_memory_cost(survey, shared.cost);
    if (shared.cost && !lock)
        add_to_groups(groups, &shared);
}

static bool matters(const struct survey *survey, const struct group *group) {
    const struct conflicts *conflicts = &group->head.conflicts;
    bool is_understated = has_plain_stores(survey, conflicts) && conflicts->writers > 1;
    double least = is_understated ? LEAST_SHARE_OF_STORES : LEAST_SHARE;
    return group->time >= (is_mostly_resampled(&group->head) ? 3 : 1) * least * survey->busy;
}

static int compare_groups(const void *left_item, const void *right_item) {
    const struct group *left = left_item, *right = right_item;
    return THREE_WAY(right->time, left->time) ?: THREE_WAY(left->head.line, right->head.line);
}

static size_t table_for(struct line_bytes *tables, size_t *count, const struct line *line) {
    size_t table = 0;
    while (table < *count && tables[table].line != line)
        table++;
    tables[table].line = line;
    *count += table == *count;
    return table;
}

// A program may have a lock for each element, but a library's state has one for all of it.
static bool is_librarys_state(const struct catalog *catalog, const struct line *line) {
    uint64_t variable = catalog_block(catalog, line->samples[line->kept / 2].block)->variable;
    return is_runtime_library(
        catalog_module(catalog, catalog_variable(catalog, variable)->module)->path);
}

static struct error *find_guards(const struct survey *survey, group_list *groups) {
    CLEANUP(critical_sections_deinit) struct critical_sections sections = {0};
    bool has_looked = false;
    ARRAY_EACH(group, groups) {
        const struct line *line = group->head.line;
        if ((group->head.kind != &true_sharing_kind && !is_librarys_state(survey->catalog, line)) ||
            !matters(survey, group) || group->head.conflicts.atomics > line->kept / 10)
            continue;
        if (!has_looked)
            TRY(critical_sections_find(survey, &sections));
        has_looked = true;
        group->guard = guard_of(survey, &sections, line);
    }
    return NULL;
}

static struct error *report_groups(struct survey *survey, const struct lines *lines,
                                   group_list *groups) {
    struct line_bytes tables[2 * FINDINGS_PER_KIND] = {0};
    const struct group *chosen[2 * FINDINGS_PER_KIND];
    size_t table_count = 0, count = 0, false_ones = 0, true_ones = 0, left_out = 0;
    AUTO_TEXT struct text names = {0}; // of those left out
    ARRAY_SORT(groups, compare_groups);
    TRY(find_guards(survey, groups));
    ARRAY_EACH(group, groups) {
        if (!matters(survey, group) || group->guard)
            continue;
        size_t *of_kind = group->head.kind == &false_sharing_kind ? &false_ones : &true_ones;
        if ((*of_kind)++ >= FINDINGS_PER_KIND) {
            AUTO_FREE char *name = name_of_line(survey, lines, group->head.line);
            text_format(&names, "%s%s", left_out++ ? "; " : "", name ?: "a line without a name");
            continue;
        }
        chosen[count++] = group;
        table_for(tables, &table_count, group->head.line);
    }
    struct error *error = count ? line_bytes_count(survey, lines, tables, table_count) : NULL;
    for (size_t i = 0; i < count && !error; i++)
        error = add_sharing_finding(survey, lines, chosen[i],
                                    &tables[table_for(tables, &table_count, chosen[i]->head.line)]);
    for (size_t i = 0; i < table_count; i++)
        ARRAY_FREE(&tables[i].uses);
    ARRAY_EACH(group, groups)
        if (group->guard)
            describe_guarded(survey, lines, group);
    if (left_out)
        survey_note(survey, "sharing costs less in %s, left out here: %s.",
                    show_counted(left_out, "more place").text, names.bytes);
    return error;
}

static void note_assumptions(struct survey *survey) {
    if (!survey_has_several(survey, COLUMN_TSTAMP))
        survey_note(survey, "samples have no time, so a line that threads use in turn cannot be "
                            "told from one that they use at once.");
    if (!survey_has(survey, COLUMN_CPUID))
        survey_note(survey, "samples have no CPU, so threads are taken to run on different ones.");
    if (!survey_has(survey, COLUMN_ACCESS))
        survey_note(survey,
                    "samples do not tell loads from stores, so only HITM can show sharing.");
}

struct error *find_sharing(struct survey *survey) {
    if (!survey->diagnosis->with_address || !survey_has_memory_time(survey))
        return NULL;
    enum column users = survey_has(survey, COLUMN_THREAD) ? COLUMN_THREAD : COLUMN_CPUID;
    if (!survey_has(survey, users))
        survey_note(survey, "samples have neither a thread nor a CPU, so sharing was not judged.");
    if (!survey_has_several(survey, users))
        return NULL;
    note_assumptions(survey);
    CLEANUP(lines_deinit) struct lines lines = {0};
    TRY(lines_gather(survey, &lines));
    mark_updates(survey, lines.list.items, lines.list.count);
    if (survey_is_overloaded(survey))
        TRY(discount_preemption(survey, lines.samples.items, lines.samples.count));
    lines_follow_goroutines(survey, &lines);
    CLEANUP(group_list_deinit) group_list groups = {0};
    CLEANUP(sweep_list_deinit) sweep_list sweeps = {0};
    TRY(find_sweeps(survey, &lines, &sweeps));
    ARRAY_EACH(sweep, &sweeps)
        add_sweep_finding(survey, sweep);
    CLEANUP(watched_list_deinit) watched_list watched = {0};
    note_unwatched(survey, &lines);
    TRY(watched_gather(survey, &lines, &watched));
    ARRAY_EACH(line, &lines.list)
        if (!sweeps_hold(&sweeps, &lines, line) && !is_used_in_turns(survey, line))
            judge_line(survey, &lines, line, &groups);
    return report_groups(survey, &lines, &groups);
}

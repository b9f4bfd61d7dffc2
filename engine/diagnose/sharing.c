// False and true sharing: contended lines, gathered by the data that they hold.
#include "diagnose/conflicts.h"
#include "diagnose/line_bytes.h"
#include "diagnose/words.h"
#include "query/names.h"

#include <inttypes.h>
#include <string.h>

enum {
    LOCK_SIZE = 56, // the largest of pthreads' locks; a smaller one's neighbours are its own data
    BYSTANDER_CONFLICTS = 16,
    LINES_IN_A_FILTER = 64,
};

#define LEAST_SHARE 0.02
#define LEAST_SHARE_OF_STORES 0.01 // the clock understates what plain stores cost
#define STANDS_ALONE 0.05          // a line of this share is not grouped by its code
#define LESSER_KIND 0.2            // of a line's conflicts, for it to be of both kinds

struct shared_line {
    enum finding_kind kind;
    const struct line *line;
    struct conflicts conflicts;
    uint64_t cost;
    double time;
    uint64_t owner; // lines with one owner, kind and memory make one finding; 0 for none
};

struct group {
    struct shared_line head; // the costliest
    number_list numbers;
    uint64_t cost;
    double time;
};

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

static void add_to_groups(group_list *groups, const struct shared_line *shared) {
    struct group *group = groups->items, *end = groups->items + groups->count;
    while (group < end &&
           !(shared->owner && group->head.owner == shared->owner &&
             group->head.kind == shared->kind && group->head.line->memory == shared->line->memory))
        group++;
    if (group == end) {
        ARRAY_PUSH(groups, (struct group){*shared});
        group = &groups->items[groups->count - 1];
    }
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

static void judge_line(const struct survey *survey, const struct lines *lines,
                       const struct line *line, group_list *groups) {
    const struct claim *lock = claim_on(survey, lines, line);
    uint64_t lock_offset = lock ? lock->location.address & (survey->line_size - 1) : 0;
    byte_mask lock_bytes = lock ? bytes_from((unsigned)lock_offset, LOCK_SIZE) : 0;
    struct conflicts conflicts = conflicts_on(survey->catalog, line, lock_bytes);
    if (!conflicts.is_contended)
        return;
    byte_mask only_apart = conflicts.apart.bytes & ~conflicts.together.bytes;
    double apart = conflicts.apart.count, together = conflicts.together.count;
    bool has_bystanders = only_apart && apart >= BYSTANDER_CONFLICTS;
    bool is_both = has_bystanders && together >= BYSTANDER_CONFLICTS &&
                   apart >= LESSER_KIND * together && together >= LESSER_KIND * apart;
    uint64_t apart_cost = is_both || (lock && has_bystanders) ? cost_of_bytes(line, only_apart)
                          : apart > together && !lock         ? line->cost
                                                              : 0;
    struct shared_line shared = {
        FINDING_FALSE_SHARING, line, conflicts, apart_cost, time_of_memory_cost(survey, apart_cost),
        owner_of(survey, line)};
    if (lock && shared.time > lock->time)
        shared.time = lock->time;
    if (shared.cost)
        add_to_groups(groups, &shared);
    shared.kind = FINDING_TRUE_SHARING;
    shared.cost = line->cost - min_u64(apart_cost, line->cost);
    shared.time = time_of_memory_cost(survey, shared.cost);
    if (shared.cost && !lock)
        add_to_groups(groups, &shared);
}

static bool is_mostly_resampled(const struct shared_line *shared) {
    return 2 * shared->conflicts.resampled > shared->line->kept;
}

static bool has_plain_stores(const struct survey *survey, const struct conflicts *conflicts) {
    return survey_has_clock_costs(survey) && 2 * conflicts->atomics < conflicts->stores;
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

static char *group_clause(const struct survey *survey, const struct lines *lines,
                          const struct group *group) {
    number_list shown = group->numbers;
    shown.count = min_u64(shown.count, LINES_IN_A_FILTER);
    AUTO_FREE char *test = lines_test(lines, &shown);
    if (!lines->is_physical)
        return memory_clause(survey, group->head.line->memory, test);
    if (experiment_file_count(analysis_experiment(survey->analysis)) == 1)
        return format_string("PADDR%s", test);
    return format_string("PADDR%s && EXPID == %" PRIu64, test, group->head.line->memory);
}

// The variable that holds most of the samples; else whatever the line holds.
static char *object_on(const struct survey *survey, const struct line_bytes *bytes) {
    const struct line *line = bytes->line;
    uint64_t variable = catalog_block(survey->catalog, line->samples[0].block)->variable;
    for (size_t i = 1; variable && i < line->kept; i++)
        if (catalog_block(survey->catalog, line->samples[i].block)->variable != variable)
            variable = 0;
    return variable ? name_of_row(survey->catalog, TABLE_VARIABLES, variable)
                    : name_of_range(analysis_names(survey->analysis), ONE_SPACE(bytes->space),
                                    bytes->virtual_address, survey->line_size);
}

static void write_summary(const struct survey *survey, const struct group *group,
                          const struct line_bytes *bytes, struct finding *finding) {
    const struct conflicts *conflicts = &group->head.conflicts;
    struct text *summary = &finding->summary;
    AUTO_FREE char *subject = finding_subject(finding, "line");
    text_add(summary, show_counted(bytes->threads, "thread").text);
    if (bytes->spaces > 1)
        text_format(summary, " of %zu processes", bytes->spaces);
    text_format(summary, " use %s bytes of %s%s at the same time, and ",
                finding->kind == FINDING_FALSE_SHARING ? "different" : "the same",
                subject[0] == '`' ? "one cache line in " : "", subject);
    if (!conflicts->writers)
        text_add(summary, "their loads find it modified by another core");
    else
        text_format(summary, "at least %zu write%s", conflicts->writers,
                    conflicts->writers == 1 ? "s" : "");
    text_format(summary, ", so the line keeps moving between their CPUs.");
    if (group->numbers.count > 1)
        text_format(summary, " So it is with %s like it.",
                    show_counted(group->numbers.count - 1, "more line").text);
    text_format(summary, " That is %.0f%% of the memory cost.",
                100 * fraction((double)group->cost, (double)survey->mem));
    if (bytes->hitms)
        text_format(summary, " %s of its %s hit a modified copy in another cache (HITM).",
                    show_count(bytes->hitms).text, show_counted(bytes->samples, "sample").text);
    if (has_plain_stores(survey, conflicts))
        text_add(summary, " The share is approximate: a clock charges part of a plain store's "
                          "cost to later instructions, so the fix may gain more.");
    if (is_mostly_resampled(&group->head))
        text_add(summary, " Most of these addresses are RESAMPLED, which is weaker evidence.");
}

static void write_advice(const struct survey *survey, const struct group *group,
                         struct finding *finding) {
    const struct conflicts *conflicts = &group->head.conflicts;
    const struct line *line = group->head.line;
    uint64_t size = survey->line_size;
    if (finding->kind == FINDING_TRUE_SHARING) {
        text_add(&finding->advice,
                 2 * conflicts->atomics > conflicts->stores
                     ? "Padding will not help. If this is a counter, give each thread its own, on "
                       "a line of its own, and add them up when the sum is read. If it is a lock "
                       "or a reference count, take it less often or split what it guards."
                     : "Padding will not help. Let each thread work on a private copy and merge "
                       "the copies, or write less often, such as only when the value changes.");
        return;
    }
    text_format(&finding->advice,
                "Give what each thread writes a cache line of its own: declare the element or the "
                "field with alignas(%" PRIu64
                ")%s. Or work in a local variable, and store it once.",
                size,
                catalog_block(survey->catalog, line->samples[0].block)->variable
                    ? ""
                    : ", and take heap blocks from aligned_alloc");
}

// A lock whose waits are short, or were not recorded, shows only as a word that all threads swap.
static void recognize_lock(const struct survey *survey, const struct group *group,
                           const struct line_bytes *bytes, struct finding *finding) {
    const struct line *line = bytes->line;
    const struct byte_use *word = bytes->uses.items;
    if (finding->kind != FINDING_TRUE_SHARING || !word ||
        2 * group->head.conflicts.atomics <= line->kept)
        return;
    ARRAY_EACH(use, &bytes->uses)
        word = use->atomics > word->atomics ? use : word;
    const struct line_sample *sample = line->samples;
    while (sample + 1 < line->samples + line->kept &&
           !(sample->is_atomic && sample->offset == word->offset))
        sample++;
    uint64_t address = bytes->virtual_address + word->offset;
    AUTO_FREE char *name =
        name_of_lock(analysis_names(survey->analysis), ONE_SPACE(bytes->space), address);
    AUTO_CODE_PLACE struct code_place place = code_place_of(survey->catalog, sample->stack);
    if (!is_named_as_lock(name) && !is_named_as_lock(place.library_call))
        return;
    finding->kind = FINDING_LOCK_CONTENTION;
    finding->address = ADDRESS_VALUE(address);
    free(finding->object);
    finding->object = TAKE(name);
    text_add(&finding->summary, " These bytes are a lock: taking and releasing it costs this much, "
                                "apart from any time asleep on it.");
    text_deinit(&finding->advice);
    text_add(&finding->advice,
             "Take the lock less often: do several updates in one turn, keep a "
             "copy in each thread, or split the data into shards with a lock each.");
}

static void add_finding(struct survey *survey, const struct lines *lines, const struct group *group,
                        const struct line_bytes *bytes) {
    const struct conflicts *conflicts = &group->head.conflicts;
    AUTO_FREE char *clause = group_clause(survey, lines, group);
    struct finding *finding = survey_add_finding(survey, group->head.kind, group->time, clause);
    finding->address = ADDRESS_VALUE(bytes->virtual_address ?: bytes->line->number << lines->shift);
    finding->object = object_on(survey, bytes);
    finding->report_options = format_string("--by %s,%s --metrics mem,samples,stores",
                                            lines->is_physical ? "Paddr" : "Vaddr",
                                            survey_has(survey, COLUMN_THREAD) ? "Thread" : "CPU");
    write_summary(survey, group, bytes, finding);
    write_advice(survey, group, finding);
    recognize_lock(survey, group, bytes, finding);
    double count = conflicts->apart.count + conflicts->together.count;
    double kept = (double)bytes->line->kept;
    finding_add_value(finding, "mem", memory_cost_value(survey, group->cost));
    finding_add_value(finding, "unit", text_value(copy_string(survey->mem_unit)));
    finding_add_value(finding, "mem_share",
                      SHARE_VALUE(fraction((double)group->cost, (double)survey->mem)));
    finding_add_value(finding, "approximate", TRUTH_VALUE(survey_has_clock_costs(survey)));
    finding_add_value(finding, "lines", COUNT_VALUE(group->numbers.count));
    finding_add_value(finding, "line_size", COUNT_VALUE(survey->line_size));
    finding_add_value(finding, "samples", COUNT_VALUE(bytes->samples));
    finding_add_value(finding, "threads", COUNT_VALUE(bytes->threads));
    finding_add_value(finding, "writers", COUNT_VALUE(conflicts->writers));
    finding_add_value(finding, "hitm", COUNT_VALUE(bytes->hitms));
    finding_add_value(finding, "overlap", SHARE_VALUE(fraction(count, kept)));
    finding_add_value(finding, "resampled",
                      SHARE_VALUE(fraction((double)conflicts->resampled, kept)));
    line_bytes_exhibit(survey, bytes, finding);
}

static size_t table_for(struct line_bytes *tables, size_t *count, const struct line *line) {
    size_t table = 0;
    while (table < *count && tables[table].line != line)
        table++;
    tables[table].line = line;
    *count += table == *count;
    return table;
}

static struct error *report_groups(struct survey *survey, const struct lines *lines,
                                   group_list *groups) {
    struct line_bytes tables[2 * FINDINGS_PER_KIND] = {0};
    const struct group *chosen[2 * FINDINGS_PER_KIND];
    size_t table_count = 0, count = 0, of_kind[FINDING_KIND_COUNT] = {0}, left_out = 0;
    ARRAY_SORT(groups, compare_groups);
    ARRAY_EACH(group, groups) {
        if (!matters(survey, group))
            continue;
        if (of_kind[group->head.kind]++ >= FINDINGS_PER_KIND) {
            left_out++;
            continue;
        }
        chosen[count++] = group;
        table_for(tables, &table_count, group->head.line);
    }
    struct error *error = count ? line_bytes_count(survey, lines, tables, table_count) : NULL;
    for (size_t i = 0; i < count && !error; i++)
        add_finding(survey, lines, chosen[i],
                    &tables[table_for(tables, &table_count, chosen[i]->head.line)]);
    for (size_t i = 0; i < table_count; i++)
        ARRAY_FREE(&tables[i].uses);
    if (left_out)
        survey_note(survey, "sharing costs less in %s, left out here.",
                    show_counted(left_out, "more place").text);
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
    if (!survey->diagnosis->with_address || !survey->mem)
        return NULL;
    enum column users = survey_has(survey, COLUMN_THREAD) ? COLUMN_THREAD : COLUMN_CPUID;
    if (!survey_has(survey, users))
        survey_note(survey, "samples have neither a thread nor a CPU, so sharing was not judged.");
    if (!survey_has_several(survey, users))
        return NULL;
    note_assumptions(survey);
    CLEANUP(lines_deinit) struct lines lines = {0};
    TRY(lines_gather(survey, &lines));
    lines_mark_updates(survey, &lines);
    if (survey_is_overloaded(survey))
        TRY(lines_discount_preemption(survey, &lines));
    CLEANUP(group_list_deinit) group_list groups = {0};
    ARRAY_EACH(line, &lines.list)
        judge_line(survey, &lines, line, &groups);
    return report_groups(survey, &lines, &groups);
}

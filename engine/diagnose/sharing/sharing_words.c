// What a finding of false or true sharing says.
#include "diagnose/code_places.h"
#include "diagnose/locations.h"
#include "diagnose/sharing/sharing.h"
#include "diagnose/words.h"
#include "labels/names.h"

#include <inttypes.h>
#include <string.h>

enum {
    LINES_IN_A_FILTER = 64
};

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
                finding->kind == &false_sharing_kind ? "different" : "the same",
                subject[0] == '`' ? "one cache line in " : "", subject);
    if (!conflicts->writers)
        text_add(summary, "their loads find it modified by another core");
    else if (conflicts->writers == bytes->threads)
        text_add(summary, "each writes");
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
    if (finding->kind == &true_sharing_kind) {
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

static bool is_named_as_lock(const char *name) {
    for (const char *at = name; at && (at = strcasestr(at, "lock")); at++)
        if (at == name || *at == 'L' || !strchr("bBcC", at[-1])) // not block or clock
            return true;
    return name && strcasestr(name, "mutex");
}

// A lock whose waits are short, or were not recorded, shows only as a word that all threads swap.
static void recognize_lock(const struct survey *survey, const struct group *group,
                           const struct line_bytes *bytes, struct finding *finding) {
    const struct line *line = bytes->line;
    const struct byte_use *word = bytes->uses.items;
    if (finding->kind != &true_sharing_kind || !word ||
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
    finding->kind = &lock_contention_kind;
    finding->address = ADDRESS_VALUE(address);
    free(finding->object);
    finding->object = TAKE(name);
    text_add(&finding->summary, " These bytes are a lock: taking and releasing it costs this much, "
                                "apart from any time asleep on it.");
    text_deinit(&finding->advice);
    text_add(&finding->advice, ADVICE_FOR_A_BUSY_LOCK);
}

void add_sharing_finding(struct survey *survey, const struct lines *lines,
                         const struct group *group, const struct line_bytes *bytes) {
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

// What a finding of false or true sharing says.
#include "diagnose/code_places.h"
#include "diagnose/library_advice.h"
#include "diagnose/locations.h"
#include "diagnose/proposals.h"
#include "diagnose/sharing/guarded.h"
#include "diagnose/sharing/sharing.h"
#include "diagnose/sharing/uses.h"
#include "diagnose/sharing/watched.h"
#include "diagnose/words.h"
#include "labels/names.h"
#include "runtimes/library_locks.h"
#include "runtimes/runtimes.h"

#include <inttypes.h>
#include <string.h>

enum {
    LINES_IN_A_FILTER = 64,
    NAMES_IN_A_SUMMARY = 8
};

static char *group_clause(const struct survey *survey, const struct lines *lines,
                          const struct group *group) {
    number_list shown = group->numbers;
    shown.count = min_u64(shown.count, LINES_IN_A_FILTER);
    AUTO_FREE char *test = lines_test(lines, &shown);
    if (!lines->is_physical)
        return memory_clause(survey, group->head.line->memory, test);
    if (survey->request->experiment ||
        experiment_file_count(analysis_experiment(survey->analysis)) == 1)
        return format_string("PADDR%s", test);
    return format_string("PADDR%s && EXPID == %" PRIu64, test, group->head.line->memory);
}

// The variable that all of the samples are in, or 0.
static uint64_t variable_on(const struct survey *survey, const struct line *line) {
    uint64_t variable = catalog_block(survey->catalog, line->samples[0].block)->variable;
    for (size_t i = 1; variable && i < line->kept; i++)
        if (catalog_block(survey->catalog, line->samples[i].block)->variable != variable)
            variable = 0;
    return variable;
}

static char *object_on(const struct survey *survey, const struct line_bytes *bytes) {
    uint64_t first = survey->line_size - 1, end = 0; // of the bytes that were seen in use
    ARRAY_EACH(use, &bytes->uses) {
        first = min_u64(first, use->offset);
        end = max_u64(end, min_u64(use->offset + max_u64(use->size, 1), survey->line_size));
    }
    if (end <= first)
        first = 0, end = survey->line_size;
    uint64_t variable = variable_on(survey, bytes->line);
    return variable ? name_of_row(survey->catalog, TABLE_VARIABLES, variable)
                    : name_of_range(analysis_names(survey->analysis), ONE_SPACE(bytes->space),
                                    bytes->virtual_address + first, end - first);
}

char *name_of_line(const struct survey *survey, const struct lines *lines,
                   const struct line *line) {
    if (lines->is_physical || !memory_is_private(survey, line->memory))
        return name_of_row(survey->catalog, TABLE_VARIABLES, variable_on(survey, line));
    return name_of_range(analysis_names(survey->analysis), ONE_SPACE(line->memory),
                         line->number << lines->shift, survey->line_size);
}

// The lines of a group may hold different variables or fields, and each needs the fix.
static void describe_other_lines(const struct survey *survey, const struct lines *lines,
                                 const struct group *group, struct finding *finding) {
    static const char *const columns[] = {"address", "holds", "mem", "source", NULL};
    if (group->numbers.count < 2)
        return;
    text_format(&finding->summary, " The same goes for %s",
                show_counted(group->numbers.count - 1, "more line").text);
    finding_begin_exhibit(finding, "contended", "The contended lines", columns);
    CLEANUP(map_deinit) struct map named = {0};
    for (size_t i = 0; i < group->numbers.count && i < LINES_IN_A_FILTER; i++) {
        const struct line *line =
            &lines->list
                 .items[map_find(&lines->index, group->head.line->memory, group->numbers.items[i])
                            ->number];
        char *name = name_of_line(survey, lines, line);
        bool is_new = false;
        if (name && name[0] != '[')
            map_insert(&named, hash_bytes(name, strlen(name)), 0, &is_new);
        if (is_new && i && named.count <= NAMES_IN_A_SUMMARY)
            text_format(&finding->summary, "%s `%s`",
                        ends_with(finding->summary.bytes, "`") ? "," : ", with", name);
        AUTO_CODE_PLACE struct code_place place =
            code_place_of(survey->catalog, usual_stack_on(line));
        FINDING_ADD_ROW(finding, ADDRESS_VALUE(line->number << lines->shift), text_value(name),
                        memory_cost_value(survey, line->cost),
                        text_value(place.source ? TAKE(place.source) : TAKE(place.function)));
    }
    text_add(&finding->summary, named.count > NAMES_IN_A_SUMMARY ? " and others." : ".");
}

static void write_summary(const struct survey *survey, const struct group *group,
                          const struct line_bytes *bytes, struct finding *finding) {
    const struct conflicts *conflicts = &group->head.conflicts;
    struct text *summary = &finding->summary;
    AUTO_FREE char *subject = finding_subject(finding, "line");
    text_add(
        summary,
        show_counted(bytes->threads, bytes->line->is_by_goroutine ? "goroutine" : "thread").text);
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
    AUTO_FREE char *place = code_phrase(survey->catalog, usual_stack_on(bytes->line));
    if (place && bytes->line->sample_count)
        text_format(summary, " They wait for it most in %s.", place);
}

static void write_cost(const struct survey *survey, const struct group *group,
                       const struct line_bytes *bytes, struct finding *finding) {
    const struct conflicts *conflicts = &group->head.conflicts;
    struct text *summary = &finding->summary;
    if (!group->cost)
        return;
    text_format(summary, " That is %.0f%% of the memory cost.",
                100 * fraction((double)group->cost, (double)survey->mem));
    if (bytes->hitms)
        text_format(summary, " %s of its %s hit a modified copy in another cache (HITM).",
                    show_count(bytes->hitms).text, show_counted(bytes->samples, "sample").text);
    if (has_plain_stores(survey, conflicts) && !group->head.is_watched)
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
    bool is_false = finding->kind != &true_sharing_kind;
    struct advice_request request = {
        is_false ? REMEDY_SEPARATE : REMEDY_SHARED_COUNTER, size,
        !catalog_block(survey->catalog, line->samples[0].block)->variable};
    if ((is_false || 2 * conflicts->atomics > conflicts->stores) &&
        add_runtime_advice(survey->catalog, line->samples[0].stack, &request, &finding->advice))
        return;
    if (!is_false) {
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
                size, request.is_on_heap ? ", and take heap blocks from aligned_alloc" : "");
}

// A lock whose waits are short, or were not recorded, shows only as a word that all threads swap.
static void recognize_lock(const struct survey *survey, const struct group *group,
                           const struct line_bytes *bytes, struct finding *finding) {
    const struct line *line = bytes->line;
    const struct byte_use *word = bytes->uses.items;
    if (finding->kind != &true_sharing_kind || !word ||
        group->head.conflicts.atomics <= line->kept / 10)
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
    if (!is_named_as_lock(name) && !is_named_as_lock(place.library_call) &&
        !(place.library_call && library_lock_in(place.library_call)) &&
        !is_in_lock_call(survey->catalog, sample->stack))
        return;
    finding->kind = &lock_contention_kind;
    finding->address = ADDRESS_VALUE(address);
    free(finding->object);
    finding->object = TAKE(name);
    text_add(&finding->summary, " These bytes are a lock: taking and releasing it costs this much, "
                                "apart from any time asleep on it.");
    text_deinit(&finding->advice);
    if (!advise_on_library(survey, finding, sample->stack) &&
        !add_runtime_advice(survey->catalog, sample->stack,
                            &(struct advice_request){REMEDY_BUSY_LOCK}, &finding->advice))
        text_add(&finding->advice, ADVICE_FOR_A_BUSY_LOCK);
}

void add_sharing_values(const struct survey *survey, struct finding *finding,
                        const struct group *group, const struct line_bytes *bytes,
                        uint64_t line_count) {
    const struct conflicts *conflicts = &group->head.conflicts;
    double count = conflicts->apart.count + conflicts->together.count;
    double kept = (double)bytes->line->kept;
    finding_add_value(finding, "mem", memory_cost_value(survey, group->cost));
    finding_add_value(finding, "unit", text_value(copy_string(survey->mem_unit)));
    finding_add_value(finding, "mem_share",
                      SHARE_VALUE(fraction((double)group->cost, (double)survey->mem)));
    finding_add_value(finding, "approximate", TRUTH_VALUE(survey_has_clock_costs(survey)));
    finding_add_value(finding, "lines", COUNT_VALUE(line_count));
    finding_add_value(finding, "line_size", COUNT_VALUE(survey->line_size));
    finding_add_value(finding, "samples", COUNT_VALUE(bytes->samples));
    finding_add_value(finding, "threads", COUNT_VALUE(bytes->threads));
    finding_add_value(finding, "writers", COUNT_VALUE(conflicts->writers));
    finding_add_value(finding, "hitm", COUNT_VALUE(bytes->hitms));
    finding_add_value(finding, "overlap", SHARE_VALUE(fraction(count, kept)));
    finding_add_value(finding, "resampled",
                      SHARE_VALUE(fraction((double)conflicts->resampled, kept)));
}

// Where the line is in a struct whose fields have different writers.
static struct error *propose_for_line(const struct survey *survey, const char *clause,
                                      struct finding *finding) {
    if (!survey_has(survey, COLUMN_DATUM))
        return NULL;
    AUTO_TABLE struct table types = {0};
    TRY(survey_ask(survey, (struct question){clause, {"DATA_TYPE"}, "samples", 1}, &types));
    uint64_t type = types.row_count ? struct_in(survey->catalog, key_or_zero(&types, 0, 0)) : 0;
    CLEANUP(struct_usage_deinit) struct struct_usage usage = {0};
    TRY(struct_usage_init(&usage, survey->analysis, survey->diagnosis->filter, type,
                          survey->line_size));
    AUTO_PROPOSAL struct proposal proposal = propose_layout(&usage);
    if (proposal.parts_writers && proposal.definition.length)
        attach_proposal(finding, &proposal);
    return NULL;
}

struct error *add_sharing_finding(struct survey *survey, const struct lines *lines,
                                  const struct group *group, const struct line_bytes *bytes) {
    AUTO_FREE char *clause = group_clause(survey, lines, group);
    struct finding *finding = survey_add_finding(survey, group->head.kind, group->time, clause);
    finding->address = ADDRESS_VALUE(bytes->virtual_address ?: bytes->line->number << lines->shift);
    finding->object = object_on(survey, bytes);
    finding->report_options = format_string("--by %s,%s --metrics mem,samples,stores",
                                            lines->is_physical ? "Paddr" : "Vaddr",
                                            bytes->line->is_by_goroutine        ? "Goroutine"
                                            : survey_has(survey, COLUMN_THREAD) ? "Thread"
                                                                                : "CPU");
    line_bytes_exhibit(survey, bytes, finding);
    write_summary(survey, group, bytes, finding);
    if (group->head.is_watched)
        describe_watched(survey, bytes->line, bytes->space, bytes->virtual_address, finding);
    describe_other_lines(survey, lines, group, finding);
    write_cost(survey, group, bytes, finding);
    if (!advise_by_use(survey, bytes, finding)) {
        write_advice(survey, group, finding);
        recognize_lock(survey, group, bytes, finding);
    }
    add_sharing_values(survey, finding, group, bytes, group->numbers.count);
    if (finding->kind != &false_sharing_kind)
        return NULL;
    TRY(offer_padding(survey, bytes->line, clause, finding));
    return propose_for_line(survey, clause, finding);
}

void describe_guarded(struct survey *survey, const struct lines *lines, const struct group *group) {
    AUTO_FREE char *name = name_of_line(survey, lines, group->head.line);
    AUTO_FREE char *data =
        name && name[0] != '['
            ? format_string("`%s`", name)
            : format_string("the line at 0x%" PRIx64, group->head.line->number << lines->shift);
    AUTO_FREE char *words =
        format_string("%s%s is used only under", data,
                      group->numbers.count > 1 ? ", like the lines beside it," : "");
    double share = 100 * fraction(group->time, survey->busy);
    ARRAY_EACH(finding, &survey->diagnosis->findings)
        if (finding->address.form &&
            finding->address.number >> lines->shift == group->guard >> lines->shift &&
            (finding->kind == &lock_contention_kind || finding->kind == &spin_kind)) {
            text_format(&finding->summary,
                        " Also, %s this lock, and moves from CPU to CPU with it, for %.0f%% of "
                        "the running time.",
                        words, share);
            return;
        }
    survey_note(survey,
                "%s a lock, and moves from CPU to CPU with it, for %.0f%% of the running time. "
                "Taking the lock less often would save that.",
                words, share);
}

#include "diagnose/access/case.h"

#include "diagnose/code_places.h"
#include "diagnose/data_keys.h"
#include "labels/names.h"
#include "store/facts.h"
#include "views/packing/usage.h"

#include <string.h>

enum {
    WIDEST_STEP_MAPPED = 8192 // bytes; neighbours lie within half of this
};

char *struct_name(const struct walk_case *subject) {
    const struct catalog *catalog = subject->survey->catalog;
    return name_of_row(catalog, TABLE_TYPES, struct_in(catalog, subject->walk->type));
}

// A variable's name, else that of a field or a type, else the allocation site.
static char *name_of_data(const struct walk_case *subject) {
    const struct catalog *catalog = subject->survey->catalog;
    const struct walk *walk = subject->walk;
    char *name = data_is_variable(walk->data) ? NULL
                 : struct_name(subject) ?: name_of_row(catalog, TABLE_FIELDS, walk->field);
    return name || data_is_nameless(walk->data) ? name : data_name(catalog, walk->data);
}

void add_data_phrase(struct text *text, const struct walk_case *subject) {
    const struct walk *walk = subject->walk;
    AUTO_FREE char *name = name_of_data(subject);
    AUTO_FREE char *whole = data_name(subject->survey->catalog, walk->data);
    text_format(text, "about %s of ", show_rough_bytes(walk->footprint).text);
    if (name && whole && !data_is_nameless(walk->data) && !data_is_variable(walk->data) &&
        !strcmp(name, whole))
        text_add(text, whole);
    else if (name)
        text_format(text, "`%s`", name);
    else
        text_format(text, "memory%s%s", whole ? " in " : "", whole ?: "");
}

static struct value count_or_nothing(uint64_t count) {
    return count ? COUNT_VALUE(count) : NO_VALUE;
}

struct error *begin_walk_finding(const struct walk_case *subject, const struct finding_kind *kind,
                                 struct finding **out) {
    struct survey *survey = subject->survey;
    const struct walk *walk = subject->walk;
    struct finding *finding = *out = survey_add_finding(survey, kind, walk->time, walk->clause);
    finding->address = ADDRESS_VALUE(walk->start);
    finding->object = name_of_data(subject) ?: data_name(survey->catalog, walk->data);
    finding->report_options =
        format_string("--by SourceLine,Field,Pattern --metrics %s,samples", survey->mem_metric);
    uint64_t stack;
    TRY(exhibit_code(survey, finding, "Where it waits", walk->clause, "mem", &stack));
    AUTO_FREE char *place = code_phrase(survey->catalog, stack);
    AUTO_CODE_PLACE struct code_place parts = code_place_of(survey->catalog, stack);
    text_format(&finding->summary, "%s%s%s",
                walk->pattern == PATTERN_NO_LOOP || walk->pattern == PATTERN_HASHED ||
                        walk->pattern == PATTERN_FIXED
                    ? "The code"
                    : "The loop",
                place ? " in " : "", place ?: "");
    uint64_t instruction = catalog_stack(survey->catalog, stack)->instruction;
    AUTO_FREE char *outer =
        name_of_row(survey->catalog, TABLE_FUNCTIONS,
                    catalog_outermost_frame(survey->catalog, instruction)->function);
    if (parts.library_call)
        text_add(&finding->summary, ",");
    else if (outer && parts.function && strcmp(outer, parts.function) != 0)
        text_format(&finding->summary, ", inlined into %s,", outer);
    finding_add_value(finding, "function", text_value(TAKE(parts.function)));
    finding_add_value(finding, "source", text_value(TAKE(parts.source)));
    finding_add_value(finding, "mem", memory_cost_value(survey, walk->cost));
    finding_add_value(finding, "unit", text_value(copy_string(survey->mem_unit)));
    finding_add_value(finding, "type", text_value(struct_name(subject)));
    finding_add_value(finding, "stride", walk->has_stride ? COUNT_VALUE(walk->stride) : NO_VALUE);
    finding_add_value(finding, "footprint", COUNT_VALUE(walk->footprint));
    finding_add_value(finding, "page_size", count_or_nothing(walk->page_size));
    const struct caches *caches = subject->caches;
    finding_add_value(finding, "l2_size",
                      count_or_nothing(caches->are_known ? caches->second.size : 0));
    finding_add_value(finding, "last_cache_size",
                      count_or_nothing(caches->are_known ? caches->last.size : 0));
    return NULL;
}

void advise_huge_pages(const struct walk_case *subject, struct finding *finding) {
    const char *setting =
        fact_text(subject->survey->catalog, subject->survey->request->experiment, FACT_HUGE_PAGES);
    const struct walk *walk = subject->walk;
    if (walk->page_size >= HUGE_PAGE || walk->footprint < 2 * HUGE_PAGE || !setting ||
        strcmp(setting, "never") == 0)
        return;
    text_format(&finding->advice,
                " %s huge pages would save most of the TLB misses: call madvise(MADV_HUGEPAGE) on "
                "the memory before it is first touched, or run with "
                "GLIBC_TUNABLES=glibc.malloc.hugetlb=1.",
                walk->page_size ? "Its pages are small, and" : "If its pages are small,");
    finding->trial = copy_string("huge-pages");
}

// Other cores and programs use the last cache too, so it counts for half, and for no more than
// this.
#define MOST_OF_LAST_CACHE (UINT64_C(16) << 20)
// A thread's samples lie this far apart in 80 MiB. A sweep of less may be too quick to show as one.
#define LONG_LEAP (UINT64_C(24) << 20)
#define OUT_OF_ORDER 1024 // bytes: the last steps of a binary search are short, yet they miss

#define QUICKEST_STEP 1.0 // ns, of a pass in order
#define MOSTLY 0.4        // of CPU time: a pass in order does not wait so much at one place

// A pass in order that is slower than the samples come shows as a sweep.
static bool would_show_as_sweep(const struct walk *walk) {
    return walk->pattern != PATTERN_CHASE && walk->grain &&
           QUICKEST_STEP * (double)walk->footprint / (double)walk->grain >= (double)walk->gap;
}

// The last hops down a tree are short, yet each lookup starts anew, and misses. A list that lies
// in order has no such spread of hops.
static bool has_uneven_hops(const struct walk_case *subject) {
    const struct walk *walk = subject->walk;
    return walk->pattern == PATTERN_CHASE &&
           walk->rare_stride >= 4 * max_u64(walk->short_stride, subject->survey->line_size);
}

// Where the samples move through the data in order, as a compressor's window or a join's partitions
// do, the steps show how much of it is in use at a time.
static uint64_t footprint_at_a_time(const struct walk *walk) {
    return walk->is_sweep ? min_u64(walk->footprint, 2 * walk->rare_stride) : walk->footprint;
}

bool is_scattered(const struct walk_case *subject) {
    const struct walk *walk = subject->walk;
    uint64_t own = subject->caches->second.size;
    uint64_t all = max_u64(4 * own, min_u64(subject->caches->last.size / 2, MOST_OF_LAST_CACHE));
    bool waits_mostly = walk->time >= MOSTLY * subject->survey->busy;
    // Data that the last cache may well hold is slow only if the program does little else.
    if (!waits_mostly && walk->pattern != PATTERN_CHASE)
        all *= 2;
    bool leaps = !walk->is_sweep && walk->leap > own &&
                 (waits_mostly || !walk->is_resampled || walk->pattern != PATTERN_CHASE);
    if (!walk->has_stride)
        return leaps && walk->footprint > all &&
               (walk->pattern == PATTERN_HASHED || walk->leap > LONG_LEAP ||
                (would_show_as_sweep(walk) && waits_mostly));
    if (leaps && walk->footprint > all && has_uneven_hops(subject))
        return true;
    // A chain of loads cannot overlap its misses, so it suffers from the shared cache already.
    return footprint_at_a_time(walk) > (walk->pattern == PATTERN_CHASE ? 4 * own : all) &&
           (walk->long_stride > own / 4 || (walk->long_stride >= OUT_OF_ORDER && leaps));
}

double part_of_lines_used(const struct walk_case *subject, uint64_t *used) {
    uint64_t stride = subject->walk->stride, line = subject->survey->line_size, lines = 0;
    int64_t width = (int64_t)min_u64(stride, WIDEST_STEP_MAPPED);
    bool bytes[WIDEST_STEP_MAPPED] = {0};
    for (unsigned i = 0; i < subject->neighbours.count; i++) {
        const struct isa_neighbour *neighbour = &subject->neighbours.list[i];
        for (int64_t at = neighbour->distance; at < neighbour->distance + neighbour->size; at++)
            bytes[(at % width + width) % width] = true;
    }
    *used = 0;
    for (int64_t at = 0, covered = 0; at < width; at++) {
        *used += bytes[at];
        if (bytes[at] && at >= covered) {
            lines++;
            covered = at + (int64_t)line;
        }
    }
    return fraction((double)*used, (double)min_u64(lines * line, stride));
}

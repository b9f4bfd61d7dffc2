// Time that goes to page faults, and to mapping and unmapping memory.
#include "diagnose/code_places.h"
#include "diagnose/kernel/calls.h"
#include "diagnose/waiting/holders.h"
#include "diagnose/words.h"
#include "labels/names.h"
#include "runtimes/kernel/calls.h"
#include "store/facts.h"
#include "store/geometry.h"

#include <inttypes.h>
#include <string.h>

#define LEAST_SHARE 0.1             // of CPU time, when memory is given back and taken again
#define LEAST_FIRST_TOUCH_SHARE 0.3 // when it is not, which some of every program's time is
#define LEAST_FIRST_TOUCH_TIME MILLISECONDS(100)
#define LEAST_REPEATS 3.0 // faults for each page

enum {
    DATA_SHOWN = 4,
    STRETCHES = 10,
    LEAST_STRETCHES = 9,
};

struct paging {
    uint64_t time, samples, in_calls, in_shootdowns, faults;
    bool repeats, lasts;
};

// Only some faults are sampled, so pages are counted in runs so long that each has several
// samples for each time that its pages fault.
static struct error *count_faults(const struct survey *survey, struct paging *paging) {
    AUTO_TABLE struct table all = {0};
    TRY(survey_ask(survey, (struct question){"KIND == KIND_FAULT", {"PERIOD"}, "faults"}, &all));
    paging->faults = total(&all, 0);
    if (!paging->faults)
        return NULL;
    uint64_t period = 1;
    for (size_t row = 0; row < all.row_count; row++)
        period = max_u64(period, key_or_zero(&all, row, 0));
    int shift = (int)bit_width(period) + (period > 1);
    int page_shift = __builtin_ctzll(catalog_page_size(survey->catalog));
    AUTO_FREE char *run = format_string("VADDR >> %d", (int)min_u64(page_shift + shift, 63));
    AUTO_TABLE struct table runs = {0};
    TRY(survey_ask(survey, (struct question){"KIND == KIND_FAULT", {"ASID", run}, "faults"},
                   &runs));
    uint64_t repeated = 0;
    for (size_t row = 0; row < runs.row_count; row++)
        if (cell(&runs, row, 0) >> min_u64(shift, 63) >= LEAST_REPEATS)
            repeated += cell(&runs, row, 0);
    paging->repeats = repeated > paging->faults / 2;
    return NULL;
}

// Whether there is paging all through the run, and not only as memory is set up.
static struct error *check_if_lasting(const struct survey *survey, const char *clause,
                                      struct paging *paging) {
    AUTO_FREE char *stretch =
        format_string("(TSTAMP - %" PRIu64 ") / %" PRIu64, survey->range.from,
                      (survey->range.to - survey->range.from) / STRETCHES + 1);
    AUTO_TABLE struct table stretches = {0};
    TRY(survey_ask(survey, (struct question){clause, {stretch}, "cpu"}, &stretches));
    size_t busy = 0;
    for (size_t row = 0; row < stretches.row_count; row++)
        busy += cell(&stretches, row, 0) >= paging->time / STRETCHES / 4;
    paging->lasts = busy >= LEAST_STRETCHES;
    return NULL;
}

static struct error *time_shootdowns(const struct survey *survey, const char *clause,
                                     uint64_t *time) {
    for (uint64_t id = 1; id <= catalog_last_id(survey->catalog, TABLE_FUNCTIONS); id++)
        if (strstr(catalog_function(survey->catalog, id)->name, "flush_tlb")) {
            AUTO_FREE char *flushing =
                format_string("%s && FNAME(\".*flush_tlb.*\") SOME IN STACK", clause);
            return cpu_time_of(survey, flushing, time);
        }
    return NULL;
}

static struct error *measure(const struct survey *survey, const char *clause,
                             struct paging *paging) {
    AUTO_TABLE struct table calls = {0};
    TRY(survey_ask(survey, (struct question){clause, {"SYSCALL_ID"}, "cpu,samples"}, &calls));
    *paging = (struct paging){.time = total(&calls, 0), .samples = total(&calls, 1)};
    for (size_t row = 0; row < calls.row_count; row++)
        if (strcmp(catalog_syscall(survey->catalog, key_or_zero(&calls, row, 0))->name,
                   PAGE_FAULT) != 0)
            paging->in_calls += cell(&calls, row, 0);
    if ((double)paging->time < LEAST_SHARE * survey->busy)
        return NULL;
    TRY(time_shootdowns(survey, clause, &paging->in_shootdowns));
    TRY(count_faults(survey, paging));
    paging->repeats |= paging->in_calls > paging->time / 2;
    return check_if_lasting(survey, clause, paging);
}

static bool matters(const struct survey *survey, const struct paging *paging) {
    if (paging->samples < LEAST_KERNEL_SAMPLES || !keeps_a_cpu_busy(survey, paging->time))
        return false;
    return paging->repeats || ((double)paging->time >= LEAST_FIRST_TOUCH_SHARE * survey->busy &&
                               paging->time >= LEAST_FIRST_TOUCH_TIME);
}

static char *name_of_faulted(const struct survey *survey, const struct table *data, size_t row) {
    static const enum catalog_table tables[] = {TABLE_SITES, TABLE_VARIABLES, TABLE_REGIONS};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (key_or_zero(data, row, i))
            return name_of_row(survey->catalog, tables[i], key_or_zero(data, row, i));
    return NULL;
}

// Gives the finding the allocation site or the variable that takes most faults, if one does.
static struct error *exhibit_faulted_data(const struct survey *survey, struct finding *finding) {
    static const char *const columns[] = {"share", "data", "faults", NULL};
    AUTO_TABLE struct table data = {0};
    TRY(survey_ask(
        survey,
        (struct question){
            "KIND == KIND_FAULT", {"ALLOC_SITE", "DOBJ", "REGION"}, "faults", DATA_SHOWN},
        &data));
    finding_begin_exhibit(finding, "data", "Where the faults fall", columns);
    for (size_t row = 0; row < data.row_count; row++) {
        double share = fraction((double)cell(&data, row, 0), (double)total(&data, 0));
        if (row && share < 0.01)
            break;
        FINDING_ADD_ROW(finding, SHARE_VALUE(share),
                        text_value(name_of_faulted(survey, &data, row)),
                        COUNT_VALUE(cell(&data, row, 0)));
        if (share > 0.5 && (key_or_zero(&data, row, 0) || key_or_zero(&data, row, 1)))
            finding->object = name_of_faulted(survey, &data, row);
    }
    return NULL;
}

// The stack of one of some calls that was seen most, or none.
static struct error *find_calling(const struct survey *survey, const char *calls,
                                  struct calling *calling) {
    AUTO_FREE char *clause = calls_clause(survey->catalog, calls);
    CLEANUP(finding_deinit) struct finding scratch = {0};
    return exhibit_calls(survey, &scratch, clause, "cpu", calling);
}

static bool is_allocators(const struct catalog *catalog, struct calling calling) {
    AUTO_CODE_PLACE struct code_place place = code_place_of(catalog, calling.stack);
    const char *call = place.library_call ?: "";
    return strstr(call, "alloc") || strstr(call, "free") || starts_with(call, "operator ") ||
           strstr(call, "memalign");
}

static struct error *tell_of_churn(const struct survey *survey, struct finding *finding,
                                   const struct paging *paging) {
    struct calling taking, giving;
    TRY(find_calling(survey, " mmap mremap ", &taking));
    TRY(find_calling(survey, " munmap madvise brk ", &giving));
    AUTO_FREE char *taker = taking.call ? calling_phrase(survey->catalog, taking) : NULL;
    AUTO_FREE char *giver = giving.call ? calling_phrase(survey->catalog, giving) : NULL;
    if (taker)
        text_format(&finding->summary, " The memory comes from %s.", taker);
    if (giver)
        text_format(&finding->summary, " It goes back by %s.", giver);
    if (paging->in_shootdowns > paging->time / 20)
        text_format(&finding->summary,
                    " Flushing TLBs, which interrupts the other threads' CPUs, takes %s.",
                    show_duration(paging->in_shootdowns).text);
    if (!finding->object && taking.call) {
        AUTO_CODE_PLACE struct code_place place = code_place_of(survey->catalog, taking.stack);
        finding->object = place.function && place.source
                              ? format_string("%s (%s)", place.function, place.source)
                              : TAKE(place.function);
    }
    text_add(&finding->advice,
             taker || giver || paging->in_calls < paging->time / 2
                 ? "Keep the memory and use it again: allocate it once, outside the loop."
                 : "Map the memory once, and leave its mapping and its protection alone.");
    if (!finding->object &&
        !fact_number(survey->catalog, survey->request->experiment, FACT_HEAP, 0))
        text_add(&finding->summary, " Record with --heap to see where it is allocated.");
    if (is_allocators(survey->catalog, taking) || is_allocators(survey->catalog, giving))
        text_add(
            &finding->advice,
            " Or have malloc keep it: raise M_MMAP_THRESHOLD and M_TRIM_THRESHOLD with mallopt, or "
            "set MALLOC_MMAP_THRESHOLD_ and MALLOC_TRIM_THRESHOLD_ in the environment.");
    return NULL;
}

static struct error *write_words(const struct survey *survey, struct finding *finding,
                                 const struct paging *paging, struct calling top) {
    AUTO_FREE char *place = calling_phrase(survey->catalog, top);
    // Memory is often allocated a level above the code that first touches it.
    AUTO_ARRAY frame_list frames = {0};
    own_frames(survey->catalog, top.stack, &frames);
    AUTO_FREE char *caller =
        frames.count > 1 ? frame_phrase(survey->catalog, &frames.items[1]) : NULL;
    text_format(&finding->summary, "The kernel spends %s on %s, most of all on %s%s%s.",
                show_duration(paging->time).text,
                paging->repeats ? "mapping the same memory again and again"
                                : "giving the program pages that it touches for the first time",
                place, caller ? ", called by " : "", caller ?: "");
    if (paging->faults)
        text_format(&finding->summary, " There are about %s page faults.",
                    show_count(roughly(paging->faults)).text);
    if (paging->repeats)
        return tell_of_churn(survey, finding, paging);
    text_add(&finding->advice,
             "Touch less memory, or take it in fewer steps: huge pages (madvise with "
             "MADV_HUGEPAGE) need one fault for hundreds of small ones, and MAP_POPULATE none. A "
             "process "
             "that is kept pays once, and one that is started anew every time.");
    finding->trial = copy_string("huge-pages");
    return NULL;
}

struct error *find_page_churn(struct survey *survey) {
    if (!survey->cpu || !survey_has(survey, COLUMN_SYSCALL))
        return NULL;
    AUTO_FREE char *calls = calls_clause(survey->catalog, paging_calls);
    AUTO_FREE char *clause = without_found_locks(survey, calls);
    struct paging paging;
    TRY(measure(survey, clause, &paging));
    if (!matters(survey, &paging))
        return NULL;
    if (!paging.repeats && !paging.lasts) {
        survey_note(survey,
                    "the first touch of its memory cost the program %s in page faults, once. If "
                    "that matters, `mobj try huge-pages` measures what larger pages would save.",
                    show_duration(paging.time).text);
        return NULL;
    }
    struct finding *finding =
        survey_add_finding(survey, &page_churn_kind, (double)paging.time, clause);
    struct calling top;
    TRY(exhibit_calls(survey, finding, clause, "cpu", &top));
    TRY(exhibit_faulted_data(survey, finding));
    TRY(write_words(survey, finding, &paging, top));
    finding->report_options = copy_string("--by Syscall,Function --metrics cpu,faults");
    finding_add_value(finding, "cpu", TIME_VALUE(paging.time));
    finding_add_value(finding, "faults", paging.faults ? COUNT_VALUE(paging.faults) : NO_VALUE);
    finding_add_value(finding, "repeats", TRUTH_VALUE(paging.repeats));
    finding_add_value(finding, "shootdowns", TIME_VALUE(paging.in_shootdowns));
    return tell_if_estimated(survey, finding, clause);
}

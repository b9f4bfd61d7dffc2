// Random access: scattered loads, over more than the caches hold and more than the TLB maps.
#include "diagnose/access/rules.h"
#include "diagnose/code_places.h"
#include "labels/names.h"

// A healthy stream through a called function looks the same, so this is no entry in `unjudged`.
static void note_doubt(const struct walk_case *subject) {
    const struct walk *walk = subject->walk;
    if (walk->has_stride || walk->is_sweep || walk->footprint <= subject->caches->last.size)
        return;
    AUTO_TEXT struct text data = {0};
    add_data_phrase(&data, subject);
    const struct catalog *catalog = subject->survey->catalog;
    AUTO_FREE char *function =
        name_of_row(catalog, TABLE_FUNCTIONS, own_frame_of(catalog, walk->instruction).function);
    survey_note(subject->survey,
                "%s waits on %s in steps that could not be measured. That is random access, unless "
                "it goes through the data in order.",
                function ?: "some code", data.bytes);
}

struct error *judge_random_access(const struct walk_case *subject) {
    const struct walk *walk = subject->walk;
    if (!is_scattered(subject)) {
        note_doubt(subject);
        return NULL;
    }
    if (walk->page_size >= HUGE_PAGE) {
        AUTO_TEXT struct text data = {0};
        add_data_phrase(&data, subject);
        survey_note(subject->survey,
                    "accesses are scattered over %s, which is on huge pages already. Only fewer "
                    "accesses, smaller data or prefetching would gain more.",
                    data.bytes);
        return NULL;
    }
    struct finding *finding;
    TRY(begin_walk_finding(subject, &random_access_kind, &finding));
    struct text *summary = &finding->summary;
    text_add(summary, " jumps around in ");
    add_data_phrase(summary, subject);
    add_cache_sizes(summary, subject->caches);
    text_add(summary, ", in no order that a prefetcher could follow.");
    if (walk->page_size)
        text_format(
            summary,
            " That is some %s pages of %s, so a miss often has to walk the page tables too.",
            show_count(roughly(walk->footprint / walk->page_size)).text,
            show_bytes(walk->page_size).text);
    text_add(
        &finding->advice,
        "Work out addresses some turns ahead and prefetch them, or sort or partition the "
        "accesses so that each batch stays in one part of the data. Smaller elements help too.");
    advise_huge_pages(subject, finding);
    return NULL;
}

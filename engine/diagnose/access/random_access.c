// Random access: scattered loads, over more than the caches hold and more than the TLB maps.
#include "diagnose/access/rules.h"

struct error *judge_random_access(const struct walk_case *subject) {
    const struct walk *walk = subject->walk;
    if (!is_scattered(subject))
        return NULL;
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

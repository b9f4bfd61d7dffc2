// Layout: a loop goes through an array of wide structs, for a few of their fields.
#include "diagnose/access/rules.h"
#include "diagnose/proposals.h"

#include <inttypes.h>

#define LEAST_SAVING 2 // times fewer lines

struct error *judge_layout(const struct walk_case *subject) {
    struct survey *survey = subject->survey;
    const struct walk *walk = subject->walk;
    uint64_t type = struct_in(survey->catalog, walk->type),
             size = catalog_type(survey->catalog, type)->size;
    uint64_t fetched = walk->footprint / max_u64(walk->stride / survey->line_size, 1);
    // An unrolled loop may seem to step by a part of the struct.
    if (!size || size % walk->stride || size / walk->stride > 4 ||
        fetched <= subject->caches->second.size)
        return NULL;
    AUTO_FREE char *filter = survey_filter(survey, walk->clause);
    CLEANUP(struct_usage_deinit) struct struct_usage usage = {0};
    TRY(struct_usage_init(&usage, survey->analysis, filter, type, survey->line_size));
    AUTO_PROPOSAL struct proposal proposal = propose_layout(&usage);
    if (!proposal.definition.length || proposal.lines_before <= LEAST_SAVING * proposal.lines_after)
        return NULL;
    uint64_t used = 0;
    ARRAY_EACH(use, &usage.members)
        used += use->is_hot ? use->member->bit_size : 0;
    used = (used + 7) / 8;

    struct finding *finding;
    TRY(begin_walk_finding(subject, &layout_kind, &finding));
    AUTO_FREE char *name = struct_name(subject);
    AUTO_FREE char *hot = hot_members_phrase(&usage);
    text_add(&finding->summary, " goes through ");
    add_data_phrase(&finding->summary, subject);
    add_cache_sizes(&finding->summary, subject->caches);
    text_format(&finding->summary,
                ", and uses only %s: %" PRIu64 " of `%s`'s %" PRIu64
                " bytes. The rest of each cache line is fetched for nothing.",
                hot, used, name, size);
    finding_add_value(finding, "used_bytes", COUNT_VALUE(used));
    finding_add_value(finding, "size", COUNT_VALUE(size));
    exhibit_hot_members(finding, &usage);
    text_add(
        &finding->advice,
        proposal.splits
            ? "Split the struct, so that the hot fields of neighbouring elements share cache lines."
            : "Reorder the struct, so that its hot fields share a cache line.");
    text_format(&finding->advice,
                " The loop then fetches %" PRIu64 " lines for %" PRIu64 " elements, not %" PRIu64
                ".",
                proposal.lines_after, proposal.instances, proposal.lines_before);
    attach_proposal(finding, &proposal);
    return NULL;
}

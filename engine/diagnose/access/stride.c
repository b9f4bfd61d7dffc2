// Stride: a loop uses little of each line, and the line is gone before the loop is back for more.
#include "diagnose/access/rules.h"
#include "store/geometry.h"

#include <inttypes.h>

enum {
    TLB_REACH = 512, // pages: several times a first-level TLB, and near a small second-level one
    TILE = 64,       // turns: a loop no longer than this is taken for the side of a tile
};

#define LITTLE 0.25 // of each line

struct strain {                      // what one pass of the loop overflows
    const struct cache_row *crowded; // the outermost cache that its sets are too few for
    bool outgrows_cache, outgrows_tlb;
    uint64_t pages;
};

static struct strain strain_of(const struct walk_case *subject) {
    const struct walk *walk = subject->walk;
    const struct caches *caches = subject->caches;
    uint64_t page = walk->page_size ?: catalog_page_size(subject->survey->catalog),
             rows = walk->footprint / walk->stride;
    // Without the loop's bound, only a walk that never comes back to its lines can be judged.
    uint64_t turns = walk->turns ?: walk->has_one_column ? rows : 0;
    turns = min_u64(turns, rows + rows / 4);
    struct strain strain = {.outgrows_cache =
                                turns > caches->second.size / subject->survey->line_size / 4,
                            .pages = walk->stride >= page ? turns : turns / (page / walk->stride)};
    strain.outgrows_tlb = strain.pages > TLB_REACH;
    const struct cache_row *levels[] = {&caches->first, &caches->second};
    for (size_t i = 0; i < COUNT_OF(levels) && turns > TILE; i++) {
        uint64_t sets = sets_reached(levels[i], walk->stride, page);
        if (sets <= levels[i]->sets / 8 && turns > 2 * sets * levels[i]->ways)
            strain.crowded = levels[i];
    }
    return strain;
}

static void describe_sets(const struct walk_case *subject, const struct strain *strain,
                          struct finding *finding) {
    const struct walk *walk = subject->walk;
    const struct caches *caches = subject->caches;
    uint64_t page = walk->page_size ?: catalog_page_size(subject->survey->catalog),
             power = walk->stride & -walk->stride;
    uint64_t first = sets_reached(&caches->first, walk->stride, page);
    uint64_t second = sets_reached(&caches->second, walk->stride, page);
    bool tells = strain->crowded && caches->are_known;
    finding_add_value(finding, "l1_sets", tells ? COUNT_VALUE(first) : NO_VALUE);
    finding_add_value(finding, "l2_sets", tells ? COUNT_VALUE(second) : NO_VALUE);
    if (!strain->crowded)
        return;
    text_format(&finding->summary, " The step is a multiple of %s, so a pass keeps to ",
                show_bytes(power).text);
    if (tells)
        text_format(&finding->summary,
                    "%" PRIu64 " of the L1 cache's %" PRIu64 " sets and %" PRIu64
                    " of the L2's %s, which hold only %s lines",
                    first, caches->first.sets, second, show_count(caches->second.sets).text,
                    show_count(second * caches->second.ways).text);
    else
        text_add(&finding->summary, "a few of the caches' sets");
    if (power > page)
        text_format(&finding->summary,
                    "; and to one set in %" PRIu64
                    " of a TLB that goes by the page number's low bits",
                    power / page);
    text_add(&finding->summary, ".");
}

static void advise(const struct walk_case *subject, const struct strain *strain,
                   struct finding *finding) {
    if (subject->walk->has_one_column)
        text_add(&finding->advice,
                 "The loop never uses the rest of these lines. Keep the values that it "
                 "needs next to each other, in an array of their own.");
    else
        text_add(
            &finding->advice,
            "Swap the loops, so that the inner one walks the data in the order in which it lies. "
            "Where that only moves the stride to another array, as in a transpose, work in "
            "tiles of 16 by 16 or so.");
    if (strain->crowded)
        text_format(&finding->advice,
                    " %s each row by one line (%" PRIu64
                    " bytes), so that its size is no multiple of a large power of two.",
                    strain->outgrows_cache || strain->outgrows_tlb ? "It also helps to pad"
                                                                   : "Or pad",
                    subject->survey->line_size);
    if (strain->outgrows_tlb &&
        subject->walk->stride >= catalog_page_size(subject->survey->catalog) / 2)
        advise_huge_pages(subject, finding);
}

struct error *judge_stride(const struct walk_case *subject) {
    const struct walk *walk = subject->walk;
    uint64_t used;
    bool touches_pages =
        walk->only_stores && walk->has_one_column && walk->stride % SMALL_PAGE == 0;
    if (walk->stride < subject->survey->line_size || part_of_lines_used(subject, &used) > LITTLE ||
        touches_pages)
        return NULL;
    struct strain strain = strain_of(subject);
    if (!strain.crowded && !strain.outgrows_cache && !strain.outgrows_tlb) {
        if (!walk->turns && !walk->has_one_column && walk->footprint > subject->caches->second.size)
            survey_add_unjudged(
                subject->survey, "a strided loop", walk->time,
                "A costly loop takes long steps, but its bound could not be read, so its lines may "
                "or may not stay in the cache until it is back.",
                "`mobj report --by SourceLine,Stride` shows it; try swapping or tiling its loops.");
        return NULL;
    }
    struct finding *finding;
    TRY(begin_walk_finding(subject, &stride_kind, &finding));
    struct text *summary = &finding->summary;
    text_format(summary, " steps %s bytes at a time over ", show_count(walk->stride).text);
    add_data_phrase(summary, subject);
    add_cache_sizes(summary, subject->caches);
    text_format(summary, ". Each step fetches another cache line, and uses %" PRIu64 " bytes.",
                used);
    if (walk->turns && !walk->has_one_column) {
        text_format(summary, " It takes about %s steps", show_count(roughly(walk->turns)).text);
        if (strain.outgrows_tlb)
            text_format(summary, ", over %s pages,",
                        strain.pages >= walk->turns ? "as many"
                                                    : show_count(roughly(strain.pages)).text);
        text_add(summary, " before it is back for the next bytes of a line.");
    }
    finding_add_value(finding, "used_bytes", COUNT_VALUE(used));
    finding_add_value(finding, "turns", walk->turns ? COUNT_VALUE(walk->turns) : NO_VALUE);
    describe_sets(subject, &strain, finding);
    advise(subject, &strain, finding);
    return NULL;
}

#include "diagnose/heap_words.h"

#include "base/templates.h"
#include "labels/names.h"
#include "store/facts.h"

#include <string.h>

static void add_allocation(const struct catalog *catalog, const struct block_row *block,
                           struct text *summary) {
    const struct frame_row *frame =
        catalog_frame(catalog, catalog_site(catalog, block->site)->frame);
    AUTO_FREE char *function = name_of_row(catalog, TABLE_FUNCTIONS, frame->function);
    AUTO_FREE char *line = name_of_row(catalog, TABLE_LINES, frame->line);
    AUTO_FREE char *abridged = abridge_templates(function ?: "");
    AUTO_FREE char *name = printable_copy(block->name);
    if (*name)
        text_format(summary, " `%s` is a heap block of", name);
    else
        text_add(summary, " It lies in a heap block of");
    text_format(summary, " %s, allocated by %s%s%s.", show_bytes(block->size).text, abridged,
                line ? " at " : "", line ?: "");
}

// Only mobj's own recordings could have followed the heap, and only malloc's.
static bool could_follow_heap(const struct catalog *catalog, uint64_t experiment) {
    return fact_number(catalog, experiment, FACT_RATE, 0) &&
           !fact_number(catalog, experiment, FACT_HEAP, 0) &&
           !fact_number(catalog, experiment, FACT_COLLECTED_HEAP, 0);
}

void add_heap_origin(const struct survey *survey, struct finding *finding) {
    AUTO_FREE char *plain = name_without_sites(text_string(&finding->summary));
    text_deinit(&finding->summary);
    text_add(&finding->summary, plain);
    if (!finding->object || finding->address.form != AS_ADDRESS)
        return;
    uint64_t address = finding->address.number;
    struct heap_origin origin =
        heap_origin_of(analysis_names(survey->analysis), finding->object, address,
                       address % survey->line_size ? 1 : survey->line_size);
    for (size_t i = 0; i < origin.count; i++)
        add_allocation(survey->catalog, origin.blocks[i], &finding->summary);
    if (origin.is_on_heap && !origin.count &&
        could_follow_heap(survey->catalog, survey->request->experiment))
        text_format(
            &finding->summary,
            " It is on the heap: `mobj record --heap` would add the line that allocated it%s.",
            name_is_nameless(finding->object) ? " and, with -g, its type, name and fields" : "");
}

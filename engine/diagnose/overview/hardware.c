#include "diagnose/overview/hardware.h"

#include "query/filter.h"

#include <inttypes.h>

enum {
    INSTRUCTIONS = 8,
    FEWEST_LOADS = 5,
};

static struct error *write_clause(const struct survey *survey, const struct finding *finding,
                                  struct text *clause) {
    AUTO_TABLE struct table places = {0};
    AUTO_FREE char *filter =
        filter_compose(finding->filter, FILTER_AND, "KIND == KIND_CLOCK && KNOWN(VADDR)");
    TRY(survey_ask(survey,
                   (struct question){filter, {"PC"}, "cpu", INSTRUCTIONS, .ignores_filter = true},
                   &places));
    for (size_t row = 0; row < places.row_count; row++)
        text_format(clause, "%s%" PRIu64,
                    row ? "," : "KIND == KIND_MEMORY && IS_LOAD && KNOWN(MEM_LEVEL) && PC IN (",
                    key_or_zero(&places, row, 0));
    text_add(clause, places.row_count ? ")" : "");
    return NULL;
}

struct error *add_hardware_evidence(const struct survey *survey, struct finding *finding) {
    static const char *const columns[] = {"level", "hitm", "loads", "share", "cycles", NULL};
    AUTO_TEXT struct text clause = {0};
    AUTO_TABLE struct table levels = {0};
    if (survey->goes_by_clock && survey_has(survey, COLUMN_LEVEL))
        TRY(write_clause(survey, finding, &clause));
    if (!clause.length)
        return NULL;
    AUTO_FREE char *filter =
        filter_compose(survey->diagnosis->filter, FILTER_AND, text_string(&clause));
    TRY(survey_ask(survey,
                   (struct question){filter,
                                     {"MEM_LEVEL", "IS_HITM"},
                                     "samples,weight",
                                     LEVEL_COUNT,
                                     .ignores_filter = true},
                   &levels));
    if (total(&levels, 0) < FEWEST_LOADS)
        return NULL;
    finding_begin_exhibit(finding, "levels", "Where the hardware found the data of these loads",
                          columns);
    for (size_t row = 0; row < levels.row_count; row++) {
        uint64_t loads = cell(&levels, row, 0), level = key_or_zero(&levels, row, 0);
        FINDING_ADD_ROW(
            finding,
            text_value(copy_string(level < LEVEL_COUNT ? level_names[level].label : "other")),
            levels.rows[row].keys[1].known ? TRUTH_VALUE(key_or_zero(&levels, row, 1)) : NO_VALUE,
            COUNT_VALUE(loads), SHARE_VALUE(fraction((double)loads, (double)total(&levels, 0))),
            COUNT_VALUE(cell(&levels, row, 1) / max_u64(loads, 1)));
    }
    return NULL;
}

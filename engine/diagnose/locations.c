#include "diagnose/locations.h"

#include "labels/names.h"

#include <inttypes.h>

#define KERNEL_MEMORY (UINT64_C(1) << 32) // plus the EXPID

bool memory_is_private(const struct survey *survey, uint64_t memory) {
    return memory <= catalog_last_id(survey->catalog, TABLE_SPACES);
}

char *memory_clause(const struct survey *survey, uint64_t memory, const char *test) {
    if (memory > KERNEL_MEMORY)
        return format_string("VADDR%s && EXPID == %" PRIu64, test, memory - KERNEL_MEMORY);
    if (!memory_is_private(survey, memory))
        return format_string("BACKING_ADDR%s && BACKING == %" PRIu64, test, memory);
    if (memory && survey_has_several(survey, COLUMN_SPACE))
        return format_string("VADDR%s && ASID == %" PRIu64, test, memory);
    return format_string("VADDR%s", test);
}

char *location_clause(const struct survey *survey, struct location location) {
    AUTO_FREE char *test = format_string(" == 0x%" PRIx64, location.address);
    return memory_clause(survey, location.memory, test);
}

bool survey_is_claimed(const struct survey *survey, struct location location) {
    ARRAY_EACH(claim, &survey->claims)
        if (claim->location.memory == location.memory &&
            claim->location.address == location.address)
            return true;
    return false;
}

struct error *name_lock(const struct survey *survey, struct finding *finding,
                        struct location location) {
    uint64_t address = location.address, space = location.memory;
    if (!memory_is_private(survey, location.memory)) {
        AUTO_FREE char *clause = location_clause(survey, location);
        AUTO_TABLE struct table views = {0};
        TRY(survey_ask(survey, (struct question){clause, {"VADDR", "ASID"}, "events", 1}, &views));
        address = views.row_count ? key_or_zero(&views, 0, 0) : address;
        space = views.row_count ? key_or_zero(&views, 0, 1) : 0;
    }
    finding->address = ADDRESS_VALUE(address);
    finding->object = name_of_lock(analysis_names(survey->analysis), ONE_SPACE(space), address);
    return NULL;
}

struct error *survey_claim_lock(struct survey *survey, struct finding *finding,
                                struct location location) {
    TRY(name_lock(survey, finding, location));
    ARRAY_PUSH(&survey->claims, (struct claim){location, finding->address.number, finding->time});
    return NULL;
}

// Private to diagnose/: places in memory, their filters, and the locks that have a finding.
#pragma once

#include "diagnose/survey.h"

// Selects a memory's bytes by `test`, such as " == 0x40" or ">>6 IN (1,2)". The caller frees it.
char *memory_clause(const struct survey *survey, uint64_t memory, const char *test);
char *location_clause(const struct survey *survey, struct location location);
bool memory_is_private(const struct survey *survey, uint64_t memory);
bool survey_is_claimed(const struct survey *survey, struct location location);
// Gives the finding the lock's address and name.
MUST_CHECK struct error *name_lock(const struct survey *survey, struct finding *finding,
                                   struct location location);
// Does that, and keeps later kinds from reporting the lock again.
MUST_CHECK struct error *survey_claim_lock(struct survey *survey, struct finding *finding,
                                           struct location location);

// Of a table whose first keys are the memory and the address.
static inline struct location row_location(const struct table *table, size_t row) {
    return (struct location){key_or_zero(table, row, 0), key_or_zero(table, row, 1)};
}

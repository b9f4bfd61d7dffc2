// Imbalance of an object: one row, such as a bank or a cache set, takes far more than its share.
#pragma once

#include "diagnose/survey.h"

MUST_CHECK struct error *find_crowded_rows(struct survey *survey, const char *object);
MUST_CHECK struct error *find_crowded_cache_set(struct survey *survey);

// Completes inclusive metrics: each stack's cost also goes to the rows of its callers, once each.
#pragma once

#include "query/run/gathering.h"

MUST_CHECK struct error *spread_over_callers(const struct gathering *gathering);

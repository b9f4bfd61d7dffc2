// Private to diagnose/: a fair part of a very long recording, for the questions that look for
// what is costliest. A few million samples settle that, and the rest need not be read.
#pragma once

#include "diagnose/survey.h"

// The clause that survey->excerpt keeps, and one more, which may be NULL. The caller frees it.
char *excerpt_clause(const struct survey *survey, const char *clause);
// Sets the survey's `excerpt` and `excerpt_scale`.
MUST_CHECK struct error *choose_excerpt(struct survey *survey);
// As survey_ask, with what adds up scaled to the whole.
MUST_CHECK struct error *excerpt_ask(const struct survey *survey, struct question question,
                                     struct table *table);

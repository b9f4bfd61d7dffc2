// What a recording lacks, whichever finding that may hide: the notes, and most of `unjudged`.
#pragma once

#include "diagnose/survey.h"

void note_sample_counts(struct survey *survey);
// Call it after the rules, whose own entries are more exact.
MUST_CHECK struct error *find_blind_spots(struct survey *survey);

// Where the time went: all thread time but waits for work, in parts that do not overlap.
#pragma once

#include "diagnose/survey.h"

// Call it after the rules: a wait on a bare futex is for work unless a finding says otherwise.
MUST_CHECK struct error *break_time_down(struct survey *survey);

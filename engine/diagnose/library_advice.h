// Private to diagnose/: advice for a lock inside a library's function.
#pragma once

#include "diagnose/survey.h"

// False, with nothing added, unless the stack takes a lock that mobj knows.
bool advise_on_library(const struct survey *survey, struct finding *finding, uint64_t stack);

// Private to diagnose/: OpenMP's barriers and critical sections.
#pragma once

#include "diagnose/survey.h"

// Adds the findings, and sets the library's own waiting aside: to any other rule it would look like
// a lock, a spin or a shared line that is the program's.
MUST_CHECK struct error *judge_openmp(struct survey *survey);

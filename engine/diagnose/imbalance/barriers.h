// Imbalance at a barrier: most threads wait there for one that has more to do.
#pragma once

#include "diagnose/survey.h"

MUST_CHECK struct error *find_barrier_imbalance(struct survey *survey);

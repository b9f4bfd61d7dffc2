// The costliest pairs of data and source line, which are named even when nothing is wrong.
#pragma once

#include "diagnose/survey.h"

MUST_CHECK struct error *find_hot_spots(struct survey *survey);

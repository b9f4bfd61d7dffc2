// Private to diagnose/: what every finding on the heap says of where its data came from.
#pragma once

#include "diagnose/survey.h"

// Takes the sites out of the summary's names, and ends it with the allocation, or with what
// `record --heap` would add.
void add_heap_origin(const struct survey *survey, struct finding *finding);

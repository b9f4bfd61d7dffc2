// Private to diagnose/: goroutines move between threads, so two that each keep to their own bytes
// look, by thread, as if they used the same.
#pragma once

#include "diagnose/sharing/lines.h"

// Makes goroutines the users of each line that they share falsely.
void lines_follow_goroutines(const struct survey *survey, struct lines *lines);

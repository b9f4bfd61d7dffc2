// What spinning threads wait for: a lock, a barrier or work.
#pragma once

#include "diagnose/survey.h"
#include "isa/awaited.h"

// By the names of the data, which may be NULL, and of the loop's function; else by the loop's code.
enum awaited awaited_at(const struct survey *survey, uint64_t stack, const char *data);

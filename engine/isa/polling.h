// Spin loops that have no `pause`: short loops in which nothing changes from one turn to the next,
// but for a count of tries, so that only another thread's store can end them.
#pragma once

#include "isa/lookback.h"

// Marks a sample that is going round such a loop, and gives it the address that the loop polls.
void mark_polling(const struct scene *scene, struct isa_access *access);

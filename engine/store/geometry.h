// The sizes of a cache line and of a page on the machine that was recorded. Where the experiment
// does not say, they are those of x86-64. Of several experiments, the first that says counts.
#pragma once

#include "store/catalog.h"

#define FACT_PAGE_SIZE "page_size" // bytes in an ordinary page

uint64_t catalog_line_size(const struct catalog *catalog); // 32, 64 or 128
uint64_t catalog_page_size(const struct catalog *catalog); // 4, 16 or 64 KiB

// Reads the kernel's perf_mem_data_src word: what kind of access it was, and who answered it.
#pragma once

#include "perf/processor.h"
#include "store/event.h"

// Sets MEM_SRC, and those of ACCESS, LEVEL and OUTCOME that the word tells. A word that says
// "not available" throughout sets nothing.
void data_source_describe(uint64_t word, struct processor processor, struct event *event);

// Joins samples to heap blocks. The log is replayed lazily, up to the time of each question, so the
// tables hold only live blocks and no history. A thread of its own replays ahead of the questions
// when the log fills up, so that the program is not held up while the recorder reads symbols.
#pragma once

#include "collect/agent_link/link_state.h"

MUST_CHECK struct error *heap_reader_create(struct heap_log *log, uint64_t epoch,
                                            struct heap_reader **created);
void heap_reader_destroy(struct heap_reader *reader); // accepts NULL
uint64_t heap_reader_gaps(const struct heap_reader *reader);

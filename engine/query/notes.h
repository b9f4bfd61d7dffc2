// Notes: the lines under an answer that say how far it can be trusted, whichever view gives it.
#pragma once

#include "query/analysis.h"

// Appends a printable note, unless the list has it already.
void note_add(string_list *notes, const char *format, ...) PRINTF_LIKE(2, 3);

#define NOTE_INCOMPLETE "is incomplete: it is still being made, or its recorder was killed."
#define NOTE_KEPT_LAST "as --keep-last asked."

// What the answers leave out: lost and dropped events, an unfinished file, en_desc.
void note_missing_events(const struct analysis *analysis, string_list *notes);

// Adds nothing where `resampled` is 0. `what` is the cost's name.
void note_resampled_share(string_list *notes, uint64_t resampled, uint64_t whole, const char *what);

struct shown show_share(uint64_t part, uint64_t whole); // 12%, under 1%

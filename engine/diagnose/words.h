// Private to diagnose/: threads, counts and data in words. The caller frees each `char *`.
#pragma once

#include "diagnose/survey.h"

#define ADVICE_FOR_A_BUSY_LOCK                                                                     \
    "Take the lock less often: do several updates in one turn, keep a copy in each thread, or "    \
    "split the data into shards with a lock each."

char *thread_name(const struct survey *survey, uint64_t uid);   // NULL where it has none
char *thread_phrase(const struct survey *survey, uint64_t uid); // `worker0 (4711)`, `thread 4711`

struct shown show_counted(uint64_t count, const char *noun); // `1 thread`, `4 threads`
uint64_t roughly(uint64_t number);                           // to two digits, for an estimate
struct shown show_rough_bytes(uint64_t bytes);               // `190 MiB`
// The finding's object, or its address where it has no name of its own.
char *finding_subject(const struct finding *finding, const char *noun);

// Facts: named texts and numbers about one experiment as a whole, kept in TABLE_FACTS.
#pragma once

#include "store/catalog.h"

// Texts
#define FACT_COMMAND "command"
#define FACT_HOST "host"
#define FACT_KERNEL "kernel"
#define FACT_ARCHITECTURE "architecture" // as uname -m says it
#define FACT_PROCESSOR "processor"
#define FACT_SOURCE "source"     // clock, signal, hardware, software, perf.data or csv
#define FACT_MEM_UNIT "mem_unit" // ns, cycles or samples; absent when `mem` was not recorded
#define FACT_STATES "states"     // switches or polling; absent when thread states were not recorded
#define FACT_SYNC "sync"         // agent or futex; absent when waits were not recorded
#define FACT_WAKERS "wakers"     // kernel or agent; absent when wake-ups were not recorded
#define FACT_HUGE_PAGES "huge_pages"     // always, madvise or never: the transparent ones
#define FACT_WHY_NO_PADDR "why_no_paddr" // one line with the cause and the remedy
#define FACT_WHY_NO_VADDR "why_no_vaddr"
#define FACT_WATCHED "watched"           // writes; absent without watchpoints, and then:
#define FACT_WHY_NO_WATCH "why_no_watch" // a sentence
#define FACT_REQUIRES "requires" // any number of them: what no reader may skip; see schema_knows
#define FACT_BLIND_SPOT                                                                            \
    "blind_spot"         // any number: three lines each, as fact_add_blind_spot has them
#define FACT_NOTE "note" // any number of them: what the recording lacks, and how to get it

// Numbers
#define FACT_COMPLETE "complete"     // 1 once the writer has finished
#define FACT_DATE "date"             // seconds since 1970
#define FACT_START "start"           // the raw clock at TSTAMP 0
#define FACT_DURATION "duration"     // ns
#define FACT_KEPT_FROM "kept_from"   // the TSTAMP before which a flight recorder dropped events
#define FACT_RATE "rate"             // Hz, as asked for
#define FACT_LOST "lost"             // records
#define FACT_THROTTLED "throttled"   // times
#define FACT_MISSED_CPU "missed_cpu" // ns of CPU time that no sample stands for
#define FACT_VIRTUAL_MACHINE "virtual_machine" // 1: PADDR is guest-physical
#define FACT_MEM_FAULTS "mem_faults"           // 1: the memory samples are page faults
#define FACT_HEAP "heap"                       // 1: allocations were followed
#define FACT_COLLECTED_HEAP "collected_heap"   // 1: a program keeps its data apart from malloc's
#define FACT_SYNC_THRESHOLD "sync_threshold"   // ns
#define FACT_RECORDER_CPU "recorder_cpu"       // ns that the recorder itself ran
#define FACT_SAMPLING_COST "sampling_cost" // ns that sampling took from the program: an estimate
#define FACT_MEM_TIME "mem_time" // 1: clock samples have addresses, but `mem` counts other events
#define FACT_LOAD_LATENCY "load_latency" // 1: hardware samples have latencies, but `mem` is time
#define FACT_EXIT_STATUS "exit_status"

// For a producer. Setting a fact again replaces it; a note that is there already is not repeated.
void fact_set_text(struct catalog *catalog, const char *name, const char *text);
void fact_set_number(struct catalog *catalog, const char *name, uint64_t number);
void fact_add_note(struct catalog *catalog, const char *format, ...) PRINTF_LIKE(2, 3);
// Something that the program does and that could not be recorded, for `diagnose` to list as
// unjudged: a noun, and a sentence each for the cause and the remedy.
void fact_add_blind_spot(struct catalog *catalog, const char *what, const char *why,
                         const char *remedy);

// `experiment` is an EXPID, or 0 for the first experiment that has the fact.
const char *fact_text(const struct catalog *catalog, uint64_t experiment,
                      const char *name); // or NULL
uint64_t fact_number(const struct catalog *catalog, uint64_t experiment, const char *name,
                     uint64_t fallback);

#include "query/plan/metric_table.h"

#include "store/facts.h"

#include <strings.h>

#define TEST(...) (&(const struct event_test){__VA_ARGS__})
#define OF_KIND(kind) TEST(COLUMN_KIND, TEST_ONE_OF, VALUE_BIT(kind), .expression = "KIND")
#define WITH_TRAIT(name, trait) TEST(COLUMN_##name, TEST_ONE_OF, 0, trait, #name)
#define HAS(name, bits, text) TEST(COLUMN_##name, TEST_ANY_BIT, bits, .expression = (text))
#define AMOUNT(name, ...) (&(const struct event_amount){COLUMN_##name, .token = #name, __VA_ARGS__})

#define IS_SAMPLE WITH_TRAIT(KIND, KINDS_SAMPLED)
#define IS_WAIT HAS(FLAGS, FLAG_WAIT, "IS_WAIT")
#define IS_OFF_CPU WITH_TRAIT(KIND, KINDS_OFF_CPU)
#define FOR_LOCK WITH_TRAIT(WAIT_KIND, WAITS_IN_SYNC)
#define FOR_WORK WITH_TRAIT(WAIT_KIND, WAITS_FOR_WORK)
#define IS_FIRST_SLICE                                                                             \
    TEST(COLUMN_WAIT_TIME, TEST_SAME_AS, COLUMN_EVT_TIME,                                          \
         .expression = "(KNOWN(WAIT_TIME) ? WAIT_TIME : 0) == (KNOWN(EVT_TIME) ? EVT_TIME : 0)")
#define KNOWS_RUNNING HAS(THREADS_RUNNING, UINT64_MAX, "KNOWN(THREADS_RUNNING) && THREADS_RUNNING")
#define IS_IN_MEM TEST(COLUMN_FLAGS, TEST_NO_BIT, FLAG_OUTSIDE_MEM, .expression = "!IS_OUTSIDE_MEM")
#define READS HAS(ACCESS, ACCESS_LOAD, "KNOWN(IS_LOAD) && IS_LOAD")
#define WRITES HAS(ACCESS, ACCESS_STORE, "KNOWN(IS_STORE) && IS_STORE")
#define READS_OR_WRITES                                                                            \
    HAS(ACCESS, ACCESS_LOAD | ACCESS_STORE, "KNOWN(IS_LOAD) && (IS_LOAD || IS_STORE)")

#define SHOWN_BY_COLUMN(name) .column = COLUMN_##name, .is_shown_by_column = true
#define COMES_WITH_WAITS .remedy = "record with --sync", .fact = FACT_SYNC, .shown_by = IS_WAIT
#define COMES_WITH_STATES                                                                          \
    .remedy = "`mobj record` follows thread states, and `mobj doctor` says what it needs",         \
    .fact = FACT_STATES, .shown_by = IS_OFF_CPU

const struct quantity_kind quantity_kinds[] = {
    {"mem", "", "Memory cost: the time of samples at memory instructions, or summed latency",
     "use `mobj record` or `perf mem record`", .unit_fact = FACT_MEM_UNIT,
     .terms = {{{OF_KIND(KIND_MEMORY), IS_IN_MEM}, AMOUNT(WEIGHT, .is_at_least_one = true)},
               {{OF_KIND(KIND_CLOCK), READS_OR_WRITES, IS_IN_MEM}}},
     .is_scaled = true, .fact = FACT_MEM_UNIT},
    {"mem_time", "ns", "The time of samples at memory instructions, where mem counts other events",
     "it is in mem, unless the recording has both clock samples and --event",
     .terms = {{{OF_KIND(KIND_CLOCK), READS_OR_WRITES}}}, .is_scaled = true, .fact = FACT_MEM_TIME},
    {"cpu", "ns", "CPU time", "use `mobj record`, or add `-e cpu-clock` to `perf record`",
     .terms = {{{OF_KIND(KIND_CLOCK)}}}, .is_scaled = true, .comes_with_clock = true,
     .shown_by = OF_KIND(KIND_CLOCK)},
    {"samples", "", "Samples", "", .terms = {{{IS_SAMPLE}}}},
    {"loads", "", "Samples that read memory", "the source must tell loads from stores",
     .terms = {{{IS_SAMPLE, READS}}}, .comes_with_clock = true, SHOWN_BY_COLUMN(ACCESS)},
    {"stores", "", "Samples that write memory", "the source must tell loads from stores",
     .terms = {{{IS_SAMPLE, WRITES}}}, .comes_with_clock = true, SHOWN_BY_COLUMN(ACCESS)},
    {"weight", "cycles", "Latency of the samples themselves, not scaled by their periods",
     "record with --source hardware", .terms = {{.amount = AMOUNT(WEIGHT)}},
     SHOWN_BY_COLUMN(WEIGHT)},
    {"load_latency", "cycles", "Latency of the loads that the hardware's samples stand for",
     "record with --source hardware", .terms = {{{OF_KIND(KIND_MEMORY), READS}, AMOUNT(WEIGHT)}},
     .is_scaled = true, .fact = FACT_LOAD_LATENCY},
    {"sync", "ns", "Time waiting for locks", .terms = {{{IS_WAIT, FOR_LOCK}, AMOUNT(EVT_TIME)}},
     .is_scaled = true, COMES_WITH_WAITS},
    {"waits", "", "Waits for locks", .terms = {{{IS_WAIT, FOR_LOCK, IS_FIRST_SLICE}}},
     .is_scaled = true, COMES_WITH_WAITS},
    {"longest", "ns", "The longest wait for a lock", .form = METRIC_MAXIMUM,
     .terms = {{{IS_WAIT, FOR_LOCK}, AMOUNT(WAIT_TIME)}}, COMES_WITH_WAITS},
    {"idle", "ns", "Time waiting for work: on conditions and joins",
     .terms = {{{IS_WAIT, FOR_WORK}, AMOUNT(EVT_TIME)}}, .is_scaled = true, COMES_WITH_WAITS},
    {"blocked", "ns", "Time asleep", .terms = {{{OF_KIND(KIND_BLOCKED)}, AMOUNT(EVT_TIME)}},
     .is_scaled = true, COMES_WITH_STATES},
    {"preempted", "ns", "Time runnable but off the CPU",
     .terms = {{{OF_KIND(KIND_PREEMPTED)}, AMOUNT(EVT_TIME)}}, .is_scaled = true,
     COMES_WITH_STATES},
    {"blame", "ns", "Waiting time, charged to what the holder or waker did meanwhile",
     "record as root, or with --sync", .terms = {{{OF_KIND(KIND_BLAME)}}}, .is_scaled = true,
     .fact = FACT_WAKERS, .shown_by = OF_KIND(KIND_BLAME)},
    {"wakes", "", "Wake-ups of one recorded thread by another", "record as root, or with --sync",
     .terms = {{{OF_KIND(KIND_WAKE)}}}, .is_scaled = true, .fact = FACT_WAKERS,
     .shown_by = OF_KIND(KIND_WAKE)},
    {"watched", "", "Writes to hot lines, by watchpoints: a low estimate",
     "record with perf events and breakpoints", .terms = {{{OF_KIND(KIND_WATCH)}}},
     .is_scaled = true, .fact = FACT_WATCHED, .shown_by = OF_KIND(KIND_WATCH)},
    {"critical", "ns", "CPU time, divided by the number of threads that ran then",
     "use `mobj record`", .terms = {{{OF_KIND(KIND_CLOCK), KNOWS_RUNNING}}}, .is_scaled = true,
     .divisor = AMOUNT(THREADS_RUNNING), SHOWN_BY_COLUMN(THREADS_RUNNING)},
    {"faults", "", "Page faults", "use `mobj record`, with perf events",
     .terms = {{{OF_KIND(KIND_FAULT)}}}, .is_scaled = true, .shown_by = OF_KIND(KIND_FAULT)},
    {"contentions", "", "Times that a lock in the kernel was found taken",
     "record as root, on Linux 5.19 or later", .terms = {{{OF_KIND(KIND_CONTENTION)}}},
     .is_scaled = true, .shown_by = OF_KIND(KIND_CONTENTION)},
    {"threads", "", "Distinct threads", "the source must give each sample's TID",
     .form = METRIC_DISTINCT, .comes_with_clock = true, SHOWN_BY_COLUMN(THREAD)},
    {"cpus", "", "Distinct CPUs",
     "the source must give each sample's CPU (`perf record --sample-cpu`)", .form = METRIC_DISTINCT,
     SHOWN_BY_COLUMN(CPUID)},
    {"events", "", "Events of every kind: samples, readings and slices of intervals", .remedy = ""},
};

const size_t quantity_kind_count = COUNT_OF(quantity_kinds);

const struct quantity_kind counter_kind = {
    .unit = "",
    .meaning = "Estimated count of this event",
    .remedy = "record with --counters, on a machine with a PMU",
    .terms = {{{TEST(COLUMN_COUNTER, .how = TEST_OWN_COUNTER)}}},
    .is_scaled = true,
};

const struct quantity_kind *quantity_kind_find(const char *name) {
    for (size_t i = 0; i < quantity_kind_count; i++)
        if (!strcasecmp(name, quantity_kinds[i].name))
            return &quantity_kinds[i];
    return NULL;
}

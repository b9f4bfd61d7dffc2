#include "support/unit.h"

#include "base/array.h"
#include "import/perf/order.h"
#include "perf/cpu_list.h"
#include "perf/data_source.h"
#include "perf/event_names.h"
#include "perf/sample_event.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#define PAIR(low, high) ((uint64_t)(high) << 32 | (low))
#define HEADER(type, misc) PAIR(type, misc)
#define EVERY_FIELD ((2 * (uint64_t)PERF_SAMPLE_WEIGHT_STRUCT - 1) & ~(uint64_t)PERF_SAMPLE_WEIGHT)
#define USER PERF_RECORD_MISC_USER

static const struct perf_layout full_layout = {
    .sample_type = EVERY_FIELD,
    .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED | 1 << 4,
    .branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX | 1 << 19,
    .user_register_mask = 0x105,
    .interrupt_register_mask = 0x2,
    .has_trailer = true,
};

// clang-format off
static const uint64_t full_sample[] = {
    HEADER(PERF_RECORD_SAMPLE, USER),
    77, 0x401000, PAIR(10, 11), 5000, 0x7000, 77, 78, 3, 250, // up to the period
    2, 999, 100, 77, 0, 200, 79, 0,                           // a group's readings
    5, PERF_CONTEXT_KERNEL, 0xffff0001, PERF_CONTEXT_USER, 0x401000, 0x402000,
    PAIR(4, 0xdead),                                          // raw
    1, 9, 1, 2, 3, 4,                                         // one branch, with index and counters
    PERF_SAMPLE_REGS_ABI_64, 1000, 1002, 1008,
    16, 0xaa, 0xbb, 8,                                        // the stack, half filled
    PAIR(321, 55), 0x142, 0,                                  // weight, source, transaction
    PERF_SAMPLE_REGS_ABI_64, 2001,
    0x9000, 1, 4096, 8192,                                    // physical, cgroup, page sizes
    8, 0,                                                     // AUX
};
// clang-format on

TEST(decodes_every_sample_field) {
    struct perf_record record;
    uint64_t value;
    assert_true(perf_record_decode(&full_layout, full_sample, sizeof full_sample, &record));
    const struct perf_sample *sample = &record.sample;
    const uint64_t found[] = {record.id,
                              sample->ip,
                              record.pid,
                              record.tid,
                              record.time,
                              sample->address,
                              record.cpu,
                              sample->period,
                              sample->weight,
                              sample->data_source,
                              sample->physical_address,
                              sample->data_page_size};
    const uint64_t wanted[] = {77, 0x401000, 10,  11,    5000,   0x7000,
                               3,  250,      321, 0x142, 0x9000, 4096};
    assert_memory_equal(found, wanted, sizeof wanted);
    assert_int_equal(sample->readings.count, 2);
    assert_int_equal(perf_reading_at(&sample->readings, 1).id, 79);
    assert_int_equal(perf_reading_at(&sample->readings, 1).value, 200);
    assert_true(perf_register(&sample->user_registers, 8, &value) && value == 1008);
    assert_false(perf_register(&sample->user_registers, 1, &value));
    assert_int_equal(sample->user_stack_size, 8);
    assert_int_equal(sample->user_stack[0], 0xaa);
    assert_int_equal(perf_word(sample->call_chain, sample->call_chain.count - 1), 0x402000);
}

TEST(refuses_a_sample_cut_anywhere) {
    for (size_t size = 0; size < sizeof full_sample; size++) {
        AUTO_FREE void *copy = memcpy(allocate(size + !size, 1), full_sample, size);
        struct perf_record record;
        assert_false(perf_record_decode(&full_layout, copy, size, &record));
    }
}

TEST(refuses_counts_that_overflow) {
    static const size_t count_places[] = {10, 18, 25, 35, 48};
    for (size_t i = 0; i < COUNT_OF(count_places); i++) {
        uint64_t words[COUNT_OF(full_sample)];
        struct perf_record record;
        memcpy(words, full_sample, sizeof words);
        words[count_places[i]] += UINT64_C(1) << 61;
        assert_false(perf_record_decode(&full_layout, words, sizeof words, &record));
    }
}

TEST(a_kernel_thread_has_no_user_registers_or_stack) {
    struct perf_layout layout = {.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
                                                PERF_SAMPLE_WEIGHT,
                                 .user_register_mask = 0xff};
    const uint64_t words[] = {HEADER(PERF_RECORD_SAMPLE, 0), PERF_SAMPLE_REGS_ABI_NONE, 0, 42};
    struct perf_record record;
    assert_true(perf_record_decode(&layout, words, sizeof words, &record));
    assert_int_equal(record.sample.user_registers.mask, 0);
    assert_int_equal(record.sample.user_stack_size, 0);
    assert_int_equal(record.sample.weight, 42);
}

#define TRAILER PAIR(10, 11), 5000, 77, 78, 3, 77

TEST(decodes_a_mapping_and_its_trailer) {
    uint64_t words[] = {
        HEADER(PERF_RECORD_MMAP2, USER), PAIR(20, 21), 0x1000, 0x2000, 0x3000, PAIR(8, 1), 1234, 0,
        PAIR(PROT_READ, MAP_SHARED),     0x612f,       TRAILER};
    struct perf_record record;
    assert_true(perf_record_decode(&full_layout, words, sizeof words, &record));
    assert_string_equal(record.mmap.path, "/a");
    assert_true(record.mmap.pid == 20 && record.mmap.offset == 0x3000 && record.mmap.inode == 1234);
    assert_true(record.mmap.device == makedev(8, 1) && record.mmap.flags == MAP_SHARED);
    assert_true(record.tid == 11 && record.time == 5000 && record.cpu == 3 && record.id == 77);
    words[9] = 0x6161616161616161; // a path must not run on into the trailer
    assert_false(perf_record_decode(&full_layout, words, sizeof words, &record));
}

TEST(peeking_agrees_with_decoding) {
    static const uint64_t choices[] = {PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP,   PERF_SAMPLE_TID,
                                       PERF_SAMPLE_TIME,       PERF_SAMPLE_ADDR, PERF_SAMPLE_ID,
                                       PERF_SAMPLE_STREAM_ID,  PERF_SAMPLE_CPU};
    for (unsigned chosen = 0; chosen < 2u << COUNT_OF(choices); chosen++) {
        struct perf_layout layout = {.has_trailer = true};
        for (size_t i = 0; i < COUNT_OF(choices); i++)
            layout.sample_type |= chosen >> i & 1 ? choices[i] : 0;
        uint32_t type = chosen >> COUNT_OF(choices) ? PERF_RECORD_SAMPLE : PERF_RECORD_SWITCH;
        const uint64_t words[] = {HEADER(type, 0), 1, 2, 3, 4, 5, 6, 7, 8};
        struct perf_record record;
        uint64_t id = 0, time = 0, both_ids = PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER;
        assert_true(perf_record_decode(&layout, words, sizeof words, &record));
        perf_record_peek_id(&layout, words, sizeof words, &id);
        perf_record_peek_time(&layout, words, sizeof words, &time);
        assert_int_equal(time, record.time);
        if ((layout.sample_type & both_ids) != both_ids)
            assert_int_equal(id, record.id);
    }
}

#define S(field, value) PERF_MEM_S(field, value)
#define HIT(level) (S(LVL, HIT) | S(LVL, level))
#define LOAD S(OP, LOAD)
#define REMOTE S(REMOTE, REMOTE)
#define HOPS(count) ((uint64_t)((count) + 1) << 43)
#define PEER (UINT64_C(2) << PERF_MEM_SNOOPX_SHIFT)
#define UNSET 99

#define ZEN_3 "AuthenticAMD,25,1,1"
#define ZEN_4 "AuthenticAMD,25,17,1"

TEST(decodes_data_sources) {
    static const struct {
        const char *what;
        uint64_t word, access, level, outcome;
        const char *processor;
    } cases[] = {
        {"not available", 0x5080021, UNSET, UNSET, UNSET},
        {"not available, since Linux 6.1", 0x1e05080021, UNSET, UNSET, UNSET},
        {"zero", 0, UNSET, UNSET, UNSET},
        {"L1", LOAD | HIT(L1) | S(SNOOP, NONE), ACCESS_LOAD, LEVEL_L1, 0},
        {"fill buffer", LOAD | HIT(LFB), ACCESS_LOAD, LEVEL_FILL_BUFFER, 0},
        {"locked", LOAD | HIT(L2) | S(LOCK, LOCKED), ACCESS_LOAD | ACCESS_ATOMIC, LEVEL_L2, 0},
        {"Haswell store hit", S(OP, STORE) | HIT(L1), ACCESS_STORE, LEVEL_L1, 0},
        {"Haswell store miss", S(OP, STORE) | S(LVL, MISS) | S(LVL, L1), ACCESS_STORE,
         LEVEL_L1_MISS, 0},
        {"store of no known level", S(OP, STORE) | S(LVL, NA), ACCESS_STORE, UNSET, UNSET},
        {"L3 miss of no known source", LOAD | S(LVL, MISS) | S(LVL, L3) | S(LVLNUM, L3),
         ACCESS_LOAD, LEVEL_L1_MISS, 0},
        {"DRAM", LOAD | HIT(LOC_RAM) | S(TLB, MISS), ACCESS_LOAD, LEVEL_RAM, OUTCOME_TLB_MISS},
        {"remote DRAM, by mask", LOAD | HIT(REM_RAM1), ACCESS_LOAD, LEVEL_RAM, OUTCOME_REMOTE},
        {"remote DRAM, by number", LOAD | S(LVL, HIT) | S(LVLNUM, RAM) | REMOTE, ACCESS_LOAD,
         LEVEL_RAM, OUTCOME_REMOTE},
        {"local HITM", LOAD | HIT(L3) | S(SNOOP, HITM), ACCESS_LOAD, LEVEL_L3, OUTCOME_HITM},
        {"remote HITM", LOAD | HIT(REM_CCE1) | S(SNOOP, HITM), ACCESS_LOAD, LEVEL_ANY_CACHE,
         OUTCOME_HITM | OUTCOME_REMOTE},
        {"clean forward", LOAD | HIT(L3) | S(SNOOPX, FWD), ACCESS_LOAD, LEVEL_L3, 0},
        {"peer", LOAD | S(LVLNUM, L2) | PEER, ACCESS_LOAD, LEVEL_L2, OUTCOME_HITM},
        {"AMD, another core of the node",
         LOAD | HIT(REM_CCE1) | S(LVLNUM, ANY_CACHE) | REMOTE | HOPS(0), ACCESS_LOAD,
         LEVEL_ANY_CACHE, 0},
        {"AMD, another node", LOAD | S(LVLNUM, RAM) | REMOTE | HOPS(1), ACCESS_LOAD, LEVEL_RAM,
         OUTCOME_REMOTE},
        {"Intel's 0x0b before Skylake",
         LOAD | HIT(REM_RAM1) | REMOTE | S(LVLNUM, L3) | S(SNOOP, HIT), ACCESS_LOAD, LEVEL_RAM,
         OUTCOME_REMOTE},
        {"Zen 2's local cache, in Linux 6.1", LOAD | HIT(L3) | S(LVL, REM_CCE1), ACCESS_LOAD,
         LEVEL_L3, 0},
        {"Zen 4's near cache, in Linux 6.1", LOAD | HIT(REM_CCE1), ACCESS_LOAD, LEVEL_ANY_CACHE, 0,
         ZEN_4},
        {"Zen 4's far cache, in Linux 6.1", LOAD | HIT(REM_CCE2), ACCESS_LOAD, LEVEL_ANY_CACHE,
         OUTCOME_REMOTE, ZEN_4},
        {"Zen 3's local cache", LOAD | HIT(L3) | S(LVL, REM_CCE1) | S(SNOOP, NA), ACCESS_LOAD,
         LEVEL_L3, OUTCOME_HITM_UNTOLD, ZEN_3},
        {"Zen 3's L1", LOAD | HIT(L1) | S(SNOOP, NA), ACCESS_LOAD, LEVEL_L1, 0, ZEN_3},
        {"the number wins", LOAD | HIT(L3) | S(LVLNUM, PMEM), ACCESS_LOAD, LEVEL_PMEM, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct event event = {0};
        data_source_describe(cases[i].word, processor_of(cases[i].processor ?: ""), &event);
        if (event_get(&event, COLUMN_ACCESS, UNSET) != cases[i].access ||
            event_get(&event, COLUMN_LEVEL, UNSET) != cases[i].level ||
            event_get(&event, COLUMN_OUTCOME, UNSET) != cases[i].outcome ||
            event_has(&event, COLUMN_MEM_SRC) != (cases[i].access != UNSET))
            fail_msg("%s", cases[i].what);
    }
}

TEST(a_store_that_weighs_nothing_is_still_a_memory_sample) {
    struct perf_event_attr attr = {.type = PERF_TYPE_RAW,
                                   .sample_period = 500,
                                   .sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC};
    struct sample_meaning meaning = sample_meaning_of(&attr);
    struct perf_record record = {.fields = attr.sample_type,
                                 .sample = {.address = 64, .data_source = S(OP, STORE)}};
    struct event event = {0};
    sample_to_event(&meaning, &record, &event);
    assert_int_equal(event.values[COLUMN_KIND], KIND_MEMORY);
    assert_int_equal(event_get(&event, COLUMN_ACCESS, 0), ACCESS_STORE);
    assert_int_equal(event_get(&event, COLUMN_PERIOD, 0), 500);
    assert_false(event_has(&event, COLUMN_WEIGHT));
    record.sample = (struct perf_sample){.data_source = S(OP, NA)};
    event = (struct event){0};
    sample_to_event(&meaning, &record, &event);
    assert_int_equal(event.values[COLUMN_KIND], KIND_COUNTER);
    assert_false(event_has(&event, COLUMN_VADDR));
}

TEST(names_metrics_after_events) {
    static const char *const cases[][2] = {
        {"cpu/mem-loads,ldlat=30/P", "mem_loads"},
        {"cpu_core/mem-stores:p/", "mem_stores"},
        {"ibs_op//", "ibs_op"},
        {"ibs_op/cnt_ctl=1/", "ibs_op_cnt_ctl_1"},
        {"skx::MEM_LOAD_RETIRED:L2_MISS:u", "mem_load_retired_l2_miss"},
        {"MEM_TRANS_RETIRED.LOAD_LATENCY:ldlat=64:mh:pinned", "mem_trans_retired_load_latency"},
        {"sched:sched_switch", "sched_sched_switch"},
        {"cpu", "cpu_events"},
        {"4k\x1b[2J", "event_4k_2j"},
        {"/", "event"},
        {"", "r1cd"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct perf_event_attr attr = {.type = PERF_TYPE_RAW, .config = 0x1cd};
        AUTO_FREE char *metric = event_metric_name(&attr, cases[i][0]);
        assert_string_equal(metric, cases[i][1]);
    }
}

TEST(parses_cpu_lists) {
    cpu_set_t cpus;
    assert_true(cpu_list_parse("0-2,8,1020-99999999999\n", &cpus));
    assert_int_equal(CPU_COUNT(&cpus), 4 + CPU_SETSIZE - 1020);
    assert_true(CPU_ISSET(8, &cpus) && !CPU_ISSET(3, &cpus));
    assert_false(cpu_list_parse("3-1", &cpus));
    assert_false(cpu_list_parse("1,x", &cpus));
}

static struct error *collect_time(void *context, const struct raw_record *record, uint32_t event) {
    uint64_t words[2];
    memcpy(words, record->bytes, sizeof words);
    assert_int_equal(words[1], record->offset);
    assert_int_equal((uint32_t)words[1], event);
    ARRAY_PUSH((number_list *)context, words[1]);
    return NULL;
}

// Each CPU's records are in order, and its buffer is read a little later than the one before.
static size_t feed_rounds(struct perf_order *order, uint64_t *seed) {
    uint64_t next[4] = {0}, now = 0;
    size_t count = 0;
    for (int round = 0; round < 50; round++) {
        for (size_t cpu = 0; cpu < COUNT_OF(next); cpu++)
            for (now += random_below(seed, 99); next[cpu] < now;
                 next[cpu] += random_below(seed, 9)) {
                const uint64_t words[] = {UINT64_C(16) << 48 | PERF_RECORD_SAMPLE, next[cpu]};
                struct raw_record record = {(const uint8_t *)words, next[cpu], 9, sizeof words};
                assert_ok(perf_order_add(order, &record, next[cpu], (uint32_t)next[cpu]));
                assert_true(order->bytes.count <= order->bytes_limit);
                count++;
            }
        assert_ok(perf_order_end_round(order));
    }
    assert_true(order->queue.count < count / 10);
    assert_ok(perf_order_finish(order));
    return count;
}

TEST(rounds_put_records_in_order_in_bounded_memory) {
    for (uint64_t trial = 1; trial <= 20; trial++) {
        AUTO_ARRAY number_list times = {0};
        bool has_room = trial % 2;
        uint64_t seed = trial;
        CLEANUP(perf_order_deinit)
        struct perf_order order = {collect_time, &times, has_room ? PERF_ORDER_BYTES_LIMIT : 999};
        size_t count = feed_rounds(&order, &seed);
        assert_int_equal(times.count, count);
        for (size_t i = 1; i < count && has_room; i++)
            assert_true(times.items[i - 1] <= times.items[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decodes_every_sample_field),
        cmocka_unit_test(refuses_a_sample_cut_anywhere),
        cmocka_unit_test(refuses_counts_that_overflow),
        cmocka_unit_test(a_kernel_thread_has_no_user_registers_or_stack),
        cmocka_unit_test(decodes_a_mapping_and_its_trailer),
        cmocka_unit_test(peeking_agrees_with_decoding),
        cmocka_unit_test(decodes_data_sources),
        cmocka_unit_test(a_store_that_weighs_nothing_is_still_a_memory_sample),
        cmocka_unit_test(names_metrics_after_events),
        cmocka_unit_test(parses_cpu_lists),
        cmocka_unit_test(rounds_put_records_in_order_in_bounded_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "support/unit.h"

#include "collect/hardware/event_spec.h"
#include "support/made_up_machine.h"

#include <linux/hw_breakpoint.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOADS "event=0xcd,umask=0x1,ldlat=3"
#define STORES "event=0xd0,umask=0x82"
#define NEWER_STORES "event=0xcd,umask=0x2"
#define MEMORY_FIELDS                                                                              \
    (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_PHYS_ADDR | \
     PERF_SAMPLE_DATA_PAGE_SIZE)
#define BASE_FIELDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD)
#define REQUIRED .wish = HARDWARE_REQUIRED
#define AUTO .wish = HARDWARE_IF_SOUND
#define PLAN(...) make_plan((struct hardware_request){__VA_ARGS__})

static struct made_up_machine machine;
static struct hardware_plan plan;

static struct error *make_plan(struct hardware_request request) {
    request.host = request.host ? request.host : &machine.host;
    request.rate = 1000;
    request.base.sample_type = BASE_FIELDS;
    request.base.inherit = request.base.mmap = request.base.exclude_guest = 1;
    request.base.exclude_kernel = machine.is_unprivileged;
    hardware_plan_deinit(&plan);
    return hardware_plan_init(&plan, &request);
}

static const struct planned_event *planned(size_t index) {
    assert_true(index < plan.events.count);
    return &plan.events.items[index];
}

static void assert_encoding(size_t index, uint32_t type, uint64_t config, uint64_t config1) {
    assert_int_equal(planned(index)->attr.type, type);
    assert_int_equal(planned(index)->attr.config, config);
    assert_int_equal(planned(index)->attr.config1, config1);
}

static void assert_only_note(const char *part) {
    assert_int_equal(plan.notes.count, 1);
    if (!strstr(plan.notes.items[0], part))
        fail_msg("'%s' lacks '%s'", plan.notes.items[0], part);
}

static void use_intel(const char *loads, const char *stores) {
    made_up_machine_init(&machine);
    made_up_intel_pmu(&machine, "cpu", "4", loads, stores);
}

static void use_hybrid(void) {
    made_up_machine_init(&machine);
    made_up_intel_pmu(&machine, "cpu_core", "4", LOADS, NEWER_STORES);
    made_up_intel_pmu(&machine, "cpu_atom", "10", "event=0xd0,umask=0x5,ldlat=3",
                      "event=0xd0,umask=0x6");
    made_up_file(&machine, "cpu_core/events/mem-loads-aux", "event=0x03,umask=0x82");
    made_up_file(&machine, "cpu_core/cpus", "0-3");
    made_up_file(&machine, "cpu_atom/cpus", "4-11");
    machine.needs_auxiliary_leader = true;
}

static void use_amd(void) {
    made_up_machine_init(&machine);
    made_up_ibs_pmu(&machine);
}

TEST(plans_loads_and_stores_for_each_intel_family) {
    static const struct {
        const char *stores;
        uint64_t config;
    } families[] = {{NEWER_STORES, 0x2cd}, {STORES, 0x82d0}}; // Sandy Bridge and Granite; Haswell
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        use_intel(LOADS, families[i].stores);
        assert_ok(PLAN(AUTO));
        assert_true(plan.supplies_memory && plan.events.count == 2 && !plan.notes.count);
        assert_true(!plan.mem_unit && plan.has_latency); // `mem` is the clock's time
        assert_true(planned(0)->meaning.is_outside_mem && planned(1)->meaning.is_outside_mem);
        assert_encoding(0, PERF_TYPE_RAW, 0x1cd, 30);
        assert_encoding(1, PERF_TYPE_RAW, families[i].config, 0);
        assert_int_equal(planned(1)->meaning.access, ACCESS_STORE);
        ARRAY_EACH(event, &plan.events) {
            assert_int_equal(event->attr.sample_type, BASE_FIELDS | MEMORY_FIELDS);
            assert_true(event->attr.precise_ip == 2 && event->attr.inherit && !event->attr.mmap);
            assert_true(event->attr.freq && event->attr.sample_freq == 1000);
            assert_true(event->meaning.kind == KIND_MEMORY && !event->joins_previous);
        }
    }
}

TEST(nehalem_samples_loads_alone) {
    use_intel("event=0x0b,umask=0x10,ldlat=3", NULL);
    assert_ok(PLAN(REQUIRED, .min_latency = 64));
    assert_int_equal(plan.events.count, 1);
    assert_encoding(0, PERF_TYPE_RAW, 0x100b, 64);
    assert_only_note("stores are not sampled");
    assert_fails(PLAN(AUTO, .min_latency = 65536), "does not fit in its 16 bits");
}

TEST(sapphire_rapids_loads_follow_the_auxiliary_leader) {
    use_intel(LOADS, NEWER_STORES);
    made_up_file(&machine, "cpu/events/mem-loads-aux", "event=0x03,umask=0x82");
    machine.needs_auxiliary_leader = true;
    const char *const choices[] = {NULL, "mem-loads", "r1cd", "cpu/event=0xcd,umask=1,ldlat=30/"};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        assert_ok(PLAN(REQUIRED, .events = choices[i], .min_latency = 50));
        assert_encoding(0, PERF_TYPE_RAW, 0x8203, 0);
        assert_encoding(1, PERF_TYPE_RAW, 0x1cd, 50);
        assert_true(planned(0)->is_silent && !planned(0)->attr.sample_period);
        assert_true(planned(1)->joins_previous && !plan.notes.count);
    }
}

TEST(hybrid_cores_get_their_own_events_and_share_metrics) {
    use_hybrid();
    assert_ok(PLAN(AUTO, .counters = "cycles,page-faults,instructions"));
    assert_int_equal(plan.events.count, 10);
    assert_encoding(2, PERF_TYPE_RAW, 0x2cd, 0);
    assert_encoding(3, MADE_UP_ATOM_TYPE, 0x5d0, 30);
    assert_encoding(4, MADE_UP_ATOM_TYPE, 0x6d0, 0);
    assert_true(CPU_COUNT(&planned(1)->cpus) == 4 && CPU_COUNT(&planned(3)->cpus) == 8);
    assert_encoding(5, PERF_TYPE_HARDWARE, UINT64_C(4) << 32, 0);
    assert_encoding(8, PERF_TYPE_HARDWARE, (uint64_t)MADE_UP_ATOM_TYPE << 32 | 1, 0);
    for (size_t i = 0; i < plan.events.count; i++)
        assert_int_equal(planned(i)->joins_previous, i == 1 || i == 6 || i == 8);
    CLEANUP(catalog_cleanup) struct catalog *catalog = catalog_create();
    hardware_plan_register(&plan, catalog);
    assert_int_equal(catalog_last_id(catalog, TABLE_COUNTERS), 5);
    assert_string_equal(catalog_counter(catalog, planned(7)->meaning.counter)->name, "cycles");
}

TEST(drops_only_the_field_that_is_refused) {
    static const struct {
        uint64_t refused, instead;
        const char *note;
    } cases[] = {
        {PERF_SAMPLE_DATA_PAGE_SIZE, 0, "without page sizes"},
        {PERF_SAMPLE_PHYS_ADDR, 0, "without physical addresses"},
        {PERF_SAMPLE_DATA_SRC, 0, "without data sources"},
        {PERF_SAMPLE_WEIGHT_STRUCT, PERF_SAMPLE_WEIGHT, "older form"},
        {PERF_SAMPLE_WEIGHT_TYPE, 0, "without latencies"},
    };
    use_intel(LOADS, STORES);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        machine.unknown_fields = cases[i].refused;
        assert_ok(PLAN(REQUIRED));
        assert_int_equal(planned(0)->attr.sample_type,
                         ((BASE_FIELDS | MEMORY_FIELDS) & ~cases[i].refused) | cases[i].instead);
        assert_only_note(cases[i].note);
    }
    assert_false(plan.has_latency);
    machine.unknown_fields = 0;
    assert_ok(PLAN(.events = "r81d0"));
    assert_string_equal(plan.mem_unit, "samples");
    assert_false(planned(0)->attr.sample_type & PERF_SAMPLE_WEIGHT_TYPE);
}

TEST(an_ordinary_user_loses_only_physical_addresses) {
    use_intel(LOADS, STORES);
    machine.is_unprivileged = true;
    assert_ok(PLAN(AUTO));
    assert_int_equal(planned(0)->attr.sample_type ^ (BASE_FIELDS | MEMORY_FIELDS),
                     PERF_SAMPLE_PHYS_ADDR);
    assert_only_note("physical addresses: they need root");
    assert_fails(PLAN(.counters = "context-switches"), "perf_event_paranoid <= 1");
}

TEST(lowers_precision_only_as_far_as_is_of_use) {
    use_intel(LOADS, NULL);
    machine.missing_precision = 2;
    assert_ok(PLAN(.events = "mem-loads"));
    assert_int_equal(planned(0)->attr.precise_ip, 1);
    assert_only_note("less precise");
    machine.missing_precision = 3;
    assert_fails(PLAN(REQUIRED), "cannot sample it");
    assert_ok(PLAN(.events = "cycles"));
    assert_only_note("no data addresses");
    assert_true(!plan.supplies_memory && planned(0)->meaning.kind == KIND_COUNTER);
}

TEST(ibs_excludes_nothing_without_its_software_filter) {
    use_amd();
    assert_ok(PLAN(AUTO));
    assert_encoding(0, MADE_UP_IBS_TYPE, 1 << 19, 0);
    assert_true(plan.events.count == 1 && !plan.notes.count && !planned(0)->is_cpu_wide);
    machine.lacks_per_process_ibs = true;
    assert_ok(PLAN(AUTO));
    assert_true(planned(0)->is_cpu_wide && !planned(0)->attr.inherit);
    assert_only_note("whole CPUs");
    machine.lacks_per_process_ibs = false;
    machine.is_unprivileged = true;
    assert_fails(PLAN(REQUIRED), "perf_event_paranoid <= 1");
    made_up_file(&machine, "ibs_op/format/swfilt", "config2:0");
    assert_ok(PLAN(REQUIRED));
    assert_true(planned(0)->attr.exclude_kernel && planned(0)->attr.config2 == 1);
    assert_fails(PLAN(.events = "ibs_op//:period=1000"), "multiple of 16");
}

static bool keeps(uint64_t address, uint64_t source, uint64_t weight) {
    struct perf_record record = {
        .fields = planned(0)->attr.sample_type,
        .sample = {.address = address, .data_source = source, .weight = weight}};
    struct event event = {0};
    return planned_event_convert(planned(0), &record, &event);
}

TEST(ibs_keeps_accesses_and_the_threshold_spares_stores) {
    use_amd();
    assert_ok(PLAN(REQUIRED, .min_latency = 100));
    assert_true(keeps(64, PERF_MEM_S(OP, LOAD), 100));
    assert_true(keeps(64, PERF_MEM_S(OP, STORE), 0));
    assert_false(keeps(64, PERF_MEM_S(OP, LOAD), 99));
    assert_false(keeps(64, PERF_MEM_S(OP, NA), 200));
    assert_false(keeps(0, PERF_MEM_S(OP, STORE), 0));
}

TEST(auto_falls_back_to_the_clock_and_says_why) {
    use_intel(LOADS, STORES);
    machine.gives_wrong_addresses = true;
    assert_ok(PLAN(AUTO));
    assert_true(!plan.supplies_memory && !plan.events.count);
    assert_only_note("using the clock source: the hardware's samples did not");
    assert_ok(PLAN(REQUIRED));
    assert_only_note("do not trust them");
    use_intel(NULL, NULL); // a guest with counters alone
    assert_ok(PLAN(AUTO));
    assert_only_note("neither PEBS nor IBS");
    made_up_machine_init(&machine);
    assert_fails(PLAN(REQUIRED), "no PMU");
}

TEST(named_stores_stay_out_of_mem_beside_tagged_loads) {
    use_intel(LOADS, STORES);
    assert_ok(PLAN(.events = "mem-loads,mem-stores"));
    assert_string_equal(plan.mem_unit, "cycles");
    assert_true(!planned(0)->meaning.is_outside_mem && planned(1)->meaning.is_outside_mem);
    assert_ok(PLAN(.events = "mem-stores"));
    assert_false(planned(0)->meaning.is_outside_mem);
}

TEST(precise_samples_with_stacks_ask_where_the_interrupt_came) {
    use_amd();
    machine.processor = "AuthenticAMD,25,1,1";
    struct hardware_request request = {AUTO, .rate = 1000, .host = &machine.host};
    request.base.sample_type = PERF_SAMPLE_STACK_USER;
    request.base.exclude_callchain_user = 1;
    hardware_plan_deinit(&plan);
    assert_ok(hardware_plan_init(&plan, &request));
    assert_true(planned(0)->attr.sample_type & PERF_SAMPLE_CALLCHAIN);
    assert_false(planned(0)->attr.exclude_callchain_user);
    assert_true(planned(0)->meaning.processor.hides_hitm);
}

TEST(an_event_that_cannot_be_precise_leaves_addresses_to_the_clock) {
    for (int is_amd = 0; is_amd < 2; is_amd++) {
        is_amd ? use_amd() : made_up_machine_init(&machine); // Arm accepts precise_ip
        machine.hands_precise_events_to_ibs = is_amd;
        assert_ok(PLAN(.events = "cache-misses"));
        assert_only_note("no data addresses");
        assert_true(!plan.supplies_memory && !plan.mem_unit && !planned(0)->attr.precise_ip);
    }
}

TEST(spe_has_a_period_and_its_own_switch_records) {
    const uint64_t loads_and_stores = UINT64_C(3) << 33, jitter = 1 << 16, stamps = 1, physical = 2;
    made_up_machine_init(&machine);
    made_up_spe_pmu(&machine);
    assert_ok(PLAN(AUTO));
    assert_encoding(0, MADE_UP_SPE_TYPE, loads_and_stores | jitter | stamps | physical, 0);
    assert_true(planned(0)->is_spe && plan.supplies_memory && plan.has_latency &&
                !plan.notes.count);
    assert_true(planned(0)->attr.sample_period == 999936 && planned(0)->attr.context_switch);
    assert_int_equal(CPU_COUNT(&planned(0)->cpus), 64);
    machine.is_unprivileged = true;
    assert_ok(PLAN(AUTO));
    assert_encoding(0, MADE_UP_SPE_TYPE, loads_and_stores | jitter | stamps, 0);
    assert_only_note("without physical addresses");
    assert_ok(PLAN(.events = "arm_spe_0/load_filter=1/:period=100"));
    assert_true(planned(0)->attr.sample_period == 1024 && !strcmp(plan.mem_unit, "cycles"));
}

TEST(counters_are_never_estimated) {
    use_intel(LOADS, STORES);
    machine.counter_limit = 2;
    assert_ok(PLAN(.counters = "cycles,l2_misses=r10d1,page_faults"));
    assert_string_equal(planned(1)->metric, "l2_misses");
    assert_true(planned(0)->derives_address && !planned(1)->derives_address);
    assert_true(planned(2)->meaning.has_address && planned(2)->meaning.kind == KIND_COUNTER);
    assert_true(planned(2)->meaning.fixed_period == 1 && !plan.supplies_memory);
    assert_fails(PLAN(.counters = "cycles,instructions,branches"), "ask for fewer");
    machine.has_no_pmu = true;
    assert_fails(PLAN(.counters = "cycles"), "does not estimate");
}

TEST(reads_event_names) {
    use_amd();
    assert_ok(PLAN(.counters = "mem:0x1008/8:w:period=7,cpu/event=0x1c2/,mem:4096"));
    assert_encoding(0, PERF_TYPE_BREAKPOINT, 0, 0x1008);
    assert_true(planned(0)->attr.bp_len == 8 && planned(0)->attr.bp_type == HW_BREAKPOINT_W);
    assert_true(planned(0)->attr.sample_period == 7 &&
                planned(1)->attr.bp_type == HW_BREAKPOINT_RW);
    assert_encoding(2, PERF_TYPE_RAW, 0x1000000c2, 0);
    static const char *const wrong[][2] = {
        {"", "empty"},
        {"cycles,", "empty"},
        {"cycles,cpu-cycles", "two events would be the metric cycles"},
        {"no_such_thing", "no such event"},
        {"mem:zebra", "write a watchpoint"},
        {"mem:0x1001", "multiple of its length"},
        {"cpu/event=1", "PMU/TERMS/"},
        {"cpu/colour=1/", "no event or field 'colour'"},
        {"cpu/event=x/", "not a number"},
        {"gpu/event=1/", "no PMU named"},
        {"cycles:period=0", "from 1 up"},
        {"ibs_op//,page-faults", "cannot be added"},
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_fails(PLAN(.events = wrong[i][0]), wrong[i][1]);
}

// In a child, since libpfm4 remembers the model that it has found.
static bool libpfm_gives(const char *model, const char *name, uint64_t config, uint64_t config1) {
    pid_t child = fork();
    if (!child) {
        setenv("LIBPFM_FORCE_PMU", model, 1);
        bool planned_it = !PLAN(.events = name) && plan.events.count == 1;
        const struct perf_event_attr *attr = planned_it ? &plan.events.items[0].attr : NULL;
        _exit(!attr || attr->type != PERF_TYPE_RAW || attr->config != config ||
              attr->config1 != config1 || attr->precise_ip != 2);
    }
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

TEST(encodes_libpfm_names_for_forced_models) {
#ifndef __x86_64__
    skip_because("libpfm4 knows Intel's models only on x86");
#endif
    static const struct {
        const char *model, *name;
        uint64_t config, config1;
    } cases[] = {
        {"snb", "MEM_TRANS_RETIRED:LATENCY_ABOVE_THRESHOLD:ldlat=30:precise=2", 0x1cd, 30},
        {"hsw", "MEM_TRANS_RETIRED:LOAD_LATENCY:ldlat=40", 0x1cd, 40},
        {"hsw", "MEM_UOPS_RETIRED:ALL_STORES", 0x82d0, 0},
        {"skx", "MEM_TRANS_RETIRED:LOAD_LATENCY:ldlat=64", 0x1cd, 64},
        {"skx", "MEM_INST_RETIRED:ALL_STORES", 0x82d0, 0},
        {"icx", "mem_inst_retired.all_stores", 0x82d0, 0},
        {"spr", "MEM_TRANS_RETIRED:LOAD_LATENCY:ldlat=30", 0x1cd, 30},
        {"spr", "MEM_TRANS_RETIRED:STORE_SAMPLE", 0x2cd, 0},
    };
    use_intel(LOADS, STORES);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (!libpfm_gives(cases[i].model, cases[i].name, cases[i].config, cases[i].config1))
            fail_msg("%s on %s", cases[i].name, cases[i].model);
}

// Page faults stand in for PEBS: this kernel gives their addresses with no PMU.
TEST(the_self_check_tells_true_addresses_from_none) {
    machine.is_unprivileged = true;
    need("clock");
    assert_ok(PLAN(.events = "page-faults,cpu-clock", .host = &this_host));
    assert_true(this_host.self_check(NULL, planned(0), 1));
    assert_false(this_host.self_check(NULL, planned(1), 1));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(encodes_libpfm_names_for_forced_models),
        cmocka_unit_test(plans_loads_and_stores_for_each_intel_family),
        cmocka_unit_test(nehalem_samples_loads_alone),
        cmocka_unit_test(sapphire_rapids_loads_follow_the_auxiliary_leader),
        cmocka_unit_test(hybrid_cores_get_their_own_events_and_share_metrics),
        cmocka_unit_test(drops_only_the_field_that_is_refused),
        cmocka_unit_test(an_ordinary_user_loses_only_physical_addresses),
        cmocka_unit_test(lowers_precision_only_as_far_as_is_of_use),
        cmocka_unit_test(ibs_excludes_nothing_without_its_software_filter),
        cmocka_unit_test(ibs_keeps_accesses_and_the_threshold_spares_stores),
        cmocka_unit_test(auto_falls_back_to_the_clock_and_says_why),
        cmocka_unit_test(named_stores_stay_out_of_mem_beside_tagged_loads),
        cmocka_unit_test(precise_samples_with_stacks_ask_where_the_interrupt_came),
        cmocka_unit_test(an_event_that_cannot_be_precise_leaves_addresses_to_the_clock),
        cmocka_unit_test(spe_has_a_period_and_its_own_switch_records),
        cmocka_unit_test(counters_are_never_estimated),
        cmocka_unit_test(reads_event_names),
        cmocka_unit_test(the_self_check_tells_true_addresses_from_none),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    hardware_plan_deinit(&plan);
    return failures;
}

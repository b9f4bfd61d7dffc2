// The path from the rings to the lanes, with a thread in the kernel's place. Also meant to be run
// under ThreadSanitizer.
#include "support/unit.h"

#include "base/clock.h"
#include "collect/sources/table.h"
#include "collect/stages/drain.h"
#include "support/made_up_rings.h"

#include <unistd.h>

enum {
    CPUS = 3,
    LANES = 2,
    RECORDS = 9000,
    STACK_ROOM = 512,
    PERIOD = 1000,
    PROGRAM = 100,
    CHILD,
    GRANDCHILD,
    STRANGER,
};

struct sample_record {
    struct perf_event_header header;
    uint64_t id, ip;
    uint32_t pid, tid;
    uint64_t time, cpu, room;
    uint8_t stack[STACK_ROOM];
    uint64_t filled, data_source;
};

struct fixture {
    struct sampler sampler;
    struct budget budget;
    struct family family;
    struct mailbox lanes[LANES];
    struct pool pool;
    struct dispatcher dispatcher;
    struct pacer *pacer;
    struct drain *drain;
    struct merge taken[LANES];
};

static size_t filled_at(uint64_t time) {
    return hash_number(time) % (STACK_ROOM + 1);
}

static void write_sample(struct fixture *fixture, uint32_t pid, uint64_t time) {
    struct sample_record record = {.header = {PERF_RECORD_SAMPLE, 0, sizeof record},
                                   .pid = pid,
                                   .tid = pid + time % 7 * 1000,
                                   .time = time,
                                   .room = STACK_ROOM,
                                   .filled = filled_at(time),
                                   .data_source = ~time};
    memset(record.stack, (uint8_t)time, record.filled);
    while (!made_up_ring_write(rings_of_use(&fixture->sampler.rings, RING_SAMPLES) + time % CPUS,
                               &record, sizeof record, sizeof record))
        usleep(20);
}

static void write_fork(struct fixture *fixture, size_t cpu, uint32_t parent, uint32_t child,
                       uint64_t time) {
    struct made_up_fork record = made_up_fork(0, parent, child, child, time);
    assert_true(made_up_ring_write(rings_of_use(&fixture->sampler.rings, RING_CHANGES) + cpu,
                                   &record, sizeof record, sizeof record));
}

static struct fixture *fixture_create(size_t backlog) {
    struct fixture *fixture = NEW(struct fixture);
    static const struct source_wishes wishes;
    struct source clock = {&clock_source,
                           &wishes,
                           .attr.sample_period = PERIOD,
                           .layout = source_trailer(),
                           .meaning.fixed_period = PERIOD,
                           .is_per_cpu = true};
    clock.layout.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_DATA_SRC;
    ARRAY_PUSH(&fixture->sampler.sources.list, clock);
    map_insert(&fixture->sampler.sources.by_id, 0, 0, NULL)->pointer =
        fixture->sampler.sources.list.items;
    made_up_rings_init(&fixture->sampler.rings, CPUS, 32768);
    fixture->pacer = pacer_create(&fixture->sampler, &fixture->budget);
    fixture->family.follows_children = true;
    family_add(&fixture->family, PROGRAM);
    for (size_t lane = 0; lane < LANES; lane++)
        assert_ok(mailbox_init(&fixture->lanes[lane], 1));
    pool_init(&fixture->pool, backlog);
    fixture->dispatcher = (struct dispatcher){fixture->lanes, LANES, &fixture->pool};
    return fixture;
}

static void start(struct fixture *fixture) {
    struct drain_options options = {
        &fixture->sampler.rings, &fixture->sampler.sources,  fixture->pacer,
        &fixture->family,        .budget = &fixture->budget, .dispatcher = &fixture->dispatcher,
        .interval = MILLISECOND};
    assert_ok(drain_start(&options, &fixture->drain));
}

static void finish(struct fixture *fixture) {
    drain_destroy(fixture->drain);
    for (size_t lane = 0; lane < LANES; lane++)
        assert_int_equal(mailbox_take(&fixture->lanes[lane], &fixture->taken[lane]), UINT64_MAX);
}

static void fixture_destroy(struct fixture *fixture) {
    for (size_t lane = 0; lane < LANES; lane++) {
        mailbox_deinit(&fixture->lanes[lane]);
        merge_deinit(&fixture->taken[lane]);
    }
    dispatcher_deinit(&fixture->dispatcher);
    assert_int_equal(fixture->pool.in_use, 0);
    pool_deinit(&fixture->pool);
    pacer_destroy(fixture->pacer);
    sources_deinit(&fixture->sampler.sources);
    made_up_rings_deinit(&fixture->sampler.rings);
    free(fixture);
}
DEFINE_CLEANUP(fixture)

static struct perf_record record_of(const struct entry *entry) {
    const struct drained_record *drained = (const void *)entry->payload;
    struct perf_record record;
    assert_true(perf_record_decode(&drained->source->layout, drained->header,
                                   entry->size - sizeof *drained, &record));
    assert_int_equal(record.time, entry->time);
    if (record.type != PERF_RECORD_SAMPLE)
        return record;
    assert_int_equal(record.sample.data_source, ~entry->time);
    assert_int_equal(record.sample.user_stack_size, filled_at(entry->time));
    for (size_t at = 0; at < record.sample.user_stack_size; at++)
        assert_int_equal(record.sample.user_stack[at], (uint8_t)entry->time);
    assert_true(drained->header->size <=
                sizeof(struct sample_record) - STACK_ROOM + filled_at(entry->time) + 8);
    return record;
}

TEST(every_record_arrives_whole_and_in_order_in_its_threads_lane) {
    CLEANUP(fixture_cleanup) struct fixture *fixture = fixture_create(64 << 20);
    start(fixture);
    for (uint64_t time = 1; time <= RECORDS; time++)
        write_sample(fixture, PROGRAM, time);
    finish(fixture);
    CLEANUP(map_deinit) struct map lanes_of_threads = {0};
    size_t count = 0;
    for (size_t lane = 0; lane < LANES; lane++) {
        uint64_t time = 0;
        for (const struct entry *entry; (entry = merge_next(&fixture->taken[lane], UINT64_MAX));
             count++) {
            assert_true(entry->time > time);
            time = entry->time;
            map_insert(&lanes_of_threads, record_of(entry).tid, lane, NULL);
        }
        assert_true(time > 0);
    }
    assert_int_equal(count, RECORDS);
    assert_int_equal(lanes_of_threads.count, 7);
}

TEST(only_the_program_and_its_descendants_get_through) {
    CLEANUP(fixture_cleanup) struct fixture *fixture = fixture_create(4 << 20);
    write_fork(fixture, 2, PROGRAM, CHILD, 1); // on a ring that is read after the next one's
    write_fork(fixture, 0, CHILD, GRANDCHILD, 2);
    write_fork(fixture, 1, 1, STRANGER, 3);
    for (uint32_t pid = PROGRAM; pid <= STRANGER; pid++)
        write_sample(fixture, pid, pid);
    start(fixture);
    finish(fixture);
    size_t samples = 0, forks = 0, copies = 0;
    for (size_t lane = 0; lane < LANES; lane++)
        for (const struct entry *entry; (entry = merge_next(&fixture->taken[lane], UINT64_MAX));) {
            struct perf_record record = record_of(entry);
            assert_in_range(record.pid, PROGRAM, GRANDCHILD);
            samples += record.type == PERF_RECORD_SAMPLE;
            forks += record.type == PERF_RECORD_FORK && !entry->is_copy;
            copies += entry->is_copy;
        }
    assert_int_equal(samples, 3);
    assert_int_equal(forks, 2);
    assert_int_equal(copies, 2 * (LANES - 1));
}

TEST(a_stranger_that_gets_a_members_id_is_none) {
    AUTO_FREE struct family *family = NEW(struct family);
    family->follows_children = true;
    family_add(family, CHILD);
    struct perf_record fork = {PERF_RECORD_FORK, .task = {CHILD, STRANGER, CHILD, STRANGER}};
    assert_false(family_follow(family, &fork, false));
    assert_false(family_has(family, CHILD, 1));
}

TEST(a_stalled_reader_costs_bounded_memory_and_no_time) {
    enum {
        BACKLOG = 8 << 20,
        FLOOD = 60000, // records, of about three times that
    };
    CLEANUP(fixture_cleanup) struct fixture *fixture = fixture_create(BACKLOG);
    start(fixture);
    for (uint64_t time = 1; time <= FLOOD; time++)
        write_sample(fixture, PROGRAM, time);
    finish(fixture);
    assert_true(fixture->pool.in_use <= BACKLOG);
    uint64_t kept = 0, time = 0;
    for (size_t lane = 0; lane < LANES; lane++) {
        for (const struct entry *entry; (entry = merge_next(&fixture->taken[lane], UINT64_MAX));
             kept++) {
            assert_int_equal(entry->kind, ENTRY_PERF); // and so no loss
            time += ((const struct drained_record *)entry->payload)->period;
        }
    }
    assert_true(kept < FLOOD / 3);
    assert_in_range(time, FLOOD * PERIOD * 9 / 10, FLOOD * PERIOD / 10 * 11);
}

TEST(a_damaged_header_does_not_hang_the_reader) {
    struct perf_event_mmap_page control = {.data_head = 64};
    uint64_t data[16] = {0}, scratch[1];
    struct ring ring = {.control = &control, .data = (const uint8_t *)data, .size = sizeof data};
    ring_begin_pass(&ring);
    assert_null(ring_next(&ring, scratch));
    assert_null(ring_next(&ring, scratch));
    ring_end_pass(&ring);
    assert_int_equal(control.data_tail, 64);
}

TEST(merging_keeps_time_order_the_horizon_and_the_order_of_ties) {
    CLEANUP(merge_deinit) struct merge merge = {0};
    uint64_t seed = 7, added = 0, taken = 0, last_time = 0, last_serial = 0;
    for (int runs = 0; runs < 200; runs++) {
        struct run run = {0};
        for (uint64_t time = random_below(&seed, 900); time < 1000; time += random_below(&seed, 60))
            run_append_number(&run, ENTRY_LOST, time, ++added);
        merge_add(&merge, &run);
    }
    for (uint64_t horizon = 0; horizon <= 1000; horizon += 50)
        for (const struct entry *entry; (entry = merge_next(&merge, horizon)); taken++) {
            assert_in_range(entry->time, last_time, horizon);
            assert_true(entry->time > last_time || entry->payload[0] > last_serial);
            last_time = entry->time;
            last_serial = entry->payload[0];
        }
    assert_int_equal(taken, added);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_record_arrives_whole_and_in_order_in_its_threads_lane),
        cmocka_unit_test(only_the_program_and_its_descendants_get_through),
        cmocka_unit_test(a_stranger_that_gets_a_members_id_is_none),
        cmocka_unit_test(a_stalled_reader_costs_bounded_memory_and_no_time),
        cmocka_unit_test(a_damaged_header_does_not_hang_the_reader),
        cmocka_unit_test(merging_keeps_time_order_the_horizon_and_the_order_of_ties),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

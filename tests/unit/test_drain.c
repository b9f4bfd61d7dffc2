// The path from the rings to the locator, with a thread in the kernel's place. Also meant to be run
// under ThreadSanitizer.
#include "support/unit.h"

#include "base/clock.h"
#include "base/map.h"
#include "collect/queues/drain.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    RING_BYTES = 8192,
    RINGS = 3,
    RECORDS = 3000, // in each ring
    STACK_ROOM = 512,
};

static const struct perf_layout layout = {.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME |
                                                         PERF_SAMPLE_STACK_USER |
                                                         PERF_SAMPLE_DATA_SRC,
                                          .has_trailer = true};

struct sample_record {
    struct perf_event_header header;
    uint64_t id, time, room;
    uint8_t stack[STACK_ROOM];
    uint64_t filled, data_source;
};

struct kernel {
    struct perf_event_mmap_page controls[RINGS];
    uint64_t data[RINGS][RING_BYTES / 8];
    struct ring rings[RINGS];
    struct mailbox mailbox;
    struct drain *drain;
    pthread_t writer;
};

static size_t filled_at(uint64_t time) {
    return hash_number(time) % (STACK_ROOM + 1);
}

static void write_record(struct kernel *kernel, size_t ring, uint64_t time) {
    struct sample_record record = {.header = {PERF_RECORD_SAMPLE, 0, sizeof record},
                                   .time = time,
                                   .room = STACK_ROOM,
                                   .filled = filled_at(time),
                                   .data_source = ~time};
    memset(record.stack, (uint8_t)time, record.filled);
    struct perf_event_mmap_page *control = &kernel->controls[ring];
    uint64_t head = control->data_head;
    while (head + sizeof record - __atomic_load_n(&control->data_tail, __ATOMIC_ACQUIRE) >
           RING_BYTES) {
        eventfd_write(kernel->rings[ring].descriptor, 1);
        usleep(20);
    }
    for (size_t at = 0; at < sizeof record; at++)
        ((uint8_t *)kernel->data[ring])[(head + at) % RING_BYTES] = ((uint8_t *)&record)[at];
    __atomic_store_n(&control->data_head, head + sizeof record, __ATOMIC_RELEASE);
}

static void *write_records(void *kernel) {
    for (uint64_t time = 0; time < (uint64_t)RINGS * RECORDS; time++)
        write_record(kernel, time % RINGS, time);
    return NULL;
}

static const struct perf_layout *layout_of(void *context, uint64_t id) {
    (void)context;
    return id == 0 ? &layout : NULL;
}

static void do_nothing(void *context, uint64_t switches, size_t room, struct run *more) {
    (void)context, (void)switches, (void)room, (void)more;
}

static struct kernel *kernel_start(size_t backlog) {
    struct kernel *kernel = NEW(struct kernel);
    for (size_t ring = 0; ring < RINGS; ring++)
        kernel->rings[ring] = (struct ring){.descriptor = eventfd(0, 0),
                                            .control = &kernel->controls[ring],
                                            .data = (const uint8_t *)kernel->data[ring],
                                            .size = RING_BYTES};
    assert_ok(mailbox_init(&kernel->mailbox, backlog));
    assert_ok(drain_start(&(struct drain_options){.rings = kernel->rings,
                                                  .ring_count = RINGS,
                                                  .mailbox = &kernel->mailbox,
                                                  .interval = MILLISECOND,
                                                  .trailer = layout,
                                                  .layout_of = layout_of,
                                                  .after_pass = do_nothing},
                          &kernel->drain));
    assert_int_equal(pthread_create(&kernel->writer, NULL, write_records, kernel), 0);
    return kernel;
}

static void kernel_finish(struct kernel *kernel, struct merge *merge) {
    pthread_join(kernel->writer, NULL);
    drain_destroy(kernel->drain);
    mailbox_take(&kernel->mailbox, merge);
    mailbox_deinit(&kernel->mailbox);
    for (size_t ring = 0; ring < RINGS; ring++)
        close(kernel->rings[ring].descriptor);
    free(kernel);
}

static void check_record(const struct entry *entry) {
    struct perf_record record;
    assert_true(perf_record_decode(&layout, entry->payload, entry->size, &record));
    assert_int_equal(record.time, entry->time);
    assert_int_equal(record.sample.data_source, ~entry->time);
    assert_int_equal(record.sample.user_stack_size, filled_at(entry->time));
    for (size_t at = 0; at < record.sample.user_stack_size; at++)
        assert_int_equal(record.sample.user_stack[at], (uint8_t)entry->time);
    if (record.sample.user_stack_size)
        assert_true(entry->size <
                    sizeof(struct sample_record) - STACK_ROOM + filled_at(entry->time) + 8);
}

TEST(every_record_arrives_whole_and_in_order) {
    struct kernel *kernel = kernel_start(64 << 20);
    CLEANUP(merge_deinit) struct merge merge = {0};
    for (int takes = 0; takes < 10; takes++) {
        poll(&(struct pollfd){.fd = kernel->mailbox.bell, .events = POLLIN}, 1, -1);
        assert_true(mailbox_take(&kernel->mailbox, &merge) > 0);
    }
    kernel_finish(kernel, &merge);
    uint64_t time = 0;
    for (const struct entry *entry; (entry = merge_next(&merge, UINT64_MAX)); time++) {
        assert_int_equal(entry->time, time);
        check_record(entry);
    }
    assert_int_equal(time, RINGS * RECORDS);
}

TEST(a_stalled_reader_costs_bounded_memory_and_counted_records) {
    enum {
        BACKLOG = 100000
    };
    CLEANUP(merge_deinit) struct merge merge = {0};
    kernel_finish(kernel_start(BACKLOG), &merge);
    uint64_t kept = 0, lost = 0, bytes = 0;
    for (const struct entry *entry; (entry = merge_next(&merge, UINT64_MAX));) {
        if (entry->kind == ENTRY_LOST) {
            lost += entry->payload[0];
            continue;
        }
        check_record(entry);
        kept++;
        bytes += entry->size;
    }
    assert_in_range(bytes, BACKLOG / 2, BACKLOG);
    assert_int_equal(kept + lost, RINGS * RECORDS);
}

TEST(a_damaged_header_does_not_hang_the_reader) {
    struct perf_event_mmap_page control = {.data_head = 64};
    uint64_t data[16] = {0}, scratch[1];
    struct ring ring = {.control = &control, .data = (const uint8_t *)data, .size = sizeof data};
    ring_begin_pass(&ring);
    assert_null(ring_next(&ring, scratch));
    assert_null(ring_next(&ring, scratch));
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
        cmocka_unit_test(every_record_arrives_whole_and_in_order),
        cmocka_unit_test(a_stalled_reader_costs_bounded_memory_and_counted_records),
        cmocka_unit_test(a_damaged_header_does_not_hang_the_reader),
        cmocka_unit_test(merging_keeps_time_order_the_horizon_and_the_order_of_ties),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// The rings of a live SPE event, written by the test in the kernel's place.
#include "support/unit.h"

#include "base/clock.h"
#include "collect/sources/source.h"
#include "support/made_up_rings.h"

enum {
    PACKETS_BYTES = 256,
    OPERATION_BYTES = 32, // with padding
    EVENT_ID = 77,
    CPU = 3,
    PID = 500,
    TICK = 40, // ns
};

static const struct tick_clock now = {.ticks = 5000000, 900 * SECOND, SECOND / TICK};

struct fixture {
    struct rings rings;
    struct spe_ring spe;
    uint8_t packets[PACKETS_BYTES];
    uint64_t head;
    ARRAY(struct spe_sample) samples;
};

static void write_record(struct fixture *fixture, uint32_t type, uint64_t tid, uint64_t ago,
                         uint64_t from) {
    uint64_t words[] = {0,   from,    fixture->head - from, 0, PID | tid << 32, now.time - ago,
                        CPU, EVENT_ID};
    memcpy(words, &(struct perf_event_header){type, 0, sizeof words}, sizeof *words);
    assert_true(made_up_ring_write(&fixture->spe.ring, words, sizeof words, sizeof words));
}

static void write_load(struct fixture *fixture, uint64_t address, uint64_t ago) {
    uint8_t *at = memset(fixture->packets + fixture->head % PACKETS_BYTES, 0, OPERATION_BYTES);
    const uint64_t values[] = {0x401000, address, now.ticks - ago / TICK};
    *at = 0x49;
    at += 2;
    for (size_t index = 0; index < COUNT_OF(values); index++) {
        *at = (const uint8_t[]){0xb0, 0xb2, 0x71}[index];
        at = mempcpy(at + 1, &values[index], sizeof *values);
    }
    fixture->head += OPERATION_BYTES;
}

static void keep(void *context, const struct spe_sample *sample) {
    struct fixture *fixture = context;
    ARRAY_PUSH(&fixture->samples, *sample);
}

static void assert_sample(const struct fixture *fixture, size_t index, uint32_t tid, uint64_t ago) {
    const struct spe_sample *sample = &fixture->samples.items[index];
    assert_true(sample->id == EVENT_ID && sample->cpu == CPU && sample->pid == PID);
    assert_int_equal(sample->address, 0x1000 * (index + 1));
    assert_int_equal(sample->tid, tid);
    assert_in_range(sample->time, now.time - ago - TICK, now.time - ago + TICK);
}

TEST(samples_get_their_times_and_threads_across_switches_and_the_areas_end) {
    struct fixture fixture = {.head = PACKETS_BYTES - 2 * OPERATION_BYTES};
    made_up_rings_init(&fixture.rings, 1, 4096);
    fixture.spe = (struct spe_ring){
        .trailer = source_trailer(), fixture.rings.all.items[0], fixture.packets, PACKETS_BYTES};
    uint64_t from = fixture.head;
    write_record(&fixture, PERF_RECORD_ITRACE_START, 501, 9 * MILLISECOND, 0);
    write_load(&fixture, 0x1000, 8 * MILLISECOND);
    write_record(&fixture, PERF_RECORD_SWITCH, 502, 7 * MILLISECOND, 0);
    spe_ring_read(&fixture.spe, now, keep, &fixture);
    assert_int_equal(fixture.samples.count, 0);
    write_load(&fixture, 0x2000, 6 * MILLISECOND);
    write_record(&fixture, PERF_RECORD_SWITCH, 503, 5 * MILLISECOND, 0);
    write_load(&fixture, 0x3000, 4 * MILLISECOND);
    write_load(&fixture, 0x4000, 100 * SECOND); // a stamp that makes no sense
    write_record(&fixture, PERF_RECORD_AUX, 503, 3 * MILLISECOND, from);
    spe_ring_read(&fixture.spe, now, keep, &fixture);
    assert_int_equal(fixture.samples.count, 4);
    assert_sample(&fixture, 0, 501, 8 * MILLISECOND);
    assert_sample(&fixture, 1, 502, 6 * MILLISECOND);
    assert_sample(&fixture, 2, 503, 4 * MILLISECOND);
    assert_sample(&fixture, 3, 503, 3 * MILLISECOND);
    assert_int_equal(fixture.spe.ring.control->aux_tail, fixture.head);
    assert_int_equal(fixture.spe.stints.count, 1);
    ARRAY_FREE(&fixture.spe.stints);
    ARRAY_FREE(&fixture.samples);
    made_up_rings_deinit(&fixture.rings);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_get_their_times_and_threads_across_switches_and_the_areas_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

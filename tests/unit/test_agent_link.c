// Plays the agent's part by writing into the channel.
#include "collect/agent_link/link_state.h"
#include "support/unit.h"

#include <string.h>
#include <unistd.h>

#define BLOCK UINT64_C(0x10000)

// The link is made to look this old, so that the tests have a past to write about.
#define AGE SECOND

static struct agent_link *open_link(void) {
    struct agent_link *link;
    struct agent_options options = {.sample_period = MILLISECOND,
                                    .heap = true,
                                    .sync = SYNC_ALL,
                                    .follow = true,
                                    .user = geteuid()};
    assert_ok(agent_link_create(&options, &link));
    link->created_at -= AGE;
    agent_link_begin(link, getpid(), link->created_at);
    return link;
}

static struct heap_log *log_of(const struct agent_link *link) {
    return (struct heap_log *)((char *)link->channel +
                               heap_log_offset(FEATURE_WAITS | FEATURE_HEAP));
}

static void write_chunk(struct agent_link *link, size_t index, const uint64_t *words,
                        size_t count) {
    struct log_chunk *chunk = &log_of(link)->chunks[index];
    log_of(link)->taken[0] |= UINT64_C(1) << index;
    chunk->owner = owner_of(getpid(), getpid());
    memcpy(chunk->words, words, count * sizeof *words);
    chunk->count = count;
}

#define STAMP(time) log_word(LOG_STAMP, base + (time), 0)
#define ALLOCATE(site) log_word(LOG_ALLOCATE, BLOCK, 2), 64, site
#define FREE log_word(LOG_FREE, BLOCK, 0)

static uint64_t log_time(const struct agent_link *link) {
    return monotonic_now() - link->channel->epoch;
}

static uint64_t site_at(struct agent_link *link, uint64_t time) {
    struct agent_block block;
    return agent_link_find_block(link, getpid(), BLOCK + 8, link->channel->epoch + time, &block)
               ? block.chain[0]
               : 0;
}

// An empty sealed chunk is given back by the next look, which has then seen all the others.
static void await_look(struct agent_link *link) {
    for (int looks = 0; looks < 2; looks++) {
        log_of(link)->chunks[64].sealed = true;
        log_of(link)->taken[1] = 1;
        while (log_of(link)->taken[1])
            usleep(1000);
    }
}

TEST(an_address_belongs_to_each_owner_in_its_time) {
    CLEANUP(agent_link_cleanup) struct agent_link *link = open_link();
    uint64_t base = log_time(link);
    usleep(1);
    uint64_t first[] = {STAMP(10), ALLOCATE(1), STAMP(50), FREE, STAMP(60), ALLOCATE(3)};
    uint64_t second[] = {STAMP(20), FREE, STAMP(30), ALLOCATE(2)};
    write_chunk(link, 0, second, COUNT_OF(second));
    write_chunk(link, 1, first, COUNT_OF(first));
    await_look(link);
    uint64_t expected[] = {0, 1, 0, 2, 2, 0, 3};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_int_equal(site_at(link, base + 10 * i + 5), expected[i]);
    assert_int_equal(site_at(link, base + 15), 0); // asked too late, so not the later block's
}

TEST(between_stamps_a_site_is_given_only_when_all_candidates_agree) {
    for (uint64_t other = 1; other <= 2; other++) {
        CLEANUP(agent_link_cleanup) struct agent_link *link = open_link();
        uint64_t base = log_time(link);
        usleep(1);
        uint64_t words[] = {STAMP(10), ALLOCATE(1), FREE,     ALLOCATE(other),
                            FREE,      ALLOCATE(1), STAMP(30)};
        write_chunk(link, 0, words, COUNT_OF(words));
        await_look(link);
        assert_int_equal(site_at(link, base + 20), other == 1 ? 1 : 0);
        assert_int_equal(site_at(link, base + 40), 1);
    }
}

static bool is_site_one(void *context, uint32_t pid, uint64_t return_address) {
    (void)context, (void)pid;
    return return_address == 1;
}

TEST(unwinding_is_told_to_stop_at_the_first_caller_that_is_no_wrapper) {
    CLEANUP(agent_link_cleanup) struct agent_link *link = open_link();
    uint64_t base = log_time(link);
    uint64_t words[] = {STAMP(0), log_word(LOG_ALLOCATE, BLOCK, 4), 64, 1, 2, 3};
    write_chunk(link, 0, words, COUNT_OF(words));
    agent_link_advance_heap(link, monotonic_now() + 2 * SECOND, is_site_one, NULL);
    for (uint64_t site = 1; site <= 3; site++)
        assert_int_equal(log_of(link)->plain_sites[spread_bits(site, PLAIN_SITE_COUNT)],
                         site == 2 ? 2 : 0);
}

static void send(struct agent_link *link, struct agent_message message) {
    struct lane *lane = &link->channel->lanes[0];
    message.size = sizeof message;
    message.pid = message.tid = getpid();
    memcpy(lane->bytes + lane->written, &message, sizeof message);
    lane->written += sizeof message;
}

static void keep_slice(void *context, const struct agent_message *message) {
    if (message->kind != AGENT_WAIT)
        return;
    ARRAY_PUSH((number_list *)context, message->wait.slice_start);
    ARRAY_PUSH((number_list *)context, message->time);
}

TEST(a_wait_is_reported_once_in_slices_that_meet) {
    CLEANUP(agent_link_cleanup) struct agent_link *link = open_link();
    uint64_t began = link->origin + 250 * MILLISECOND;
    struct agent_message wait = {.kind = AGENT_WAIT,
                                 .pid = getpid(),
                                 .tid = getpid(),
                                 .time = began,
                                 .wait = {.lock = BLOCK, .began = began, .period = 1}};
    link->board->messages[0].message = wait;
    link->board->waiters[0].owner = owner_of(getpid(), getpid());
    link->board->waiters[0].began = began;
    link->board->waiters_used = 1;
    AUTO_ARRAY number_list edges = {0};
    agent_link_drain(link, false, keep_slice, &edges);
    assert_true(edges.count >= 2 * 8);

    link->board->waiters[0].began = 0;
    wait.time = monotonic_now();
    send(link, wait);
    agent_link_drain(link, true, keep_slice, &edges);
    assert_int_equal(edges.items[0], began);
    for (size_t i = 1; i + 1 < edges.count; i += 2) {
        assert_int_equal(edges.items[i], link->origin + (3 + i / 2) * AGENT_SLICE);
        assert_int_equal(edges.items[i + 1], edges.items[i]);
    }
    assert_int_equal(edges.items[edges.count - 1], wait.time);
    assert_int_equal(agent_link_totals(link).waits, 1);
}

struct slice_sums {
    uint64_t slices, stacks, weight;
};

static void sum_slices(void *context, const struct agent_message *message) {
    struct slice_sums *sums = context;
    if (message->kind != AGENT_WAIT)
        return;
    sums->slices++;
    sums->stacks += message->data_size > 0;
    sums->weight += message->wait.period;
}

TEST(a_crowds_stacks_travel_once_and_not_all_at_once) {
    CLEANUP(agent_link_cleanup) struct agent_link *link = open_link();
    const uint32_t crowd = 500;
    uint64_t began = link->origin + 250 * MILLISECOND;
    for (uint32_t i = 0; i < crowd; i++) { // all on this thread, which is known to live
        link->board->messages[i].message =
            (struct agent_message){.kind = AGENT_WAIT,
                                   .pid = getpid(),
                                   .tid = getpid(),
                                   .time = began + i,
                                   .data_size = 8192,
                                   .wait = {.began = began + i, .period = 1}};
        link->board->waiters[i].owner = owner_of(getpid(), getpid());
        link->board->waiters[i].began = began + i;
    }
    link->board->waiters_used = crowd;
    struct slice_sums sums = {0};
    agent_link_drain(link, false, sum_slices, &sums);
    assert_in_range(sums.stacks, 1, crowd - 1);
    agent_link_drain(link, true, sum_slices, &sums);
    assert_true(sums.slices >= 8 * crowd);
    assert_in_range(sums.stacks, crowd, crowd + sums.slices / 8);
}

TEST(waits_are_thinned_and_weighted_while_the_recorder_is_behind) {
    CLEANUP(agent_link_cleanup) struct agent_link *link = open_link();
    for (uint64_t i = 1; i <= 4000; i++)
        send(link, (struct agent_message){.kind = AGENT_WAIT,
                                          .time = link->origin + i + 1,
                                          .wait = {.began = link->origin + i, .period = 2}});
    agent_link_thin(link, 10);
    struct slice_sums sums = {0};
    agent_link_drain(link, false, sum_slices, &sums);
    assert_in_range(sums.slices, 320, 480);
    assert_int_equal(sums.weight, 20 * sums.slices);
}

TEST(only_futexes_inside_a_marked_lock_are_traced) {
    CLEANUP(agent_link_cleanup) struct agent_link *link = open_link();
    uint64_t locks[][2] = {{BLOCK + 8, 40}, {BLOCK + 4096 + 64, 1024}};
    for (size_t i = 0; i < COUNT_OF(locks); i++)
        link->board->traced_locks[traced_lock_index(7, locks[i][0])] =
            locks[i][0] | locks[i][1] << LOCK_SIZE_SHIFT;
    for (uint64_t address = BLOCK; address < BLOCK + 8192; address += 4) {
        bool inside = address - locks[0][0] < locks[0][1] || address - locks[1][0] < locks[1][1];
        assert_int_equal(agent_link_traces_futex(link, 7, address), inside);
        assert_false(agent_link_traces_futex(link, 8, address));
    }
}

static void check_message(void *context, const struct agent_message *message) {
    (void)context;
    assert_true(message->kind < AGENT_MAPS_TEXT);
    assert_true(sizeof *message + message->data_size <= message->size);
    assert_true(message->state.red_zone <= message->data_size);
    if (message->kind == AGENT_SAMPLE)
        assert_non_null(memchr(message->sample.name, 0, AGENT_NAME_BYTES));
}

static void scribble(void *bytes, size_t size, uint64_t *seed) {
    for (int i = 0; i < 8; i++)
        ((volatile uint8_t *)bytes)[random_below(seed, size)] = random_next(seed);
}

TEST(a_program_that_overwrites_the_channel_does_no_harm) {
    uint64_t seed = 3, damaged = 0;
    for (int round = 0; round < 40; round++) {
        CLEANUP(agent_link_cleanup) struct agent_link *link = open_link();
        for (uint32_t i = 0; i < 20; i++) {
            uint64_t now = monotonic_now(), base = log_time(link);
            struct agent_message message = {
                .kind = i % AGENT_KIND_COUNT, .time = now, .wait = {.began = now, .period = 1}};
            if (message.kind == AGENT_SAMPLE)
                memset(message.sample.name, 'n', AGENT_NAME_BYTES);
            send(link, message);
            struct lane *lane = &link->channel->lanes[0];
            scribble(lane->bytes + lane->written - sizeof message, sizeof message, &seed);
            scribble(&link->channel->lanes[1].written, sizeof(uint64_t), &seed);
            link->board->waiters_used = 4;
            scribble(link->board->waiters, 2 * sizeof(uint64_t), &seed);
            scribble(link->board->messages, sizeof message, &seed);
            agent_link_drain(link, i == 19, check_message, NULL);

            uint64_t words[] = {STAMP(0), ALLOCATE(1), FREE, ALLOCATE(2), STAMP(9), FREE};
            scribble(words, sizeof words, &seed);
            write_chunk(link, i, words, COUNT_OF(words));
            site_at(link, log_time(link));
        }
        damaged += agent_link_totals(link).damaged;
    }
    assert_true(damaged > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_belongs_to_each_owner_in_its_time),
        cmocka_unit_test(between_stamps_a_site_is_given_only_when_all_candidates_agree),
        cmocka_unit_test(unwinding_is_told_to_stop_at_the_first_caller_that_is_no_wrapper),
        cmocka_unit_test(a_wait_is_reported_once_in_slices_that_meet),
        cmocka_unit_test(a_crowds_stacks_travel_once_and_not_all_at_once),
        cmocka_unit_test(waits_are_thinned_and_weighted_while_the_recorder_is_behind),
        cmocka_unit_test(only_futexes_inside_a_marked_lock_are_traced),
        cmocka_unit_test(a_program_that_overwrites_the_channel_does_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

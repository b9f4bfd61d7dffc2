#include "base/small_files.h"
#include "collect/agent_link/block_table.h"
#include "support/unit.h"

#include <string.h>

#define BASE UINT64_C(0x7f0000000000)

static struct span at(uint64_t time) {
    return (struct span){time, time};
}

static uint32_t chain_at(const struct block_table *table, uint64_t address) {
    struct live_block block;
    return block_table_find(table, address, &block) ? block.chain : UINT32_MAX;
}

enum {
    MODEL_BLOCKS = 200
};

static const struct live_block *model_overlap(const struct live_block *model, uint64_t start,
                                              uint64_t size) {
    for (const struct live_block *block = model; block < model + MODEL_BLOCKS; block++)
        if (block->size && block->start < start + size && start < block->start + block->size)
            return block;
    return NULL;
}

TEST(blocks_of_all_sizes_are_found_as_a_plain_list_finds_them) {
    struct block_table *table = block_table_create();
    struct live_block model[MODEL_BLOCKS] = {0};
    uint64_t seed = 1, hits = 0;
    for (uint32_t time = 1; time < 60000; time++) {
        struct live_block *block = &model[random_below(&seed, MODEL_BLOCKS)];
        uint64_t start = BASE + 8 * random_below(&seed, 1 << 20);
        uint64_t size = 1 + random_below(&seed, 1 << random_below(&seed, 19));
        if (block->size) {
            block_table_free(table, block->start, at(time));
            block->size = 0;
        } else if (!model_overlap(model, start, size)) {
            block_table_allocate(table, start, size, time, at(time));
            *block = (struct live_block){start, size, time, time};
        }
        const struct live_block *near = &model[random_below(&seed, MODEL_BLOCKS)];
        uint64_t probes[] = {near->start - 1, near->start, near->start + near->size - 1,
                             near->start + near->size, start};
        for (size_t i = 0; i < COUNT_OF(probes); i++) {
            const struct live_block *expected = model_overlap(model, probes[i], 1);
            assert_int_equal(chain_at(table, probes[i]), expected ? expected->chain : UINT32_MAX);
            hits += expected != NULL;
        }
    }
    assert_true(hits > 10000);
    block_table_destroy(table);
}

TEST(mappings_are_cut_as_pages_would_be) {
    enum {
        PAGES = 64,
        PAGE = 4096
    };
    struct block_table *table = block_table_create();
    uint32_t model[PAGES] = {0};
    uint64_t seed = 2;
    for (uint32_t time = 1; time < 3000; time++) {
        uint64_t first = random_below(&seed, PAGES), count = random_below(&seed, PAGES - first) / 2;
        uint32_t chain = random_below(&seed, 3) ? time : 0;
        if (chain)
            block_table_map(table,
                            (struct live_block){BASE + first * PAGE, count * PAGE, time, chain});
        else
            block_table_unmap(table, BASE + first * PAGE, count * PAGE);
        while (count--)
            model[first + count] = chain;
        for (size_t i = 0; i < PAGES; i++)
            assert_int_equal(chain_at(table, BASE + i * PAGE), model[i] ? model[i] : UINT32_MAX);
    }
    block_table_destroy(table);
}

TEST(a_free_that_is_replayed_late_does_not_take_the_next_block) {
    struct block_table *table = block_table_create();
    block_table_allocate(table, BASE, 64, 1, at(10));
    block_table_allocate(table, BASE, 64, 2, at(25));
    block_table_free(table, BASE, (struct span){20, 30});
    assert_int_equal(chain_at(table, BASE), 2);
    block_table_free(table, BASE, at(40));
    assert_int_equal(chain_at(table, BASE), UINT32_MAX);
    block_table_destroy(table);
}

TEST(a_free_that_is_replayed_early_takes_its_own_block_only) {
    struct block_table *table = block_table_create();
    block_table_free(table, BASE, at(15));
    block_table_allocate(table, BASE, 64, 1, (struct span){10, 20});
    assert_int_equal(chain_at(table, BASE), UINT32_MAX);
    block_table_free(table, BASE, at(30)); // of a block that the log never saw
    block_table_allocate(table, BASE, 64, 2, at(40));
    assert_int_equal(chain_at(table, BASE), 2);
    block_table_destroy(table);
}

TEST(two_blocks_in_no_known_order_have_no_site) {
    struct block_table *table = block_table_create();
    block_table_allocate(table, BASE, 64, 1, (struct span){10, 20});
    block_table_allocate(table, BASE, 64, 2, (struct span){15, 25});
    assert_int_equal(chain_at(table, BASE), 0);
    block_table_destroy(table);
}

TEST(parent_and_child_go_their_own_ways_after_a_fork) {
    struct block_table *parent = block_table_create();
    uint64_t callers[] = {0x1000, 0x2000}, read_back[AGENT_CHAIN_LIMIT], far = BASE + (9 << 20);
    uint32_t shorter = block_table_intern(parent, callers, 1);
    uint32_t longer = block_table_intern(parent, callers, 2);
    block_table_allocate(parent, BASE, 5000, longer, at(10));
    block_table_allocate(parent, far, 3 << 20, shorter, at(11));
    struct block_table *child = block_table_share(parent);
    block_table_free(parent, BASE, at(20));
    block_table_allocate(parent, BASE + 8192, 64, shorter, at(30));
    block_table_free(child, far, at(40));
    assert_int_equal(chain_at(parent, BASE + 4999), UINT32_MAX);
    assert_int_equal(chain_at(parent, far + (2 << 20)), shorter);
    block_table_destroy(parent);
    assert_int_equal(block_table_chain(child, chain_at(child, BASE + 4999), read_back), 2);
    assert_memory_equal(read_back, callers, sizeof callers);
    assert_int_equal(chain_at(child, BASE + 8192), UINT32_MAX);
    assert_int_equal(chain_at(child, far + (2 << 20)), UINT32_MAX);
    block_table_destroy(child);
}

static size_t resident_pages(void) {
    char sizes[128];
    assert_true(procfs_read(sizes, sizeof sizes, "/proc/self/statm"));
    return strtoul(strchr(sizes, ' '), NULL, 10);
}

TEST(a_hundred_children_take_less_room_than_three_copies) {
    size_t at_start = resident_pages();
    struct block_table *parent = block_table_create(), *children[100];
    for (uint64_t i = 0; i < 1000000; i++)
        block_table_allocate(parent, BASE + 48 * i, 32, 1, at(1));
    size_t alone = resident_pages();
    for (uint32_t i = 0; i < COUNT_OF(children); i++) {
        children[i] = block_table_share(parent);
        block_table_allocate(children[i], BASE + 32, 8, 2 + i, at(2));
    }
    assert_true(resident_pages() < alone + 3 * (alone - at_start));
    for (uint32_t i = 0; i < COUNT_OF(children); i++) {
        assert_int_equal(chain_at(children[i], BASE + 32), 2 + i);
        assert_int_equal(chain_at(children[i], BASE + 48 * 999999), 1);
        block_table_destroy(children[i]);
    }
    block_table_destroy(parent);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_of_all_sizes_are_found_as_a_plain_list_finds_them),
        cmocka_unit_test(mappings_are_cut_as_pages_would_be),
        cmocka_unit_test(a_free_that_is_replayed_late_does_not_take_the_next_block),
        cmocka_unit_test(a_free_that_is_replayed_early_takes_its_own_block_only),
        cmocka_unit_test(two_blocks_in_no_known_order_have_no_site),
        cmocka_unit_test(parent_and_child_go_their_own_ways_after_a_fork),
        cmocka_unit_test(a_hundred_children_take_less_room_than_three_copies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Names for addresses, lines and keys, from made-up catalogs.
#include "labels/names.h"
#include "support/made_up_experiment.h"
#include "support/unit.h"

#define assert_name(call, wanted)                                                                  \
    do {                                                                                           \
        AUTO_FREE char *name = (call);                                                             \
        assert_string_equal(name ? name : "(none)", wanted);                                       \
    } while (0)
#define assert_address(address, wanted)                                                            \
    assert_name(name_of_address(names, ANY_SPACE, address), wanted)
#define assert_line(address, wanted)                                                               \
    assert_name(name_of_range(names, ANY_SPACE, address, 64), wanted)

static uint64_t add_type(struct catalog *catalog, const char *name, enum type_kind kind,
                         uint64_t size, uint64_t element) {
    return catalog_add_type(catalog, &(struct type_row){name, kind, size, element});
}

static void add_member(struct catalog *catalog, uint64_t owner, const char *name, uint64_t offset,
                       uint64_t type) {
    catalog_add_member(catalog, &(struct member_row){owner, type, name, 8 * offset,
                                                     8 * catalog_type(catalog, type)->size});
}

static void add_global(struct catalog *catalog, uint64_t space, const char *name, uint64_t start,
                       uint64_t size, uint64_t type) {
    uint64_t variable = catalog_add_variable(catalog, &(struct variable_row){0, name, size, type});
    catalog_add_block(catalog, &(struct block_row){space, start, size, variable, 0, type});
}

static void add_heap_block(struct catalog *catalog, const char *site, uint64_t start, uint64_t size,
                           uint64_t type) {
    catalog_add_block(catalog,
                      &(struct block_row){1, start, size, 0,
                                          catalog_intern_site(catalog, &(struct site_row){site}),
                                          type, catalog_last_id(catalog, TABLE_BLOCKS)});
}

static void describe_program(struct catalog *catalog) {
    uint64_t word = add_type(catalog, "long", TYPE_SCALAR, 8, 0);
    uint64_t slot = add_type(catalog, "struct slot", TYPE_STRUCT, 16, 0);
    add_member(catalog, slot, "misses", 8, word);
    add_member(catalog, slot, "hits", 0, word);
    uint64_t inside = add_type(catalog, "__pthread_mutex_s", TYPE_STRUCT, 40, 0);
    add_member(catalog, inside, "__lock", 0, word);
    uint64_t mutex = add_type(catalog, "pthread_mutex_t", TYPE_STRUCT, 40, 0);
    add_member(catalog, mutex, "__data", 0, inside);
    uint64_t either = add_type(catalog, "", TYPE_UNION, 8, 0);
    add_member(catalog, either, "number", 0, word);
    add_member(catalog, either, "pointer", 0, word);
    uint64_t rest = add_type(catalog, "long[]", TYPE_ARRAY, 0, word);
    uint64_t server = add_type(catalog, "server", TYPE_STRUCT, 88, 0);
    catalog_add_member(catalog, &(struct member_row){server, slot, "slot", 0, 128, .is_base = 1});
    add_member(catalog, server, "lock", 16, mutex);
    add_member(catalog, server, "value", 56, either);
    catalog_add_member(catalog, &(struct member_row){server, word, "ready", 512, 1});
    catalog_add_member(catalog, &(struct member_row){server, word, "state", 513, 10});
    add_member(catalog, server, "tail", 88, rest);

    add_global(catalog, 1, "stats", 0x1000, 16, slot);
    add_global(catalog, 1, "flag\n", 0x1010, 8, word);
    add_global(catalog, 1, "slots", 0x2000, 256, add_type(catalog, "", TYPE_ARRAY, 256, slot));
    add_global(catalog, 1, "buffer", 0x3000, 4096, 0);
    add_global(catalog, 1, "main", 0x4000, 88, server);
    add_heap_block(catalog, "grow at a.c:3", 0x10000, 64, slot);
    add_heap_block(catalog, "start at a.c:9", 0x10100, 800, server);
    add_heap_block(catalog, "read at b.c:1", 0x11000, 32, 0);
    add_heap_block(catalog, "read at b.c:1", 0x11000, 32, 0);
    add_heap_block(catalog, "parse at c.c:2", 0x11010, 16, slot);
    catalog_add_mapping(catalog, &(struct mapping_row){1, 0x10000, 0x20000, .path = "[heap]"});
    catalog_add_mapping(catalog,
                        &(struct mapping_row){1, 0x30000, 0x40000, 0x1000, .path = "/lib/libc.so"});
}

#define NAMES_OF_PROGRAM                                                                           \
    CLEANUP(catalog_cleanup) struct catalog *catalog = catalog_create();                           \
    describe_program(catalog);                                                                     \
    CLEANUP(names_cleanup) struct names *names = names_create(catalog)

TEST(addresses_are_field_paths) {
    NAMES_OF_PROGRAM;
    uint64_t libc = catalog_add_module(catalog, &(struct module_row){"/lib/libc.so.6"});
    uint64_t lock = catalog_add_variable(catalog, &(struct variable_row){libc, "lock", 4});
    catalog_add_block(catalog, &(struct block_row){1, 0x38000, 4, lock});
    assert_name(name_of_lock(names, ANY_SPACE, 0x38000), "lock (in libc.so.6)");
    assert_address(0x1008, "stats.misses");
    assert_address(0x1010, "flag\\x0a");
    assert_address(0x2030, "slots[3].hits");
    assert_address(0x2034, "slots[3].hits+0x4");
    assert_address(0x3000, "buffer");
    assert_address(0x3fff, "buffer+0xfff");
    assert_address(0x4008, "main.misses");
    assert_address(0x4010, "main.lock");
    assert_address(0x4018, "main.lock+0x8");
    assert_name(name_of_lock(names, ANY_SPACE, 0x4010), "main.lock");
    assert_address(0x4038, "main.value");
    assert_address(0x4040, "main.ready..state");
    assert_address(0x4041, "main.state");
    assert_address(0x4048, "main+0x48");
    assert_address(0x10028, "slot[2].misses (from grow at a.c:3)");
    assert_address(0x10100 + 88 + 80, "server.tail[10] (from start at a.c:9)");
    assert_address(0x11008, "heap block+0x8 (from read at b.c:1)");
    assert_address(0x12000, "[heap]");
    assert_address(0x30010, "libc.so+0x1010");
    assert_address(0xffffffff81000000, "[kernel]");
    assert_address(0x1018, "(none)");
}

TEST(heap_blocks_are_named_for_a_sentence) {
    NAMES_OF_PROGRAM;
    uint64_t word = add_type(catalog, "long", TYPE_SCALAR, 8, 0);
    uint64_t counted =
        add_type(catalog, "std::_Sp_counted_ptr_inplace<Pair<int, int>, A>", TYPE_STRUCT, 24, 0);
    catalog_add_block(catalog, &(struct block_row){1, 0x13000, 64, .type = word, .serial = 1,
                                                   .name = "pool.runs"});
    catalog_add_block(catalog, &(struct block_row){1, 0x13008, 8, .type = word});
    catalog_add_block(catalog, &(struct block_row){1, 0x14000, 24, .type = counted});
    catalog_add_block(
        catalog,
        &(struct block_row){1, 0x13010, 8, .type = add_type(catalog, "later", TYPE_STRUCT, 8, 0)});
    assert_address(0x13008, "pool.runs[1]");
    assert_address(0x13010, "pool.runs[2] or later");
    assert_address(0x14008, "control block of std::shared_ptr<Pair<int, int>>");
    assert_name(name_without_sites("a (from f (x.c:9)), b (from operator() (x.c:1))"), "a, b");
    assert_int_equal(heap_origin_of(names, "slot[2]", 0x10020, 1).count, 1);
    assert_true(heap_origin_of(names, "[heap]", 0x12000, 1).is_on_heap);
    assert_false(heap_origin_of(names, "stats", 0x1000, 1).is_on_heap);
}

TEST(lines_and_pages_are_what_they_hold) {
    NAMES_OF_PROGRAM;
    assert_line(0x1000, "stats, flag\\x0a");
    assert_line(0x2040, "slots[4..7]");
    assert_line(0x3040, "buffer+0x40");
    assert_line(0x4040, "main.ready..state");
    assert_line(0x30040, "libc.so");
    assert_name(name_of_range(names, ANY_SPACE, 0, 1 << 21), "stats, flag\\x0a, slots, ...");
    assert_name(name_of_range(names, ANY_SPACE, 0x10000, 8192),
                "slot (from grow at a.c:3), server (from start at a.c:9), "
                "heap block (from read at b.c:1) or ...");
    assert_name(name_of_range(names, ANY_SPACE, UINT64_MAX - 5, 64), "[kernel]");
}

TEST(no_owner_is_shown_as_the_only_one) {
    NAMES_OF_PROGRAM;
    add_global(catalog, 2, "other", 0x1008, 8, 0);
    add_global(catalog, 3, "buffer", 0x3000, 4096, 0);
    catalog_add_mapping(catalog, &(struct mapping_row){2, 0x2000, 0x3000, .path = "[stack]"});
    assert_address(0x11018,
                   "heap block+0x18 (from read at b.c:1) or slot.misses (from parse at c.c:2)");
    assert_address(0x1008, "stats.misses or other");
    assert_name(name_of_address(names, ONE_SPACE(2), 0x1008), "other");
    assert_address(0x2000, "slots[0].hits or [stack]");
    assert_address(0x3008, "buffer+0x8");
}

TEST(tables_label_any_object_of_a_known_shape) {
    struct writer *writer = begin_experiment("shapes.mobj");
    struct catalog *catalog = writer_catalog(writer);
    describe_program(catalog);
    catalog_add_process(catalog, &(struct process_row){.pid = 200, .name = "client"});
    catalog_add_space(catalog, &(struct space_row){.process = 2});
    catalog_add_thread(catalog, &(struct thread_row){0, 2, 200, 1, .name = "sender"});
    add_global(catalog, 2, "other", 0x1000, 16, 0);
    for (uint64_t space = 1; space <= 2; space++) {
        catalog_add_mapping(catalog,
                            &(struct mapping_row){space, 0x9000, 0xa000, 0, 1, 5, 1, "/shm"});
        add_events(writer, 1, KIND_CLOCK, {COLUMN_VADDR, 0x9000}, {COLUMN_SPACE, space},
                   {COLUMN_THREAD, space});
    }
    add_events(writer, 5, KIND_CLOCK, {COLUMN_VADDR, 0x1008});
    add_events(writer, 3, KIND_CLOCK, {COLUMN_VADDR, 0x1000}, {COLUMN_SPACE, 2},
               {COLUMN_THREAD, 2});
    end_experiment(writer);
    CLEANUP(analysis_cleanup)
    struct analysis *analysis = open_experiments(
        "shapes.mobj", "mobj_define VA_L2 VADDR>255?VADDR>>6:-1\nmobj_define T (PID*1000)+THRID");
    const char *cases[][2] = {
        {"Vaddr", "0x1008(stats.misses)=5; 0x1000(other)=3; 0x9000(shm+0x0)=2"},
        {"VA_L2", "0x40(stats, flag\\x0a or other)=8; 0x240(shm)=2"},
        {"T", "100001(main)=6; 200001(sender)=4"},
        {"THRID", "1(main or sender)=10"},
        {"PID", "100(server)=6; 200(client)=4"},
        {"VADDR&0xff", "0x0=5; 0x8=5"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(rows_of(analysis, QUERY(BY(cases[i][0]), .metrics = "samples")),
                            cases[i][1]);
    assert_contains(notes_of(analysis, QUERY(BY("VA_L2"))), "1 row mixes address spaces");
    assert_string_equal(notes_of(analysis, QUERY(BY("VA_L2", "Process"))), "");
    assert_string_equal(notes_of(analysis, QUERY(BY("Vaddr"))), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_are_field_paths),
        cmocka_unit_test(heap_blocks_are_named_for_a_sentence),
        cmocka_unit_test(lines_and_pages_are_what_they_hold),
        cmocka_unit_test(no_owner_is_shown_as_the_only_one),
        cmocka_unit_test(tables_label_any_object_of_a_known_shape),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Better layouts for made-up structs.
#include "support/unit.h"
#include "views/packing/proposal.h"

#include <string.h>

struct field {
    const char *name, *type;
    uint64_t offset, size, length; // the size of one element, where it has a length
    bool is_hot;
    thread_set users, writers;
};

static uint64_t type_of(struct catalog *catalog, const struct field *field) {
    uint64_t kind = strchr(field->type, '*') ? TYPE_POINTER : TYPE_SCALAR;
    uint64_t type =
        catalog_intern_type(catalog, &(struct type_row){field->type, kind, field->size});
    AUTO_FREE char *array = format_string("%s[%d]", field->type, (int)field->length);
    return field->length
               ? catalog_intern_type(catalog, &(struct type_row){array, TYPE_ARRAY,
                                                                 field->size * field->length, type})
               : type;
}

// The fields end with a zeroed one.
static struct proposal propose(uint64_t size, bool has_many_instances, const struct field *fields) {
    CLEANUP(catalog_cleanup) struct catalog *catalog = catalog_create();
    size_t count = 0;
    for (; fields[count].name; count++)
        type_of(catalog, &fields[count]);
    CLEANUP(struct_usage_deinit)
    struct struct_usage usage = {
        catalog, catalog_add_type(catalog, &(struct type_row){"thing", TYPE_STRUCT, size}), 64,
        .has_many_instances = has_many_instances};
    for (const struct field *field = fields; field->name; field++)
        catalog_add_member(catalog, &(struct member_row){usage.type, type_of(catalog, field),
                                                         field->name, 8 * field->offset,
                                                         8 * field->size * (field->length ?: 1)});
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(&usage.members,
                   (struct member_use){catalog_member(catalog, i + 1), 0, fields[i].is_hot,
                                       fields[i].users, fields[i].writers});
    return propose_layout(&usage);
}

#define PROPOSE(size, many, ...) propose(size, many, (struct field[]){__VA_ARGS__, {0}})

TEST(cold_fields_leave_an_array) {
    AUTO_PROPOSAL struct proposal proposal =
        PROPOSE(128, true, {"flag", "char", 0, 1, 0, true}, {"name", "char", 1, 1, 111},
                {"next", "thing *", 112, 8}, {"mass", "double", 120, 8, 0, true});
    assert_string_equal(proposal.definition.bytes, "struct thing { // 16 bytes\n"
                                                   "    double mass; // hot\n"
                                                   "    char flag; // hot\n"
                                                   "};\n"
                                                   "struct thing_cold { // 120 bytes; keep these "
                                                   "in an array of their own, with the same index\n"
                                                   "    struct thing *next;\n"
                                                   "    char name[111];\n"
                                                   "};\n");
    assert_int_equal(proposal.lines_before, 128);
    assert_int_equal(proposal.lines_after, 16);
    assert_int_equal(proposal.hot.count, 2);
    assert_string_equal(proposal.hot.items[1].name, "flag");
    assert_int_equal(proposal.hot.items[1].old_offset, 0);
    assert_int_equal(proposal.hot.items[1].offset, 8);
}

TEST(holes_are_closed) {
    AUTO_PROPOSAL struct proposal proposal =
        PROPOSE(24, true, {"a", "char", 0, 1, 0, true}, {"b", "long", 8, 8, 0, true},
                {"c", "int", 16, 4, 0, true});
    assert_false(proposal.splits);
    assert_int_equal(proposal.size_after, 16);
}

TEST(hot_fields_of_one_instance_come_together) {
    AUTO_PROPOSAL struct proposal proposal =
        PROPOSE(216, false, {"a", "long", 0, 8, 0, true, 1}, {"log", "char", 8, 1, 200},
                {"b", "long", 208, 8, 0, true, 1});
    assert_false(proposal.splits);
    assert_int_equal(proposal.lines_before, 2);
    assert_int_equal(proposal.lines_after, 1);
}

TEST(writers_and_readers_get_lines_of_their_own) {
    AUTO_PROPOSAL struct proposal proposal = PROPOSE(
        32, false, {"head", "long", 0, 8, 0, true, 1, 1}, {"tail", "long", 8, 8, 0, true, 2, 2},
        {"mask", "long", 16, 8, 0, true, 3}, {"pushes", "long", 24, 8, 0, true, 1, 1});
    assert_string_equal(proposal.definition.bytes, "struct thing { // 192 bytes\n"
                                                   "    alignas(64) long head; // hot\n"
                                                   "    long pushes; // hot\n"
                                                   "    alignas(64) long tail; // hot\n"
                                                   "    alignas(64) long mask; // hot\n"
                                                   "};\n");
}

TEST(a_good_layout_is_left_alone) {
    struct proposal proposals[] = {
        PROPOSE(16, true, {"x", "double", 0, 8, 0, true}, {"y", "double", 8, 8, 0, true}),
        // padded against false sharing: by alignment, and by a member
        PROPOSE(64, false, {"count", "long", 0, 8, 0, true, 3, 3}),
        PROPOSE(72, false, {"a", "long", 0, 8, 0, true, 1, 1}, {"pad", "char", 8, 1, 56},
                {"b", "long", 64, 8, 0, true, 2, 2}),
        PROPOSE(8, true, {"damaged", "long", 64, 8, 0, true}),
    };
    for (size_t i = 0; i < COUNT_OF(proposals); i++)
        assert_int_equal(proposals[i].definition.length, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cold_fields_leave_an_array),
        cmocka_unit_test(holes_are_closed),
        cmocka_unit_test(hot_fields_of_one_instance_come_together),
        cmocka_unit_test(writers_and_readers_get_lines_of_their_own),
        cmocka_unit_test(a_good_layout_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

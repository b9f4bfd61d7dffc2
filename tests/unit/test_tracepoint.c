// Tracepoints' ids and fields, from a format's text and from the running kernel.
#include "base/text.h"
#include "perf/tracepoint.h"
#include "support/unit.h"

#include <unistd.h>

#define FIELDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char format[] = "name: sched_waking\nID: 358\nformat:\n"
                             "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
                             "\tfield:char comm[16];\toffset:8;\tsize:16;\tsigned:0;\n"
                             "\tfield:pid_t pid;\toffset:24;\tsize:4;\tsigned:1;\n"
                             "\tfield:void * lock;\toffset:32;\tsize:8;\tsigned:0;\n";

TEST(fields_are_found_by_their_whole_names) {
    struct tracepoint found;
    assert_ok(tracepoint_parse(format, FIELDS("lock", "pid"), &found));
    assert_int_equal(found.id, 358);
    uint32_t raw[10] = {[1] = 7, [6] = 1234, [7] = 99, [8] = 0x40, [9] = 0xffff8880};
    uint64_t value;
    assert_true(tracepoint_read(found.fields[0], raw, sizeof raw, &value));
    assert_int_equal(value, 0xffff888000000040);
    assert_true(tracepoint_read(found.fields[1], raw, sizeof raw, &value));
    assert_int_equal(value, 1234);
    assert_false(tracepoint_read(found.fields[0], raw, sizeof raw - 1, &value));
    assert_false(tracepoint_read(found.fields[2], raw, sizeof raw, &value));
}

TEST(what_is_not_a_number_is_refused) {
    struct tracepoint found;
    assert_fails(tracepoint_parse(format, FIELDS("id"), &found), "no number called id");
    assert_fails(tracepoint_parse(format, FIELDS("comm[16]"), &found), "no number called comm");
    assert_fails(tracepoint_parse("name: x\n", FIELDS("pid"), &found), "no id");
}

TEST(the_kernel_is_asked_and_no_mount_is_left) {
    need("wakers");
    AUTO_TEXT struct text before = {0};
    AUTO_TEXT struct text after = {0};
    assert_ok(text_read_file(&before, "/proc/self/mountinfo", SIZE_MAX));
    struct tracepoint found;
    assert_ok(tracepoint_find("sched/sched_waking", FIELDS("pid"), &found));
    assert_int_equal(found.fields[0].size, sizeof(pid_t));
    assert_fails(tracepoint_find("sched/none", FIELDS("pid"), &found), "no tracepoint sched/none");
    assert_ok(text_read_file(&after, "/proc/self/mountinfo", SIZE_MAX));
    assert_string_equal(before.bytes, after.bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_are_found_by_their_whole_names),
        cmocka_unit_test(what_is_not_a_number_is_refused),
        cmocka_unit_test(the_kernel_is_asked_and_no_mount_is_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

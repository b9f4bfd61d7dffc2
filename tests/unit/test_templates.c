// Argument lists in C++ and Rust names.
#include "base/templates.h"
#include "support/unit.h"

#define LONG "first_argument, second_argument, third_argument"

static void assert_becomes(char *(*change)(const char *), const char *name, const char *wanted) {
    AUTO_FREE char *changed = change(name);
    assert_string_equal(changed, wanted ?: name);
}

TEST(only_long_lists_are_abridged) {
    static const char *const cases[][2] = {
        {"std::vector<std::pair<int, long> >::size"},
        {"<Unknown>"},
        {"operator<<(" LONG " >"},
        {"cut_off<" LONG},
        {"a < " LONG " > b"},
        {"map<" LONG ">::find", "map<...>::find"},
        {"a<int, b<" LONG "> > or c<" LONG ">", "a<int, b<...> > or c<...>"},
        {"<Box<fn(" LONG ") -> u8> as Drop>::drop", "<Box<...> as Drop>::drop"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_becomes(abridge_templates, cases[i][0], cases[i][1]);
}

TEST(lists_and_the_brackets_of_paths_are_stripped) {
    assert_becomes(strip_templates, "std::lock_guard<std::mutex>::lock_guard",
                   "std::lock_guard::lock_guard");
    assert_becomes(strip_templates, "<std::Mutex<Vec<u8>>>::lock", "std::Mutex::lock");
    assert_becomes(strip_templates, "", NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_long_lists_are_abridged),
        cmocka_unit_test(lists_and_the_brackets_of_paths_are_stripped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// SQLite's integers are signed, so an address from 2^63 up is negative there. These see past that.
#include "sql/events.h"

#include "labels/labels.h"

#include <inttypes.h>

// False, with the result set, when an argument is NULL or is no integer.
static bool read_unsigned(sqlite3_context *call, sqlite3_value *argument, uint64_t *value) {
    int type = sqlite3_value_type(argument);
    *value = (uint64_t)sqlite3_value_int64(argument);
    if (type == SQLITE_INTEGER ||
        (type == SQLITE_TEXT && parse_number((const char *)sqlite3_value_text(argument), value)))
        return true;
    if (type != SQLITE_NULL)
        sqlite3_result_error(
            call, "a value is not a whole number; write a large one in hex, or in quotes", -1);
    return false;
}

static void format_unsigned(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    uint64_t value;
    if (read_unsigned(call, arguments[0], &value))
        sqlite3_result_text(call, format_string(sqlite3_user_data(call), value), -1, free);
}

// The user data holds the results for less, equal and greater.
static void compare_unsigned(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    const int *results = sqlite3_user_data(call);
    uint64_t left, right;
    if (read_unsigned(call, arguments[0], &left) && read_unsigned(call, arguments[1], &right))
        sqlite3_result_int(call, results[1 + THREE_WAY(left, right)]);
}

static void destroy_labeler(void *labeler) {
    labeler_destroy(labeler);
}

static void label(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    const char *object = (const char *)sqlite3_value_text(arguments[0]);
    struct labeler *kept = sqlite3_get_auxdata(call, 0), *labeler = kept;
    uint64_t key;
    if (!object || !read_unsigned(call, arguments[1], &key))
        return;
    CLEANUP(error_cleanup)
    struct error *error = kept ? NULL : analysis_labeler(sqlite3_user_data(call), object, &labeler);
    if (error) {
        sqlite3_result_error(call, error->message, -1);
        return;
    }
    sqlite3_result_text(call, label_of(labeler, key, ANY_SPACE), -1, free);
    if (!kept)
        sqlite3_set_auxdata(call, 0, labeler, destroy_labeler);
}

void sql_add_functions(sqlite3 *database, struct analysis *analysis) {
    static const struct {
        const char *name;
        int results[3];
    } comparisons[] = {{"ucmp", {-1, 0, 1}},
                       {"ult", {1, 0, 0}},
                       {"ule", {1, 1, 0}},
                       {"ugt", {0, 0, 1}},
                       {"uge", {0, 1, 1}}};
    int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        sqlite3_create_function(database, comparisons[i].name, 2, flags,
                                (void *)comparisons[i].results, compare_unsigned, NULL, NULL);
    sqlite3_create_function(database, "hex64", 1, flags, "0x%" PRIx64, format_unsigned, NULL, NULL);
    sqlite3_create_function(database, "udec", 1, flags, "%" PRIu64, format_unsigned, NULL, NULL);
    sqlite3_create_function(database, "label", 2, flags, analysis, label, NULL, NULL);
}

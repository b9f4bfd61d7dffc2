#include "diagnose/words.h"

#include "labels/names.h"

#include <inttypes.h>

char *thread_name(const struct survey *survey, uint64_t uid) {
    const struct map_entry *row = map_find(&survey->thread_rows, uid, 0);
    return row ? name_of_row(survey->catalog, TABLE_THREADS, row->number) : NULL;
}

char *thread_phrase(const struct survey *survey, uint64_t uid) {
    AUTO_FREE char *name = thread_name(survey, uid);
    return name ? format_string("%s (%" PRIu64 ")", name, uid)
                : format_string("thread %" PRIu64, uid);
}

struct shown show_counted(uint64_t count, const char *noun) {
    struct shown shown;
    snprintf(shown.text, sizeof shown.text, "%.17s %.12s%s", show_count(count).text, noun,
             count == 1 ? "" : "s");
    return shown;
}

uint64_t roughly(uint64_t number) {
    uint64_t unit = 1;
    while (number / unit >= 100)
        unit *= 10;
    return (number + unit / 2) / unit * unit;
}

struct shown show_rough_bytes(uint64_t bytes) {
    uint64_t unit = 1;
    while (bytes / unit >= 1000)
        unit *= 1024;
    return show_bytes(bytes / unit < 10 ? bytes : roughly((bytes + unit / 2) / unit) * unit);
}

char *finding_subject(const struct finding *finding, const char *noun) {
    AUTO_FREE char *name = name_without_sites(finding->object ?: "");
    if (*name && !name_is_nameless(name))
        return format_string("`%s`", name);
    return format_string("the %s at 0x%" PRIx64 "%s%s", noun, finding->address.number,
                         *name ? " in " : "", *name && *name != '[' ? "a heap block" : name);
}

#include "support/unit.h"

#include "base/array.h"

#include <ftw.h>
#include <string.h>
#include <unistd.h>

static char *scratch_folder;
static string_list paths;

void check_ok(struct error *error, const char *file, int line) {
    if (!error)
        return;
    print_error("%s:%d: %s\n", file, line, error->message);
    error_destroy(error);
    _fail(file, line);
}

void check_fails(struct error *error, const char *part_of_message, const char *file, int line) {
    int matches = error && strstr(error->message, part_of_message);
    if (!matches)
        print_error("%s:%d: wanted an error with \"%s\", got: %s\n", file, line, part_of_message,
                    error ? error->message : "success");
    error_destroy(error);
    if (!matches)
        _fail(file, line);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_scratch_folder(void) {
    nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static const char *kept_path(const char *folder, const char *name) {
    ARRAY_PUSH(&paths, format_string("%s/%s", folder, name));
    return paths.items[paths.count - 1];
}

const char *scratch_path(const char *name) {
    if (!scratch_folder) {
        scratch_folder = format_string("%s/mobj-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");
        assert_non_null(mkdtemp(scratch_folder));
        atexit(remove_scratch_folder);
    }
    return kept_path(scratch_folder, name);
}

const char *shared_path(const char *name) {
    const char *path = kept_path(getenv("MOBJ_SHARED") ?: "../shared", name);
    return access(path, R_OK) == 0 ? path : NULL;
}

uint64_t random_next(uint64_t *seed) {
    uint64_t mixed = *seed += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

uint64_t random_below(uint64_t *seed, uint64_t bound) {
    return random_next(seed) % bound;
}

size_t case_count(size_t usual) {
    return getenv("MOBJ_SANITIZED") ? usual / 3 : usual;
}

#include "importing.h"

#include "base/clock.h"
#include "base/same_file.h"
#include "base/text.h"
#include "import/csv/csv.h"
#include "import/perf/perf_data.h"
#include "temporary.h"
#include "verb.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BAR_WIDTH = 30
};

struct progress {
    uint64_t drawn_at;
    bool drawn;
};

static void draw_progress(void *context, uint64_t done, uint64_t total) {
    struct progress *progress = context;
    if (monotonic_now() - progress->drawn_at < 100 * MILLISECOND)
        return;
    *progress = (struct progress){monotonic_now(), true};
    fputs("\r\033[Kimporting ", stderr);
    if (total) {
        char bar[BAR_WIDTH + 1] = {0};
        memset(bar, '#', min_u64(done, total) * BAR_WIDTH / total);
        fprintf(stderr, "[%-*s] %3d%% ", BAR_WIDTH, bar, (int)(min_u64(done, total) * 100 / total));
    }
    fputs(show_bytes(done).text, stderr);
}

static ssize_t read_head(int descriptor, char head[IMPORT_HEAD_SIZE]) {
    ssize_t size = 0;
    for (ssize_t got; size < IMPORT_HEAD_SIZE &&
                      (got = read(descriptor, head + size, (size_t)(IMPORT_HEAD_SIZE - size)));
         size += got)
        if (got < 0)
            return -1;
    return size;
}

// perf record --threads and --kcore write a folder, whose file `data` has the header.
static char *file_to_read(const char *path) {
    struct stat status;
    bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    char *header = format_string("%s/data", path);
    if (is_folder && access(header, F_OK) == 0)
        return header;
    free(header);
    return copy_string(path);
}

bool is_perf_data(const char *given) {
    AUTO_FREE char *path = file_to_read(given);
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return false;
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    char head[IMPORT_HEAD_SIZE];
    return read_head(file, head) == sizeof head && perf_data_recognize(head, sizeof head);
}

static bool is_same_file(int descriptor, const char *path) {
    struct stat opened, named;
    return fstat(descriptor, &opened) == 0 && stat(path, &named) == 0 && same_file(&opened, &named);
}

struct error *import_file(const char *input, const char *output, bool overwrite,
                          struct import_result *result) {
    bool is_stdin = strcmp(input, "-") == 0;
    const char *name = is_stdin ? "stdin" : input;
    AUTO_FREE char *path = file_to_read(input);
    AUTO_CLOSE int descriptor = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    char head[IMPORT_HEAD_SIZE];
    ssize_t head_size = descriptor < 0 ? -1 : read_head(descriptor, head);
    if (head_size < 0)
        return error_errno("cannot read %s", name);
    if (is_same_file(descriptor, output))
        return error_usage("%s is the input; choose another name with -o", output);

    CLEANUP(writer_cleanup) struct writer *writer = NULL;
    TRY(writer_create(&(struct writer_options){output, WRITER_WHOLE, overwrite}, &writer));
    remove_at_exit(writer_working_path(writer));
    struct progress progress = {.drawn_at = monotonic_now()};
    struct import_source source = {descriptor,
                                   name,
                                   head,
                                   (size_t)head_size,
                                   isatty(STDERR_FILENO) ? draw_progress : NULL,
                                   &progress,
                                   is_stdin ? NULL : dirname(path)};
    struct import_summary summary = {0};
    struct error *error = perf_data_recognize(head, (size_t)head_size)
                              ? perf_data_import(&source, writer, &summary)
                              : csv_import(&source, writer, &summary);
    if (progress.drawn)
        fputs("\r\033[K", stderr);
    ARRAY_EACH(warning, &summary.warnings)
        say("%s", *warning);
    string_list_deinit(&summary.warnings);
    *result = (struct import_result){summary.samples, summary.with_address};
    return error ? error : writer_finish(writer);
}

// Imports any bytes as a perf.data. What follows each "NEXTFILE" is another file of the folder that
// `perf record --threads` writes. tests/e2e/perf_writer.py writes the seeds.
#include "import/perf/perf_data.h"
#include "support/unit.h"

#include <fcntl.h>
#include <unistd.h>

#define NEXT_FILE "NEXTFILE"

// Returns how many bytes of the input it has used.
static size_t write_part(const char *path, const uint8_t *bytes, size_t size) {
    const uint8_t *next = memmem(bytes, size, NEXT_FILE, strlen(NEXT_FILE));
    size_t length = next ? (size_t)(next - bytes) : size;
    AUTO_CLOSE int file = creat(path, 0600);
    if (write(file, bytes, length) != (ssize_t)length)
        abort();
    return next ? length + strlen(NEXT_FILE) : size;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const char *folder, *output, *paths[3];
    if (!folder) {
        folder = scratch_path(".");
        output = scratch_path("fuzz.mobj");
        paths[0] = scratch_path("data");
        paths[1] = scratch_path("data.0");
        paths[2] = scratch_path("data.1");
    }
    for (size_t i = 0, used = 0; i < COUNT_OF(paths); i++)
        used += write_part(paths[i], bytes + used, size - used);
    AUTO_CLOSE int input = open(paths[0], O_RDONLY);
    CLEANUP(writer_cleanup) struct writer *writer = NULL;
    assert_ok(writer_create(&(struct writer_options){output, WRITER_WHOLE, true}, &writer));
    struct import_summary summary;
    error_destroy(perf_data_import(&(struct import_source){input, "input", .folder = folder},
                                   writer, &summary));
    string_list_deinit(&summary.warnings);
    return 0;
}

// Imports any bytes as a perf.data. tests/e2e/perf_writer.py writes the seeds.
#include "import/perf/perf_data.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    AUTO_CLOSE int input = memfd_create("perf.data", MFD_CLOEXEC);
    if (pwrite(input, bytes, size, 0) != (ssize_t)size)
        abort();
    const char *folder = getenv("TMPDIR");
    AUTO_FREE char *path = format_string("%s/fuzz-%d.mobj", folder ? folder : "/tmp", getpid());
    CLEANUP(writer_cleanup) struct writer *writer = NULL;
    if (writer_create(&(struct writer_options){path, WRITER_WHOLE, true}, &writer))
        abort();
    struct import_summary summary;
    error_destroy(perf_data_import(&(struct import_source){input, "input"}, writer, &summary));
    string_list_deinit(&summary.warnings);
    return 0;
}

// Whatever the CSV importer accepts must make an experiment that opens.
#include "import/csv/csv.h"
#include "store/experiment.h"
#include "support/unit.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *path;
    path = path ?: scratch_path("fuzz.mobj");
    size_t head = min_u64(size, IMPORT_HEAD_SIZE);
    AUTO_CLOSE int input = memfd_create("csv", 0);
    if (pwrite(input, data + head, size - head, 0) != (ssize_t)(size - head))
        abort();
    CLEANUP(writer_cleanup) struct writer *writer = NULL;
    assert_ok(writer_create(&(struct writer_options){path, WRITER_WHOLE, true}, &writer));
    struct import_summary summary = {0};
    CLEANUP(error_cleanup)
    struct error *error =
        csv_import(&(struct import_source){input, "fuzz", data, head}, writer, &summary);
    string_list_deinit(&summary.warnings);
    if (error)
        return 0;
    assert_ok(writer_finish(writer));
    CLEANUP(experiment_cleanup) struct experiment *experiment = NULL;
    assert_ok(experiment_open(&path, 1, &experiment));
    return 0;
}

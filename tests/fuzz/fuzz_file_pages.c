// Any bytes as an SQLite file whose columns are read from its pages. In the seed, row N has 6 N N
// bytes, and pages are small, so there are interior and overflow pages.
#include "store/database.h"
#include "store/file_pages.h"
#include "support/unit.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *path;
    path = path ?: scratch_path("pages");
    AUTO_CLOSE int file = creat(path, 0600);
    struct stat identity;
    if (write(file, data, size) != (ssize_t)size || fstat(file, &identity))
        abort();
    AUTO_FREE char *address = format_string("file:%s?immutable=1", path);
    AUTO_DATABASE sqlite3 *database = NULL;
    if (sqlite3_open_v2(address, &database, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL))
        abort();
    CLEANUP(file_pages_cleanup)
    struct file_pages *pages = file_pages_open(path, &identity, database);
    CLEANUP(page_path_deinit) struct page_path way = {0};
    for (size_t row = 1; pages && row <= 16; row++) {
        AUTO_FREE uint8_t *bytes = allocate(6 * row * row, 1);
        file_pages_read(pages, &way, (int64_t)row, bytes, 6 * row * row);
    }
    return 0;
}

// Reads a finished experiment's columns straight from its SQLite pages.
//
// SQLite takes a system call and two copies for each page of a value. This takes one call and one
// copy for a whole column. It reports no errors: where a file is not as expected it declines, and
// leaves SQLite to read the column or to say what is wrong.
#pragma once

#include "base/memory.h"

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct file_pages; // threads share it

// NULL unless `path` still is the file `identity`, which `database` has open and nobody writes.
struct file_pages *file_pages_open(const char *path, const struct stat *identity,
                                   sqlite3 *database);
void file_pages_destroy(struct file_pages *pages);
DEFINE_CLEANUP(file_pages)

enum {
    PAGE_LEVELS = 5
};

struct page_path { // one thread's last way down the table, for one file; a zeroed one is empty
    uint32_t numbers[PAGE_LEVELS];
    uint8_t *bytes[PAGE_LEVELS];
};

void page_path_deinit(struct page_path *path); // leaves it empty

// Reads the `size` bytes of a row of event_columns. The caller must check them.
bool file_pages_read(const struct file_pages *pages, struct page_path *path, int64_t id,
                     uint8_t *bytes, size_t size);

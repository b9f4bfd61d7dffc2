// What every importer is given, and what it says of its work.
#pragma once

#include "base/array.h"
#include "store/writer.h"

enum {
    IMPORT_HEAD_SIZE = 8
}; // enough to tell the formats apart

struct import_source {
    int descriptor;   // a file, or a pipe; the caller closes it
    const char *name; // for messages
    const void *head; // the bytes that were already read from the descriptor
    size_t head_size;
    // May be NULL. Called after every few megabytes; `total` is 0 for a pipe.
    void (*progress)(void *context, uint64_t done, uint64_t total);
    void *context;
    const char *folder; // that the file lies in, for those that lie beside it; or NULL
};

struct import_summary {
    uint64_t samples, with_address, lost;
    string_list warnings; // for the caller to say, and to free
};

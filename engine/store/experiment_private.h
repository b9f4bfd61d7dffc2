// What experiment.c opens and chunk_reader.c reads.
#pragma once

#include "store/catalog_file.h"
#include "store/clip_range.h"
#include "store/stored_chunk.h"

#include <pthread.h>
#include <sys/stat.h>

struct experiment_file {
    char *path;
    char *name; // for the user, or NULL
    struct id_maps ids;
    // Connections that no reader is using. They stay open, so that the file can be replaced or
    // removed meanwhile.
    ARRAY(sqlite3 *) idle;
    size_t idle_limit;
    struct stat identity;     // as of its first connection
    struct file_pages *pages; // or NULL
    pthread_mutex_t lock;
};

struct experiment {
    struct catalog *catalog;
    struct experiment_file *files;
    size_t file_count;
    ARRAY(struct stored_chunk) chunks;
    struct clip clip;
};

MUST_CHECK struct error *file_borrow_connection(struct experiment_file *file, sqlite3 **out);
void file_return_connection(struct experiment_file *file, sqlite3 *database);

// The name of an experiment while it is written, so that no file is lost and none is left half
// made: a new file is private to its owner, and one that it replaces stays until it is settled.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

enum writer_mode {
    WRITER_LIVE,  // readers may open it meanwhile, and each commit survives a kill
    WRITER_WHOLE, // written under another name, and moved into place when it is finished
};

struct writer_options {
    const char *path;
    enum writer_mode mode;
    bool overwrite;
    bool give_away; // to `owner` and `group`
    uid_t owner;
    gid_t group;
};

struct output_file {
    char *path;      // as asked for
    char *working;   // where the bytes go; NULL once they are removed
    char *displaced; // the file that was at `path`, while it may still be put back
    bool overwrite;
    int claim; // a descriptor whose lock tells others that the file is being recorded, or -1
};

MUST_CHECK struct error *output_file_init(struct output_file *file,
                                          const struct writer_options *options);
// Gives the file its name for good.
MUST_CHECK struct error *output_file_settle(struct output_file *file);
// Removes the file, and puts back what it displaced if that is still there.
void output_file_remove(struct output_file *file);
void output_file_deinit(struct output_file *file);

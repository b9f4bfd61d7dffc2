// Writes an experiment file: events in column chunks, and the catalog as it grows.
#pragma once

#include "base/clock.h"
#include "store/catalog.h"
#include "store/event.h"
#include "store/output_file.h"

#define INTERVAL_SLICE (100 * MILLISECOND) // intervals are cut at its multiples

struct writer;

// Fails with system_code EEXIST when the path is taken and `overwrite` is not set.
MUST_CHECK struct error *writer_create(const struct writer_options *options, struct writer **out);
// Without writer_finish, a live file stays as last committed and a whole one is removed.
void writer_destroy(struct writer *writer);
DEFINE_CLEANUP(writer)

struct catalog *writer_catalog(struct writer *writer); // the writer owns it

// Where the bytes are until writer_finish, for a signal handler to remove.
const char *writer_working_path(const struct writer *writer);

// Events may come in any order of time.
MUST_CHECK struct error *writer_add(struct writer *writer, const struct event *event);
// Adds an interval from TSTAMP to `end` in slices cut at multiples of 100 ms, filling in EVT_TIME
// and WAIT_TIME. `began` is earlier than TSTAMP when the interval's first part is already written.
MUST_CHECK struct error *writer_add_interval(struct writer *writer, const struct event *event,
                                             uint64_t began, uint64_t end);
// Keeps bytes, such as a source file, under a name. A second call with the name does nothing.
MUST_CHECK struct error *writer_attach(struct writer *writer, const char *name, const void *bytes,
                                       size_t size);
// Drops the chunks that end before `tstamp`, and reuses their space.
MUST_CHECK struct error *writer_forget_before(struct writer *writer, uint64_t tstamp);

// Makes all that was added so far visible and safe from a kill. A recorder calls it about every
// 250 ms. After a failure, such as a full disk, every later call fails too.
MUST_CHECK struct error *writer_commit(struct writer *writer);
// Marks the experiment complete and leaves one file.
MUST_CHECK struct error *writer_finish(struct writer *writer);
// Removes the file of a recording that never started; before the first commit, that puts back a
// file that it replaced. The writer must still be destroyed.
void writer_discard(struct writer *writer);

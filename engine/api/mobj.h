// libmobj: reads the experiments that `mobj record` and `mobj import` write.
// Build with `pkg-config --cflags --libs mobj`. The manual is library.md.
//
// The library never exits, prints or aborts, and reads no .er.rc unless asked to. Any thread may
// call any function; the calls on one experiment, and on its streams, take turns.
//
// A function that can fail returns NULL on success, and else an error that the caller frees.
// Lists and expressions are written as on mobj's command line.
#ifndef MOBJ_H
#define MOBJ_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The structures that the Arrow C data and stream interfaces lay down. Their guards let this header
// stand beside Arrow's own.
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};

#endif

const char *mobj_version(void); // such as "1.0.0"

typedef struct mobj_error mobj_error;

enum mobj_cause {
    MOBJ_CAUSE_FAILURE = 1, // the work could not be done: a missing or damaged file
    MOBJ_CAUSE_USAGE = 2,   // the call was wrong: an expression, a name
    MOBJ_CAUSE_MEMORY = 3,
};

enum mobj_cause mobj_error_cause(const mobj_error *error);
const char *mobj_error_message(const mobj_error *error); // lasts as long as the error
void mobj_error_free(mobj_error *error);                 // accepts NULL

typedef struct mobj_experiment mobj_experiment;

// Opens one or more files as one experiment, with the built-in objects.
mobj_error *mobj_open(const char *const *paths, size_t count, mobj_experiment **out);
// Accepts NULL. The experiment's streams go on working.
void mobj_close(mobj_experiment *experiment);
// What one question may use. 0 threads is one for each CPU, and 0 bytes is most of what is free.
mobj_error *mobj_limit(mobj_experiment *experiment, unsigned threads, uint64_t bytes);
// Reads all the events, to find damage now and not in the middle of a stream.
mobj_error *mobj_verify(mobj_experiment *experiment);

mobj_error *mobj_define(mobj_experiment *experiment, const char *name, const char *expression);
mobj_error *mobj_load_rc(mobj_experiment *experiment, const char *path);
mobj_error *mobj_load_machine(mobj_experiment *experiment, const char *model);

// These two give a stream, which the caller releases. Its schema's metadata has JSON under the key
// "mobj", with the notes that say what the answer lacks. Any string may be NULL, for the default.

// The table of `mobj report`. `sort` is a metric or "name", and a - before it turns the order
// round. A limit of 0 is all rows.
mobj_error *mobj_report(mobj_experiment *experiment, const char *by, const char *filter,
                        const char *metrics, const char *sort, uint64_t limit,
                        struct ArrowArrayStream *out);
// A row for each event, with the columns of `mobj export`. `columns`, a list of tokens or
// expressions that may be empty, replaces the usual tokens.
mobj_error *mobj_events(mobj_experiment *experiment, const char *by, const char *filter,
                        const char *metrics, const char *columns, struct ArrowArrayStream *out);

// These two give JSON, which the caller frees with free().

// What `mobj diagnose --format json --limit 0` prints. The filter may be NULL.
mobj_error *mobj_diagnose(mobj_experiment *experiment, const char *filter, char **json);
// What `mobj info --format json` prints, and "objects": the expression of each, by name.
mobj_error *mobj_info(mobj_experiment *experiment, char **json);

#ifdef __cplusplus
}
#endif

#endif

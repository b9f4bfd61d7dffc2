#include "api/arrow_stream.h"

#include <errno.h>

struct stream {
    struct mobj_experiment *handle;
    struct row_source *source;
    char *about;
    uint64_t rows_given;
    struct error *error; // the first, which ends it
    void *out;           // of the call in progress
};

void row_source_destroy(struct row_source *source) {
    source->deinit(source);
    ARRAY_EACH(field, &source->fields)
        free(field->name);
    ARRAY_FREE(&source->fields);
    free(source);
}

static int run(struct ArrowArrayStream *public, handle_work *work, void *out) {
    struct stream *stream = public->private_data;
    stream->out = out;
    if (!stream->error)
        stream->error = handle_run(stream->handle, work, stream);
    return !stream->error ? 0 : stream->error->system_code == ENOMEM ? ENOMEM : EIO;
}

static struct error *make_schema(struct mobj_experiment *handle, void *context) {
    (void)handle;
    const struct stream *stream = context;
    arrow_schema_init(stream->out, &stream->source->fields, stream->about);
    return NULL;
}

static struct error *make_batch(struct mobj_experiment *handle, void *context) {
    (void)handle;
    struct stream *stream = context;
    CLEANUP(arrow_batch_cleanup)
    struct arrow_batch *batch =
        arrow_batch_create(stream->source->fields.count, stream->rows_given > 0);
    size_t rows;
    TRY(stream->source->fill(stream->source, batch, &rows));
    if (rows)
        arrow_batch_finish(TAKE(batch), rows, stream->out);
    stream->rows_given += rows;
    return NULL;
}

static int get_schema(struct ArrowArrayStream *public, struct ArrowSchema *out) {
    *out = (struct ArrowSchema){0};
    return run(public, make_schema, out);
}

static int get_next(struct ArrowArrayStream *public, struct ArrowArray *out) {
    *out = (struct ArrowArray){0};
    return run(public, make_batch, out);
}

static const char *get_last_error(struct ArrowArrayStream *public) {
    const struct stream *stream = public->private_data;
    return stream->error ? stream->error->message : NULL;
}

static struct error *drop_source(struct mobj_experiment *handle, void *source) {
    (void)handle;
    row_source_destroy(source);
    return NULL;
}

static void release(struct ArrowArrayStream *public) {
    struct stream *stream = public->private_data;
    handle_destroy_error(handle_run(stream->handle, drop_source, stream->source));
    handle_destroy_error(stream->error);
    handle_release(stream->handle);
    free(stream->about);
    free(stream);
    public->release = NULL;
}

void arrow_stream_init(struct ArrowArrayStream *out, struct mobj_experiment *handle,
                       struct row_source *source, json_t *about) {
    handle_add_warnings(handle, about);
    struct stream *stream = NEW(struct stream);
    *stream = (struct stream){handle, source, json_text(about)};
    json_decref(about);
    handle->references++;
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, stream};
}

#include "import/perf/folder.h"

#include <errno.h>
#include <fcntl.h>

enum {
    FILE_LIMIT = 4096,
    TURN_BYTES = 256 << 10,
};

struct part {
    struct import_source source;
    struct perf_input input;
    struct perf_stream stream;
    uint64_t time; // that it has been read up to
};

typedef ARRAY(struct part *) part_list;

static void parts_deinit(part_list *parts) {
    ARRAY_EACH(part, parts) {
        perf_stream_deinit(&(*part)->stream);
        perf_input_deinit(&(*part)->input);
        close_pointed(&(*part)->source.descriptor);
        free((void *)(*part)->source.name);
        free(*part);
    }
    ARRAY_FREE(parts);
}

static struct error *open_parts(const struct folder_reader *reader, part_list *parts) {
    while (parts->count < FILE_LIMIT) {
        AUTO_FREE char *name = format_string("data.%zu", parts->count);
        AUTO_FREE char *path = format_string("%s/%s", reader->source->folder, name);
        int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (descriptor < 0 && errno == ENOENT && parts->count)
            return NULL;
        if (descriptor < 0)
            return error_errno("%s: cannot read %s",
                               errno == EMFILE
                                   ? "raise `ulimit -n`"
                                   : "give the whole folder that `perf record --threads` wrote",
                               path);
        struct part *part = NEW(struct part);
        part->source = (struct import_source){descriptor, TAKE(name)};
        perf_input_init(&part->input, &part->source);
        part->stream = (struct perf_stream){&part->input, UINT64_MAX, reader->handlers};
        ARRAY_PUSH(parts, part);
    }
    return error_new("over the limit of %d data files; record with fewer --threads", FILE_LIMIT);
}

static struct part *furthest_behind(const part_list *parts) {
    struct part *behind = NULL;
    ARRAY_EACH(part, parts)
        if (!(*part)->stream.has_ended && (!behind || (*part)->time < behind->time))
            behind = *part;
    return behind;
}

struct error *perf_folder_read(const struct folder_reader *reader, bool *is_cut_off) {
    const struct import_source *source = reader->source;
    CLEANUP(parts_deinit) part_list parts = {0};
    if (!source->folder)
        return error_new("`perf record --threads` keeps its samples in other files; give mobj "
                         "the folder that it wrote");
    TRY(open_parts(reader, &parts));
    uint64_t done = 0, total = 0;
    ARRAY_EACH(part, &parts)
        total += (*part)->input.size;
    for (struct part *part; (part = furthest_behind(&parts));) {
        uint64_t from = part->input.offset;
        TRY(error_prefix(perf_stream_read(&part->stream, from + TURN_BYTES), "%s",
                         part->source.name));
        part->time = *reader->last_time;
        *is_cut_off |= part->stream.end == STREAM_CUT_OFF;
        done += part->input.offset - from;
        if (source->progress)
            source->progress(source->context, done, total);
    }
    return NULL;
}

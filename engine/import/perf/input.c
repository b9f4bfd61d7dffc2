#include "import/perf/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PROGRESS_STEP = 8 << 20,
    SECTION_LIMIT = 64 << 20,
};

void perf_input_init(struct perf_input *input, const struct import_source *source) {
    *input = (struct perf_input){.source = source,
                                 .descriptor = source->descriptor,
                                 .spool = -1,
                                 .next_progress = PROGRESS_STEP,
                                 .buffer = reallocate(NULL, PERF_INPUT_BUFFER_SIZE, 1)};
    struct stat status;
    off_t position = lseek(source->descriptor, 0, SEEK_CUR);
    if (position >= (off_t)source->head_size && !fstat(source->descriptor, &status) &&
        S_ISREG(status.st_mode) && status.st_size >= position) {
        input->is_file = true;
        input->date = status.st_mtime > 0 ? (uint64_t)status.st_mtime : 0;
        input->base = (uint64_t)position - source->head_size;
        input->size = (uint64_t)status.st_size - input->base;
    }
}

void perf_input_deinit(struct perf_input *input) {
    free(input->buffer);
    close_pointed(&input->spool);
}

static ssize_t read_more(struct perf_input *input, uint8_t *into, size_t room) {
    size_t head_left = input->source->head_size - input->head_used;
    if (input->is_file) {
        uint64_t offset = input->offset + (input->end - input->first);
        return pread(input->descriptor, into, min_u64(room, input->size - offset),
                     (off_t)(input->base + offset));
    }
    if (!head_left)
        return read(input->descriptor, into, room);
    size_t size = min_u64(head_left, room);
    memcpy(into, (const uint8_t *)input->source->head + input->head_used, size);
    input->head_used += size;
    return (ssize_t)size;
}

static struct error *refill(struct perf_input *input, size_t wanted) {
    memmove(input->buffer, input->buffer + input->first, input->end - input->first);
    input->end -= input->first;
    input->first = 0;
    while (input->end < wanted) {
        ssize_t size =
            read_more(input, input->buffer + input->end, PERF_INPUT_BUFFER_SIZE - input->end);
        if (size < 0 && errno != EINTR)
            return error_errno("cannot read at offset %" PRIu64, input->offset + input->end);
        if (size == 0)
            break;
        input->end += size > 0 ? (size_t)size : 0;
    }
    if (input->source->progress && input->offset >= input->next_progress) {
        input->source->progress(input->source->context, input->offset, input->size);
        input->next_progress = input->offset + PROGRESS_STEP;
    }
    return NULL;
}

struct error *perf_input_peek(struct perf_input *input, size_t wanted, struct cursor *bytes) {
    if (input->end - input->first < wanted)
        TRY(refill(input, wanted));
    *bytes = cursor_over(input->buffer + input->first, input->end - input->first);
    return NULL;
}

struct error *perf_input_skip(struct perf_input *input, uint64_t size) {
    while (size > input->end - input->first) {
        if (input->is_file) {
            perf_input_seek(input, input->offset + min_u64(size, input->size - input->offset));
            return NULL;
        }
        size -= input->end - input->first;
        input->offset += input->end - input->first;
        input->first = input->end;
        TRY(refill(input, 1));
        if (!input->end)
            return NULL;
    }
    input->first += size;
    input->offset += size;
    return NULL;
}

static struct error *spool_rest(struct perf_input *input, const char *folder) {
    for (;;) {
        struct cursor bytes;
        TRY(perf_input_peek(input, 1, &bytes));
        if (!bytes.size)
            return NULL;
        ssize_t written = write(input->spool, bytes.bytes, bytes.size);
        if (written < 0 && errno != EINTR)
            return error_errno("cannot copy the input to %s (name the file, or set TMPDIR)",
                               folder);
        TRY(perf_input_skip(input, written > 0 ? (uint64_t)written : 0));
    }
}

struct error *perf_input_make_file(struct perf_input *input) {
    if (input->is_file)
        return NULL;
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/var/tmp";
    AUTO_FREE char *path = format_string("%s/mobj-import-XXXXXX", folder);
    input->spool = mkostemp(path, O_CLOEXEC);
    if (input->spool < 0)
        return error_errno("cannot make a file in %s (name the input, or set TMPDIR)", folder);
    unlink(path);
    TRY(spool_rest(input, folder));
    input->descriptor = input->spool;
    input->is_file = true;
    input->size = input->offset;
    input->next_progress = PROGRESS_STEP;
    perf_input_seek(input, 0);
    return NULL;
}

void perf_input_seek(struct perf_input *input, uint64_t offset) {
    input->offset = min_u64(offset, input->size);
    input->first = input->end = 0;
}

bool perf_input_holds(const struct perf_input *input, uint64_t offset, uint64_t size) {
    return offset <= input->size && size <= input->size - offset;
}

struct error *perf_input_read_at(const struct perf_input *input, uint64_t offset, uint64_t size,
                                 struct text *bytes) {
    if (size > SECTION_LIMIT)
        return perf_damaged(offset, "a header section of %s is over the limit of %s",
                            show_bytes(size).text, show_bytes(SECTION_LIMIT).text);
    text_deinit(bytes);
    while (bytes->length < size) {
        char block[4096];
        uint64_t at = offset + bytes->length;
        ssize_t got = pread(input->descriptor, block, min_u64(sizeof block, size - bytes->length),
                            (off_t)(input->base + at));
        if (got < 0 && errno != EINTR)
            return error_errno("cannot read at offset %" PRIu64, at);
        if (got == 0)
            return error_new("the file shrank while it was read; try again when perf has ended");
        text_append(bytes, block, got > 0 ? (size_t)got : 0);
    }
    return NULL;
}

struct error *perf_damaged(uint64_t offset, const char *format, ...) {
    AUTO_FREE char *cause = FORMATTED(format);
    return error_new("damaged at offset %" PRIu64 " (0x%" PRIx64 "): %s; copy or record it again",
                     offset, offset, cause);
}

#include "api/arrow_batch.h"

#include "base/array.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE = 2 << 20,
    BITMAP_BYTES = ARROW_BATCH_ROWS / 8,
    COLUMN_BYTES = ARROW_BATCH_ROWS * sizeof(uint64_t) + BITMAP_BYTES,
};

// Stands for every buffer that is all 0, as most columns of a recording are. It is never written.
static _Alignas(64) uint64_t zeros[ARROW_BATCH_ROWS];

struct part { // a column, or its dictionary
    struct ArrowArray array;
    const void *buffers[3];
    int64_t *offsets; // of texts
    char *bytes;
};

struct arrow_batch {
    atomic_size_t references; // one for each array that has not been released
    size_t column_count;
    struct part *columns, *dictionaries;
    struct ArrowArray **children;
    const void *no_nulls;
    char *pages, *unused;
    size_t size;
};

struct arrow_batch *arrow_batch_create(size_t columns, bool is_large) {
    struct arrow_batch *batch = NEW(struct arrow_batch);
    batch->column_count = columns;
    batch->columns = allocate(2 * columns, sizeof *batch->columns);
    batch->dictionaries = batch->columns + columns;
    batch->children = (struct ArrowArray **)allocate(columns, sizeof(struct ArrowArray *));
    batch->size = (columns * COLUMN_BYTES / HUGE_PAGE + 2) * HUGE_PAGE;
    batch->pages =
        mmap(NULL, batch->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (batch->pages == MAP_FAILED)
        out_of_memory();
    batch->unused = batch->pages + -(uintptr_t)batch->pages % HUGE_PAGE;
    madvise(batch->pages, batch->size, is_large ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return batch;
}

void arrow_batch_destroy(struct arrow_batch *batch) {
    for (size_t i = 0; i < 2 * batch->column_count; i++) {
        free(batch->columns[i].offsets);
        free(batch->columns[i].bytes);
    }
    munmap(batch->pages, batch->size);
    free((void *)batch->children);
    free(batch->columns);
    free(batch);
}

static void *take_bytes(struct arrow_batch *batch, size_t size) {
    batch->unused += size;
    return batch->unused - size;
}

void *arrow_batch_values(struct arrow_batch *batch, size_t value_size) {
    return take_bytes(batch, ARROW_BATCH_ROWS * value_size);
}

static void release(struct ArrowArray *array) {
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release) // unless its consumer has moved it away
            release(array->children[i]);
    if (array->dictionary && array->dictionary->release)
        release(array->dictionary);
    struct arrow_batch *batch = array->private_data;
    array->release = NULL;
    if (atomic_fetch_sub(&batch->references, 1) == 1)
        arrow_batch_destroy(batch);
}

static struct ArrowArray new_array(struct arrow_batch *batch, size_t rows, int64_t buffer_count,
                                   const void **buffers) {
    batch->references++;
    return (struct ArrowArray){(int64_t)rows, .n_buffers = buffer_count, .buffers = buffers,
                               .release = release, .private_data = batch};
}

static const uint8_t *pack_bits(struct arrow_batch *batch, const uint8_t *bytes, size_t rows) {
    if (!bytes || !memchr(bytes, 1, rows))
        return (const uint8_t *)zeros;
    uint8_t *bits = take_bytes(batch, BITMAP_BYTES);
    for (size_t row = 0; row < rows; row += 8) {
        uint64_t eight;
        memcpy(&eight, bytes + row, sizeof eight);
        bits[row / 8] = eight * UINT64_C(0x0102040810204080) >> 56; // gathers each byte's low bit
    }
    return bits;
}

void arrow_batch_set(struct arrow_batch *batch, size_t column, size_t rows, const uint8_t *known,
                     const void *values) {
    struct part *part = &batch->columns[column];
    part->array = new_array(batch, rows, 2, part->buffers);
    part->buffers[1] = values ?: zeros;
    if (!memchr(known, 0, rows))
        return;
    part->buffers[0] = pack_bits(batch, known, rows);
    part->array.null_count = (int64_t)rows;
    for (size_t row = 0; part->buffers[0] != zeros && row < rows; row += 64) {
        uint64_t word = ((const uint64_t *)part->buffers[0])[row / 64];
        part->array.null_count -= __builtin_popcountll(word << (64 - min_u64(64, rows - row)));
    }
}

void arrow_batch_set_truths(struct arrow_batch *batch, size_t column, size_t rows,
                            const uint8_t *known, const uint8_t *truths) {
    arrow_batch_set(batch, column, rows, known, pack_bits(batch, truths, rows));
}

static void copy_texts(struct part *part, size_t count, char *const *texts) {
    part->offsets = allocate(count + 1, sizeof *part->offsets);
    for (size_t i = 0; i < count; i++)
        part->offsets[i + 1] = part->offsets[i] + (int64_t)strlen(texts[i] ?: "");
    part->bytes = allocate((size_t)part->offsets[count], 1);
    for (size_t i = 0; i < count; i++)
        memcpy(part->bytes + part->offsets[i], texts[i] ?: "",
               (size_t)(part->offsets[i + 1] - part->offsets[i]));
    part->buffers[1] = part->offsets;
    part->buffers[2] = part->bytes;
    part->array.n_buffers = 3;
}

void arrow_batch_set_texts(struct arrow_batch *batch, size_t column, size_t rows,
                           char *const *texts) {
    AUTO_FREE uint8_t *known = allocate(ARROW_BATCH_ROWS, 1);
    for (size_t row = 0; row < rows; row++)
        known[row] = texts[row] != NULL;
    arrow_batch_set(batch, column, rows, known, NULL);
    copy_texts(&batch->columns[column], rows, texts);
}

void arrow_batch_set_dictionary(struct arrow_batch *batch, size_t column, size_t count,
                                char *const *texts) {
    struct part *part = &batch->dictionaries[column];
    part->array = new_array(batch, count, 3, part->buffers);
    copy_texts(part, count, texts);
    batch->columns[column].array.dictionary = &part->array;
}

void arrow_batch_finish(struct arrow_batch *batch, size_t rows, struct ArrowArray *out) {
    for (size_t i = 0; i < batch->column_count; i++)
        batch->children[i] = &batch->columns[i].array;
    *out = new_array(batch, rows, 1, &batch->no_nulls);
    out->n_children = (int64_t)batch->column_count;
    out->children = batch->children;
}

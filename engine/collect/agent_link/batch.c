#include "collect/agent_link/batch.h"

#include <string.h>

enum {
    KEPT_BATCH_WORDS = 1 << 20
};

struct agent_message *batch_reserve(struct batch *batch, uint64_t time, size_t size) {
    size_t offset = batch->words.count;
    ARRAY_RESERVE(&batch->words, offset + size / 8);
    batch->words.count += size / 8;
    ARRAY_PUSH(&batch->entries, (struct batch_entry){time, offset});
    return (struct agent_message *)(batch->words.items + offset);
}

struct agent_message *batch_add(struct batch *batch, const struct agent_message *message,
                                const void *data) {
    size_t padded = (message->data_size + 7) / 8 * 8;
    struct agent_message *copy = batch_reserve(batch, message->time, sizeof *copy + padded);
    *copy = *message;
    copy->size = sizeof *copy + padded;
    if (padded) {
        memset(copy->data + padded - 8, 0, 8);
        memcpy(copy->data, data, message->data_size);
    }
    return copy;
}

static int compare_entries(const void *left, const void *right) {
    const struct batch_entry *a = left, *b = right;
    return a->time != b->time ? THREE_WAY(a->time, b->time) : THREE_WAY(a->offset, b->offset);
}

void batch_deliver(struct batch *batch, agent_sink *sink, void *context) {
    ARRAY_SORT(&batch->entries, compare_entries);
    ARRAY_EACH(entry, &batch->entries)
        sink(context, (const struct agent_message *)(batch->words.items + entry->offset));
    batch->entries.count = batch->words.count = 0;
    if (batch->words.capacity > KEPT_BATCH_WORDS)
        ARRAY_FREE(&batch->words);
}

void batch_deinit(struct batch *batch) {
    ARRAY_FREE(&batch->words);
    ARRAY_FREE(&batch->entries);
}

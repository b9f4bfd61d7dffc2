#include "collect/queues/mailbox.h"

#include <sys/eventfd.h>

struct error *mailbox_init(struct mailbox *mailbox, size_t limit, size_t senders) {
    *mailbox = (struct mailbox){.bell = eventfd(0, EFD_CLOEXEC),
                                .limit = limit,
                                .senders = senders,
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    return mailbox->bell < 0 ? error_errno("cannot connect the recorder's threads") : NULL;
}

void mailbox_deinit(struct mailbox *mailbox) {
    ARRAY_EACH(run, &mailbox->runs)
        free(run->bytes);
    ARRAY_FREE(&mailbox->runs);
    close_pointed(&mailbox->bell);
    mailbox->bell = -1;
}

size_t mailbox_room(struct mailbox *mailbox) {
    pthread_mutex_lock(&mailbox->lock);
    size_t used = mailbox->queued_bytes + mailbox->taken_bytes;
    pthread_mutex_unlock(&mailbox->lock);
    return mailbox->limit - min_u64(used, mailbox->limit);
}

void mailbox_post(struct mailbox *mailbox, struct run *run) {
    if (!run->size)
        return;
    struct run trimmed = {reallocate(run->bytes, run->size, 1), run->size, run->size};
    *run = (struct run){0};
    pthread_mutex_lock(&mailbox->lock);
    ARRAY_PUSH(&mailbox->runs, trimmed);
    mailbox->queued_bytes += trimmed.size;
    pthread_mutex_unlock(&mailbox->lock);
}

void mailbox_ring(struct mailbox *mailbox, size_t sender, uint64_t horizon) {
    pthread_mutex_lock(&mailbox->lock);
    mailbox->horizons[sender] = horizon;
    for (size_t other = 0; other < mailbox->senders; other++)
        horizon = min_u64(horizon, mailbox->horizons[other]);
    bool has_advanced = horizon > mailbox->horizon;
    mailbox->horizon = horizon;
    pthread_mutex_unlock(&mailbox->lock);
    if (has_advanced)
        eventfd_write(mailbox->bell, 1);
}

uint64_t mailbox_take(struct mailbox *mailbox, struct merge *merge) {
    pthread_mutex_lock(&mailbox->lock);
    mailbox->taken_bytes = 0;
    pthread_mutex_unlock(&mailbox->lock);
    eventfd_t rings;
    eventfd_read(mailbox->bell, &rings);
    pthread_mutex_lock(&mailbox->lock);
    ARRAY_EACH(run, &mailbox->runs)
        merge_add(merge, run);
    mailbox->runs.count = 0;
    mailbox->taken_bytes = mailbox->queued_bytes;
    mailbox->queued_bytes = 0;
    uint64_t horizon = mailbox->horizon;
    pthread_mutex_unlock(&mailbox->lock);
    return horizon;
}

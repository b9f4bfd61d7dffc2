#include "collect/queues/mailbox.h"

#include <sys/eventfd.h>

struct error *mailbox_init(struct mailbox *mailbox, size_t senders) {
    *mailbox = (struct mailbox){.bell = eventfd(0, EFD_CLOEXEC),

                                .senders = senders,
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    return mailbox->bell < 0 ? error_errno("cannot connect the recorder's threads") : NULL;
}

void mailbox_deinit(struct mailbox *mailbox) {
    stretches_deinit(&mailbox->posted);
    close_pointed(&mailbox->bell);
    mailbox->bell = -1;
}

void mailbox_post(struct mailbox *mailbox, struct run *run) {
    if (!run->stretches.count)
        return;
    pthread_mutex_lock(&mailbox->lock);
    run_hand_over(run, &mailbox->posted);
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
    eventfd_t rings;
    eventfd_read(mailbox->bell, &rings);
    pthread_mutex_lock(&mailbox->lock);
    merge_add_stretches(merge, &mailbox->posted);
    uint64_t horizon = mailbox->horizon;
    pthread_mutex_unlock(&mailbox->lock);
    return horizon;
}

#include "base/recovery.h"

#include <setjmp.h>

enum {
    HELD_LIMIT = 2
};

static _Thread_local jmp_buf *innermost;
static _Thread_local pthread_mutex_t *held[HELD_LIMIT];
static _Thread_local unsigned held_count;

bool run_with_recovery(void (*work)(void *context), void *context) {
    jmp_buf point, *outer = innermost;
    innermost = &point;
    if (setjmp(point)) {
        innermost = outer;
        return false;
    }
    work(context);
    innermost = outer;
    return true;
}

void recover(void) {
    if (!innermost)
        return;
    while (held_count)
        recoverable_unlock(held[held_count - 1]);
    longjmp(*innermost, 1);
}

void recoverable_lock(pthread_mutex_t *mutex) {
    pthread_mutex_lock(mutex);
    held[held_count++] = mutex;
}

void recoverable_unlock(pthread_mutex_t *mutex) {
    held_count--;
    pthread_mutex_unlock(mutex);
}

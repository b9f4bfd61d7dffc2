// Four processes update rows of a shared table, as a database's do. Each sleeps on a semaphore of
// its own while another has its row, so no one address shows the queue. All of them also update one
// row of totals. The fix gives each its own.
#include "sample.h"

#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CLIENTS = 4
};

struct row {
    _Alignas(128) pthread_mutex_t guard; // of the queue, and held only for a moment
    int queue[CLIENTS];                  // the first has the row
    unsigned first, end;
    long updates;
};

static struct table {
    struct row rows[CLIENTS];
    struct {
        _Alignas(128) sem_t turn;
    } clients[CLIENTS];
} * table;

__attribute__((noinline)) static void lock_row(struct row *row, int client) {
    pthread_mutex_lock(&row->guard);
    bool is_taken = row->first != row->end;
    row->queue[row->end++ % CLIENTS] = client;
    pthread_mutex_unlock(&row->guard);
    while (is_taken && sem_wait(&table->clients[client].turn))
        continue;
}

__attribute__((noinline)) static void unlock_row(struct row *row) {
    pthread_mutex_lock(&row->guard);
    int next = ++row->first == row->end ? -1 : row->queue[row->first % CLIENTS];
    pthread_mutex_unlock(&row->guard);
    if (next >= 0)
        sem_post(&table->clients[next].turn);
}

__attribute__((noinline)) static void update_totals(int client) {
    struct row *row = &table->rows[fixed ? client : 0];
    lock_row(row, client);
    compute(1, 1000000);
    row->updates++;
    unlock_row(row);
}

int main(int argc, char **argv) {
    read_options(argc, argv, NULL);
    table = mmap(NULL, sizeof *table, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (table == MAP_FAILED)
        return 1;
    pthread_mutexattr_t shared;
    pthread_mutexattr_init(&shared);
    pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    for (int i = 0; i < CLIENTS; i++) {
        pthread_mutex_init(&table->rows[i].guard, &shared);
        sem_init(&table->clients[i].turn, true, 0);
    }
    double deadline = now() + seconds;
    for (int client = 0; client < CLIENTS; client++)
        if (fork() == 0) {
            while (now() < deadline)
                update_totals(client);
            _exit(0);
        }
    long updates = 0;
    while (wait(NULL) > 0)
        continue;
    for (int i = 0; i < CLIENTS; i++)
        updates += table->rows[i].updates;
    printf("%.0f updates a second\n", (double)updates / seconds);
    return 0;
}

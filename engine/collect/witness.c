#include "collect/witness.h"

#include "base/small_files.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAME "signal-witness"

enum {
    PATIENCE_MILLISECONDS = 1000,
    STAT_ARGUMENTS = 48, // the fields of /proc/self/stat that bound the command line
};

// So that a signal sent to mobj by its name does not pass for one to the group.
static void take_own_name(void) {
    char line[1024];
    procfs_read(line, sizeof line, "/proc/self/stat");
    char *at = strrchr(line, ')');
    for (int field = 2; at && field < STAT_ARGUMENTS; field++)
        at = strchr(at + 1, ' ');
    uintptr_t start = at ? strtoull(at, &at, 10) : 0, end = at ? strtoull(at, NULL, 10) : 0;
    if (start && end > start)
        strncpy((char *)start, NAME, end - start - 1);
    prctl(PR_SET_NAME, NAME);
}

static _Noreturn void answer_questions(int socket) {
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    take_own_name();
    number_list descriptors = {0};
    procfs_own_descriptors(&descriptors);
    ARRAY_EACH(descriptor, &descriptors)
        if ((int)*descriptor != socket)
            close((int)*descriptor);
    for (int signal; read(socket, &signal, sizeof signal) == sizeof signal;) {
        sigemptyset(&signals);
        sigaddset(&signals, signal);
        int seen = sigtimedwait(&signals, NULL, &(struct timespec){0});
        send(socket, &seen, sizeof seen, MSG_NOSIGNAL);
    }
    _exit(0);
}

void witness_start(struct witness *witness) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return;
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        answer_questions(ends[1]);
    }
    close(ends[1]);
    if (pid > 0)
        *witness = (struct witness){pid, ends[0]};
    else
        close(ends[0]);
}

// The kernel signals a group's youngest process first, so the witness has the signal by now.
bool witness_saw(const struct witness *witness, int signal) {
    int seen;
    if (!witness->pid)
        return false;
    while (recv(witness->socket, &seen, sizeof seen, MSG_DONTWAIT) > 0)
        continue; // an answer that came too late
    struct pollfd answer = {.fd = witness->socket, .events = POLLIN};
    return send(witness->socket, &signal, sizeof signal, MSG_NOSIGNAL) > 0 &&
           poll(&answer, 1, PATIENCE_MILLISECONDS) > 0 &&
           recv(witness->socket, &seen, sizeof seen, 0) == sizeof seen && seen == signal;
}

void witness_deinit(struct witness *witness) {
    if (!witness->pid)
        return;
    close(witness->socket);
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, 0);
    *witness = (struct witness){0};
}

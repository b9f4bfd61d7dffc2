#include "collect/launch.h"

#include "base/clock.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct child_failure {
    int code;
    int while_changing_user;
};

static bool read_id(const char *variable, uint64_t *id) {
    const char *text = getenv(variable);
    return text && parse_number(text, id) && *id < UINT32_MAX;
}

struct account account_behind_sudo(void) {
    uint64_t user, group;
    if (geteuid() != 0 || !read_id("SUDO_UID", &user) || !read_id("SUDO_GID", &group) || !user)
        return (struct account){0};
    return (struct account){.differs = true, .user = (uid_t)user, .group = (gid_t)group};
}

void add_foreign_signals(sigset_t *signals) {
    static const int named[] = {SIGUSR1, SIGUSR2, SIGALRM,   SIGVTALRM, SIGPROF,
                                SIGIO,   SIGPWR,  SIGSTKFLT, SIGABRT};
    for (size_t index = 0; index < COUNT_OF(named); index++)
        sigaddset(signals, named[index]);
    for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++)
        sigaddset(signals, signal);
}

void inheritance_save(struct inheritance *saved, const sigset_t *signals) {
    sigprocmask(SIG_BLOCK, signals, &saved->mask);
    // Where SIGCHLD is ignored, the kernel throws the command's exit status away.
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &saved->on_child);
    getrlimit(RLIMIT_NOFILE, &saved->descriptors);
    rlim_t most = saved->descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
}

void inheritance_restore(const struct inheritance *saved) {
    setrlimit(RLIMIT_NOFILE, &saved->descriptors);
    sigaction(SIGCHLD, &saved->on_child, NULL);
    sigprocmask(SIG_SETMASK, &saved->mask, NULL);
}

// sudo points these at root's home, where the user cannot write.
static void restore_user_variables(const struct passwd *entry) {
    setenv("HOME", entry->pw_dir, 1);
    setenv("USER", entry->pw_name, 1);
    setenv("LOGNAME", entry->pw_name, 1);
}

static bool become(struct account account) {
    const struct passwd *entry = getpwuid(account.user);
    if (entry)
        restore_user_variables(entry);
    int grouped = entry ? initgroups(entry->pw_name, account.group) : setgroups(1, &account.group);
    return grouped == 0 && setgid(account.group) == 0 && setuid(account.user) == 0;
}

static _Noreturn void run_child(const struct launch_options *options, int gate) {
    for (char *const *entry = options->environment; entry && *entry; entry++)
        putenv(*entry);
    struct child_failure failure = {0};
    if (options->account.differs && !become(options->account))
        failure = (struct child_failure){.code = errno, .while_changing_user = true};
    char go;
    if (read(gate, &go, 1) != 1)
        _exit(127);
    if (!failure.code) {
        inheritance_restore(options->inheritance);
        execvp(options->command[0], options->command);
        failure.code = errno;
    }
    send(gate, &failure, sizeof failure, MSG_NOSIGNAL);
    _exit(127);
}

struct error *launch_hold(struct launch *launch, const struct launch_options *options) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno("cannot start %s", options->command[0]);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        run_child(options, ends[1]);
    }
    struct error *error = pid < 0 ? error_errno("cannot start %s", options->command[0]) : NULL;
    close(ends[1]);
    if (error) {
        close(ends[0]);
        return error;
    }
    *launch =
        (struct launch){.pid = pid, .name = options->command[0], .gate = ends[0], .is_held = true};
    witness_start(&launch->witness);
    return NULL;
}

static const char *likely_slip(const char *name) {
    if (strchr(name, ' '))
        return "; leave the quotes out, or use sh -c";
    if (strchr(name, '='))
        return "; put env before a variable";
    if (!strcmp(name, "all") || !strcmp(name, "calibrate") || !name[strspn(name, "0123456789")])
        return "; a value for --sync needs an equals sign";
    return "";
}

static struct error *explain_failure(const char *name, struct child_failure failure) {
    errno = failure.code;
    if (failure.while_changing_user)
        return error_errno("cannot run %s as the user who called sudo (--as-root keeps root)",
                           name);
    bool is_here = access(name, F_OK) == 0;
    if (failure.code == ENOENT && !strchr(name, '/'))
        return is_here
                   ? error_new("cannot run %s: it is not in PATH; try ./%s", name, name)
                   : error_new("cannot run %s: no such command in PATH%s", name, likely_slip(name));
    if (failure.code == ENOENT && is_here)
        return error_new("cannot run %s: its interpreter or dynamic loader is missing", name);
    errno = failure.code;
    return error_errno("cannot run %s", name);
}

struct error *launch_release(struct launch *launch) {
    struct child_failure failure;
    send(launch->gate, "", 1, MSG_NOSIGNAL);
    ssize_t got;
    do {
        got = recv(launch->gate, &failure, sizeof failure, 0);
    } while (got < 0 && errno == EINTR);
    close(launch->gate);
    launch->is_held = false;
    if (got != sizeof failure)
        return NULL;
    launch_reap(launch, true);
    return explain_failure(launch->name, failure);
}

static uint64_t nanoseconds_of(struct timeval time) {
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * MICROSECOND;
}

bool launch_reap(struct launch *launch, bool wait) {
    if (!launch->pid || launch->has_ended)
        return launch->has_ended;
    int status;
    struct rusage usage;
    pid_t reaped;
    do {
        reaped = wait4(launch->pid, &status, wait ? 0 : WNOHANG, &usage);
    } while (reaped < 0 && errno == EINTR);
    if (reaped != launch->pid)
        return false;
    launch->fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    launch->status = launch->fatal_signal ? 128 + launch->fatal_signal : WEXITSTATUS(status);
    launch->cpu_time = nanoseconds_of(usage.ru_utime) + nanoseconds_of(usage.ru_stime);
    launch->kernel_time = nanoseconds_of(usage.ru_stime);
    launch->has_ended = true;
    return true;
}

bool launch_shares_signal(const struct launch *launch, int signal) {
    return witness_saw(&launch->witness, signal) && getpgid(launch->pid) == getpgrp();
}

void launch_deinit(struct launch *launch) {
    witness_deinit(&launch->witness);
    if (!launch->is_held)
        return;
    close(launch->gate);
    launch->is_held = false;
    launch_reap(launch, true);
}

// Their numbers stay taken, or the next file to be opened would pass for stdin or stdout.
void leave_descriptors_to_command(const number_list *descriptors) {
    AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    ARRAY_EACH(descriptor, descriptors)
        if (*descriptor != STDERR_FILENO)
            dup2(nothing, (int)*descriptor);
}

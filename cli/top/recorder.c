#include "top/recorder.h"

#include "base/text.h"
#include "store/experiment.h"
#include "store/facts.h"
#include "temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    POLL_MICROSECONDS = 20000
};

const struct option_spec recorder_options[] = {
    {"pid", "PID", "watch a running process", 'p'},
    {"all", NULL, "watch every process", 'a'},
    {"keep-last", "SECONDS", "how much of the past to keep, for saving (60)"},
    {"sync", "calibrate|all|MICROSECONDS", "trace lock calls, as `mobj record` does",
     .optional = true},
    {"heap", NULL, "follow allocations"},
    {"rate", "HZ", "samples a second of CPU time (1000)"},
    {"source", "SOURCE", "where samples come from: auto, hardware, clock or signal (auto)"},
    {"as-root", NULL, "under sudo, run the command as root"},
    {0},
};

static void list_words(const struct call *call, const char *path, string_list *words) {
    static const char *const first[] = {"mobj", "record", "--quiet", "--keep-last=60", "-o"};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        ARRAY_PUSH(words, copy_string(first[i]));
    struct text pattern = {0};
    for (; *path; path++)
        text_format(&pattern, *path == '%' ? "%%%c" : "%c", *path);
    ARRAY_PUSH(words, text_take(&pattern));
    ARRAY_EACH(given, &call->options)
        for (const struct option_spec *option = recorder_options; option->name; option++)
            if (strcmp(given->name, option->name) == 0)
                ARRAY_PUSH(words, format_string("--%s%s%s", given->name, given->value ? "=" : "",
                                                given->value ?: ""));
    ARRAY_PUSH(words, copy_string("--"));
    for (size_t i = 0; i < call->operand_count; i++)
        ARRAY_PUSH(words, copy_string(call->operands[i]));
    ARRAY_PUSH(words, NULL);
}

// The terminal is top's. A stream that the user has redirected stays as it is.
static _Noreturn void become_recorder(char *const *words, int log) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (isatty(STDIN_FILENO))
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        if (isatty(stream))
            dup2(log, stream);
    char *self = realpath("/proc/self/exe", NULL); // so that it is still called mobj
    execv(self ?: "/proc/self/exe", words);
    say("cannot run the recorder: %s", strerror(errno));
    _exit(EXIT_FAILED);
}

static bool can_be_read(const char *path) {
    CLEANUP(experiment_cleanup) struct experiment *experiment = NULL;
    CLEANUP(error_cleanup) struct error *error = experiment_open(&path, 1, &experiment);
    return !error && fact_text(experiment_catalog(experiment), 0, FACT_SOURCE);
}

struct error *recorder_start(struct recorder *recorder, const struct call *call) {
    const char *path = temporary_path("top.mobj"),
               *log_path = path ? temporary_path("output") : NULL;
    AUTO_CLOSE int log =
        log_path ? open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
    if (log < 0)
        return error_errno("cannot make a temporary file to record into; set TMPDIR");
    AUTO_FREE char *journal = format_string("%s-wal", path), *index = format_string("%s-shm", path);
    remove_at_exit(journal);
    remove_at_exit(index);
    CLEANUP(string_list_deinit) string_list words = {0};
    list_words(call, path, &words);
    signal(SIGCHLD, SIG_DFL); // where it is ignored, the exit status is lost
    pid_t pid = fork();
    if (pid < 0)
        return error_errno("cannot start the recorder");
    if (!pid)
        become_recorder(words.items, log);
    *recorder = (struct recorder){pid, .log = log_path};
    while (!recorder_has_ended(recorder) && !can_be_read(path))
        usleep(POLL_MICROSECONDS);
    recorder->path = recorder->pid || can_be_read(path) ? path : NULL;
    return NULL;
}

bool recorder_has_ended(struct recorder *recorder) {
    int status;
    if (recorder->pid && waitpid(recorder->pid, &status, WNOHANG) == recorder->pid) {
        recorder->pid = 0;
        recorder->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return recorder->log && !recorder->pid;
}

static void show_more(FILE *log) {
    char bytes[BUFSIZ];
    clearerr(log);
    for (size_t size; (size = fread(bytes, 1, sizeof bytes, log));)
        fwrite(bytes, 1, size, stderr);
}

void recorder_stop(struct recorder *recorder) {
    if (!recorder->log)
        return;
    if (!recorder_has_ended(recorder))
        kill(recorder->pid, SIGTERM);
    AUTO_FCLOSE FILE *log = fopen(recorder->log, "re");
    for (bool has_ended = false; !has_ended; usleep(has_ended ? 0 : POLL_MICROSECONDS)) {
        has_ended = recorder_has_ended(recorder);
        if (log)
            show_more(log);
    }
}

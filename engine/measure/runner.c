#include "measure/runner.h"

#include "base/clock.h"
#include "base/same_file.h"

#include "base/text.h"
#include "measure/cpus.h"
#include "measure/statistics.h"
#include "measure/supervisor.h"
#include "measure/work_rate.h"
#include "program/live_process.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define GRACE (3 * SECOND) // between asking a command to end and killing it

enum {
    OUTPUT_KEPT = 1 << 20, // bytes, at least, of the end of it
    LINES_SHOWN = 10,
    BYTES_SHOWN = 2000,
    INSPECTION_MILLISECONDS = 5,
    PAUSE_MILLISECONDS = 100,
};

struct live_run {
    pid_t supervisor; // it leads the session
    int output, result;
    struct text printed;
    uint64_t deadline;
    bool was_told_to_end;
};

size_t typical_run(const timing_list *runs, double (*cost)(const struct timing *)) {
    AUTO_ARRAY real_list costs = {0};
    ARRAY_EACH(run, runs)
        ARRAY_PUSH(&costs, cost(run));
    double median = median_of(&costs);
    size_t place = 0;
    while (place + 1 < costs.count && costs.items[place] != median)
        place++;
    return place;
}

struct error *runner_init(struct runner *runner, const struct runner_options *options) {
    *runner = (struct runner){*options};
    if (options->work)
        TRY(work_pattern_compile(&runner->work, options->work));
    sigset_t taken;
    sigemptyset(&taken);
    sigaddset(&taken, SIGINT);
    sigaddset(&taken, SIGTERM);
    sigaddset(&taken, SIGQUIT);
    struct sigaction on_hangup;
    sigaction(SIGHUP, NULL, &on_hangup);
    if (on_hangup.sa_handler != SIG_IGN) // as under nohup
        sigaddset(&taken, SIGHUP);
    sigprocmask(SIG_BLOCK, &taken, &runner->mask_before);
    runner->signals = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
    if (runner->signals >= 0)
        return NULL;
    struct error *error = error_errno("cannot watch for signals");
    runner_deinit(runner);
    return error;
}

static bool take_signal(struct runner *runner) {
    struct signalfd_siginfo signal;
    bool came = false;
    while (read(runner->signals, &signal, sizeof signal) == sizeof signal) {
        runner->interruption = (int)signal.ssi_signo;
        came = true;
    }
    return came;
}

void runner_deinit(struct runner *runner) {
    take_signal(runner);
    close_pointed(&runner->signals);
    sigprocmask(SIG_SETMASK, &runner->mask_before, NULL);
    if (runner->options.work)
        regfree(&runner->work);
}

static void spell_out(char *const *command, size_t cpus, string_list *words) {
    for (; *command; command++) {
        struct text word = {0};
        const char *rest = *command;
        for (const char *mark; (mark = strstr(rest, "{n}")); rest = mark + strlen("{n}"))
            text_format(&word, "%.*s%zu", (int)(mark - rest), rest, cpus);
        text_add(&word, rest);
        ARRAY_PUSH(words, text_take(&word));
    }
    ARRAY_PUSH(words, NULL);
}

// A file is read afresh by each run. What came through a pipe, only the first would get.
static void give_input(void) {
    struct stat status;
    if (fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode) &&
        lseek(STDIN_FILENO, 0, SEEK_SET) == 0)
        return;
    close(STDIN_FILENO);
    open("/dev/null", O_RDONLY);
}

static _Noreturn void become_supervisor(const struct runner *runner,
                                        const struct run_request *request, int output, int result) {
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &runner->mask_before, NULL);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    give_input();
    string_list words = {0};
    spell_out(runner->options.command, request->cpus ?: usable_cpu_count(), &words);
    struct ending ending = supervise(&(struct supervised){
        words.items, request->environment, request->cpus, request->experiment, request->heap});
    _exit(write(result, &ending, sizeof ending) != sizeof ending);
}

static struct error *start(const struct runner *runner, const struct run_request *request,
                           struct live_run *run) {
    int output[2] = {-1, -1}, result[2] = {-1, -1};
    bool has_pipes = pipe2(output, O_CLOEXEC) == 0 && pipe2(result, O_CLOEXEC) == 0;
    run->supervisor = has_pipes ? fork() : -1;
    if (run->supervisor == 0)
        become_supervisor(runner, request, output[1], result[1]);
    struct error *error =
        run->supervisor < 0 ? error_errno("cannot start %s", runner->options.command[0]) : NULL;
    close_pointed(&output[1]);
    close_pointed(&result[1]);
    run->output = output[0];
    run->result = result[0];
    fcntl(run->output, F_SETFL, O_NONBLOCK);
    run->deadline = request->limit ? monotonic_now() + request->limit : UINT64_MAX;
    return error;
}

static void live_run_deinit(struct live_run *run) {
    close_pointed(&run->output);
    close_pointed(&run->result);
    text_deinit(&run->printed);
}

static bool read_output(struct live_run *run) {
    char bytes[1 << 16];
    ssize_t got = read(run->output, bytes, sizeof bytes);
    if (got == 0) {
        close(run->output);
        run->output = -1;
    }
    if (got <= 0)
        return false;
    for (char *zero = bytes; (zero = memchr(zero, '\0', (size_t)(bytes + got - zero)));)
        *zero = '\n';
    if (run->printed.length > 2 * OUTPUT_KEPT) {
        memmove(run->printed.bytes, run->printed.bytes + run->printed.length - OUTPUT_KEPT,
                OUTPUT_KEPT);
        run->printed.length = OUTPUT_KEPT;
    }
    text_append(&run->printed, bytes, (size_t)got);
    return true;
}

// Asks at first, and kills when called again.
static void end_command(struct live_run *run) {
    int signal = run->was_told_to_end ? SIGKILL : SIGTERM;
    if (kill(-run->supervisor, signal) != 0) // it has not made its session yet
        kill(run->supervisor, SIGKILL);
    run->was_told_to_end = true;
    run->deadline = monotonic_now() + GRACE;
}

static bool is_mobj(uint64_t pid) {
    AUTO_FREE char *path = format_string("/proc/%" PRIu64 "/exe", pid);
    struct stat theirs, ours;
    return stat(path, &theirs) == 0 && stat("/proc/self/exe", &ours) == 0 &&
           same_file(&theirs, &ours);
}

static void inspect(const struct run_request *request, pid_t supervisor) {
    AUTO_ARRAY number_list pids = {0};
    AUTO_ARRAY number_list children = {0};
    procfs_children((uint32_t)supervisor, &children);
    ARRAY_EACH(child, &children)
        if (!is_mobj(*child)) // as the witness of signals is, and the command until its exec
            ARRAY_PUSH(&pids, *child);
    for (size_t i = 0; i < pids.count; i++)
        procfs_children((uint32_t)pids.items[i], &pids);
    request->inspect(request->context, &pids);
}

// False when the supervisor died.
static bool await_ending(struct runner *runner, const struct run_request *request,
                         struct live_run *run, struct ending *ending) {
    for (uint64_t inspect_at = 0;;) {
        struct pollfd watched[] = {{.fd = run->result, .events = POLLIN},
                                   {.fd = run->output, .events = POLLIN},
                                   {.fd = runner->signals, .events = POLLIN}};
        poll(watched, COUNT_OF(watched),
             request->inspect ? INSPECTION_MILLISECONDS : PAUSE_MILLISECONDS);
        if (watched[0].revents)
            return read(run->result, ending, sizeof *ending) == sizeof *ending;
        if (watched[1].revents)
            read_output(run);
        if ((watched[2].revents && take_signal(runner)) || monotonic_now() >= run->deadline)
            end_command(run);
        if (request->inspect && monotonic_now() >= inspect_at) {
            inspect(request, run->supervisor);
            inspect_at = monotonic_now() + INSPECTION_MILLISECONDS * MILLISECOND;
        }
    }
}

// Takes the cause.
static struct error *error_with_output(char *cause, const struct text *printed) {
    AUTO_FREE char *taken = cause;
    const char *start = text_string(printed), *end = start + printed->length;
    while (end > start && end[-1] == '\n')
        end--;
    const char *from = end;
    for (int lines = 0; from > start && end - from < BYTES_SHOWN; from--)
        if (from[-1] == '\n' && ++lines == LINES_SHOWN)
            break;
    return from == end ? error_new("%s; it printed nothing", taken)
                       : error_new("%s; it last printed:\n%.*s", taken, (int)(end - from), from);
}

static struct error *judge(const struct runner *runner, const struct run_request *request,
                           const struct live_run *run, const struct ending *ending,
                           struct timing *timing) {
    if (runner->interruption)
        return error_new("interrupted after %zu of %zu runs", runner->done, runner->planned);
    *timing = (struct timing){ending->wall, ending->cpu, ending->kernel,
                              .was_ended = run->was_told_to_end};
    if (timing->was_ended)
        return NULL;
    if (*ending->failure)
        return error_new("%s", ending->failure);
    if (ending->fatal_signal)
        return error_with_output(format_string("the command was ended by signal %d (%s) %s",
                                               ending->fatal_signal,
                                               strsignal(ending->fatal_signal), request->title),
                                 &run->printed);
    if (ending->status)
        return error_with_output(
            format_string("the command failed with status %d %s", ending->status, request->title),
            &run->printed);
    if (!runner->options.work)
        return NULL;
    timing->rate = work_rate_in(&runner->work, text_string(&run->printed));
    return timing->rate > 0
               ? NULL
               : error_with_output(format_string("--work '%s' finds no number above 0 in the "
                                                 "command's output",
                                                 runner->options.work),
                                   &run->printed);
}

struct error *runner_run(struct runner *runner, const struct run_request *request,
                         struct timing *timing) {
    runner->options.progress(request->title, runner->done, runner->planned);
    CLEANUP(live_run_deinit) struct live_run run = {0};
    TRY(start(runner, request, &run));
    struct ending ending = {0};
    bool has_ending = await_ending(runner, request, &run, &ending);
    if (!has_ending)
        strcpy(ending.failure, "the process that watched the command was killed");
    if (run.was_told_to_end || !has_ending) // before its leader is reaped, the group is still ours
        kill(-run.supervisor, SIGKILL);
    waitpid(run.supervisor, NULL, 0);
    // A process that the command left behind may go on printing.
    for (int turn = 0; turn < 32 && run.output >= 0 && read_output(&run); turn++)
        continue;
    TRY(judge(runner, request, &run, &ending, timing));
    runner->done++;
    return NULL;
}

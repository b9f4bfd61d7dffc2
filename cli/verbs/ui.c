// mobj ui: serves the analyzer until it is interrupted.
#include "reading.h"
#include "ui/server.h"

#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct option_spec ui_options[] = {
    {"port", "N", "listen on this port of 127.0.0.1 (default: a free one)"},
    {"no-open", NULL, "do not open a browser"},
    {0},
};

static sem_t stop_asked;

static void ask_to_stop(int signal_number) {
    (void)signal_number;
    sem_post(&stop_asked);
}

static void handle_signals(void) {
    sem_init(&stop_asked, 0, 0);
    // A second signal ends the process at once, even in the middle of a long query.
    struct sigaction stop = {.sa_handler = ask_to_stop, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGTERM, &stop, NULL);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDWAIT}, NULL);
}

// Without a display, xdg-open would start a text browser in this terminal.
static void open_browser(const struct server *server) {
    if (!getenv("DISPLAY") && !getenv("WAYLAND_DISPLAY") && !getenv("BROWSER"))
        return;
    AUTO_FREE char *url = server_ticket_url(server);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        posix_spawn_file_actions_addopen(&files, descriptor, "/dev/null", O_RDWR, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID); // it outlives Ctrl-C here
    int failure = posix_spawnp(NULL, "xdg-open", &files, &attributes,
                               (char *[]){"xdg-open", url, NULL}, environ);
    if (failure)
        say("cannot run xdg-open (%s); open the URL yourself", strerror(failure));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
}

static char *full_path(const char *path) {
    AUTO_FREE char *here = *path == '/' ? NULL : getcwd(NULL, 0);
    return here ? format_string("%s/%s", here, path) : copy_string(path);
}

static void add_option(string_list *arguments, const char *name, const char *value) {
    bool is_file = strcmp(name, "define") != 0 && !access(value, F_OK);
    ARRAY_PUSH(arguments, format_string("--%s", name));
    ARRAY_PUSH(arguments, is_file ? full_path(value) : copy_string(value));
}

// They must mean the same in any folder, so paths are full and this folder's rc file is named.
static void list_arguments(const struct call *call, const struct reading *reading,
                           string_list *arguments) {
    ARRAY_EACH(file, &reading->files)
        ARRAY_PUSH(arguments, full_path(*file));
    struct stat status;
    if (!stat(".er.rc", &status) && S_ISREG(status.st_mode))
        add_option(arguments, "rc", ".er.rc");
    ARRAY_EACH(given, &call->options)
        for (const struct option_spec *spec = definition_options; spec->name; spec++)
            if (!strcmp(given->name, spec->name))
                add_option(arguments, given->name, given->value);
}

static struct error *serve(struct site *site, uint16_t port, bool opens_browser) {
    handle_signals();
    CLEANUP(server_cleanup) struct server *server = NULL;
    TRY(server_start(site, port, &server));
    AUTO_FREE char *url = server_url(server);
    if (puts(url) < 0 || fflush(stdout))
        return error_errno("cannot print the URL");
    say("serving the analyzer at that URL; Ctrl-C stops it");
    if (opens_browser)
        open_browser(server);
    while (sem_wait(&stop_asked) && errno == EINTR) {
    }
    return NULL;
}

static struct error *run_ui(struct call *call) {
    uint64_t port = 0;
    TRY(call_number(call, "port", 0, UINT16_MAX, &port));
    AUTO_READING struct reading reading = {0};
    TRY(reading_open(call, call->operands, call->operand_count, &reading));
    struct site site = {.analysis = reading.analysis,
                        .files = &reading.files,
                        .filter = reading.filter,
                        .during = experiment_clip(analysis_experiment(reading.analysis))};
    list_arguments(call, &reading, &site.arguments);
    struct error *error = serve(&site, (uint16_t)port, !call_has(call, "no-open"));
    string_list_deinit(&site.arguments);
    return error;
}

const struct verb ui_verb = {
    .name = "ui",
    .synopsis = "[FILE...] [--port N] [--no-open]",
    .summary = "explore an experiment in a browser",
    .description = "Prints a URL, and serves the analyzer there until Ctrl-C. It listens on "
                   "127.0.0.1 only; from another machine, forward the port with ssh -L.",
    .example = "mobj ui run.1.mobj\nmobj ui --port 8123 --no-open",
    .options = {ui_options, definition_options, filter_options},
    .run = run_ui,
};

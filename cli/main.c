#include "base/clock.h"
#include "help.h"
#include "program/elf/downloads.h"
#include "verb.h"

#include <string.h>

static void exit_out_of_memory(void) {
    fputs("mobj: out of memory; narrow the filter, or group by a coarser object\n", stderr);
    exit(EXIT_FAILED);
}

static struct error *run(int argc, char **argv, int *status) {
    if (argc < 2) {
        help_print_overview(stderr);
        *status = EXIT_WRONG_CALL;
        return NULL;
    }
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0) {
        puts("mobj " MOBJ_VERSION);
        return NULL;
    }
    bool asks_help = strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0;
    const struct verb *verb;
    TRY(verb_find(asks_help ? "help" : argv[1], &verb));
    CLEANUP(call_deinit) struct call call = {0};
    TRY(call_parse(verb, argc - 1, argv + 1, &call));
    if (call_has(&call, "help")) {
        help_print_verb(stdout, verb);
        return NULL;
    }
    TRY(verb->run(&call));
    *status = call.exit_status;
    return NULL;
}

static void say_line(const char *line) {
    say("%s", line);
}

int main(int argc, char **argv) {
    set_out_of_memory_handler(exit_out_of_memory);
    clock_find_offset();
    downloads_allow(say_line);
    int status = EXIT_OK;
    struct error *error = run(argc, argv, &status);
    downloads_finish();
    if (fflush(stdout) || ferror(stdout))
        error = error_first(error, error_errno("cannot write the output"));
    if (error) {
        say("%s", error->message);
        status = error->kind == ERROR_USAGE ? EXIT_WRONG_CALL : EXIT_FAILED;
        error_destroy(error);
    }
    return status;
}

#include "help.h"

#include "base/text.h"
#include "output/output.h"

#include <string.h>

enum {
    HELP_WIDTH = 100,
    OPTION_WIDTH = 28
};

char *option_usage(const struct option_spec *option) {
    struct text usage = {0};
    if (option->letter)
        text_format(&usage, "-%c, ", option->letter);
    text_format(&usage, "--%s", option->name);
    if (option->argument)
        text_format(&usage, option->optional ? "[=%s]" : " %s", option->argument);
    return text_take(&usage);
}

void help_print_overview(FILE *out) {
    fputs("mobj says where a program's time went, which data and code caused it, and what a fix\n"
          "would gain.\n\n"
          "Usage: mobj VERB [options] ...\n\n",
          out);
    for (const struct verb *const *verb = verbs; *verb; verb++)
        fprintf(out, "  %-9s %s\n", (*verb)->name, (*verb)->summary);
    fputs("\nExample:\n"
          "  mobj record -- ./server --threads 8\n"
          "  mobj diagnose\n"
          "  mobj drill VA_Line Vaddr Thread\n\n"
          "`mobj VERB --help` has a verb's options, and `mobj --version` the version.\n",
          out);
}

void help_print_verb(FILE *out, const struct verb *verb) {
    fprintf(out, "Usage: mobj %s %s\n\n", verb->name, verb->synopsis);
    print_wrapped(out, verb->description ? verb->description : verb->summary, 0, HELP_WIDTH);
    fputs("\nOptions:\n", out);
    const struct option_spec *option;
    for (size_t i = 0; (option = verb_option(verb, i)); i++) {
        AUTO_FREE char *usage = option_usage(option);
        if (strlen(usage) + 4 > OPTION_WIDTH)
            fprintf(out, "  %s\n%*s", usage, OPTION_WIDTH, "");
        else
            fprintf(out, "  %-*s", OPTION_WIDTH - 2, usage);
        print_wrapped(out, option->help, OPTION_WIDTH, HELP_WIDTH);
    }
    fputs("\nExample:\n", out);
    AUTO_FREE char *example = copy_string(verb->example);
    for (char *rest = example, *line; (line = strsep(&rest, "\n")) && *line;)
        fprintf(out, "  %s\n", line);
}

static struct error *run_help(struct call *call) {
    if (call_has(call, "manual")) {
        help_print_manual(stdout);
    } else if (call_has(call, "completion")) {
        help_print_completion(stdout);
    } else if (call->operand_count) {
        const struct verb *verb;
        TRY(verb_find(call->operands[0], &verb));
        help_print_verb(stdout, verb);
    } else {
        help_print_overview(stdout);
    }
    return NULL;
}

static const struct option_spec options[] = {
    {"manual", NULL, "print the manual page, in roff"},
    {"completion", NULL, "print the completion script for bash"},
    {0},
};

const struct verb help_verb = {
    .name = "help",
    .synopsis = "[VERB]",
    .summary = "list the verbs, or explain one",
    .example = "mobj help record",
    .options = {options},
    .run = run_help,
};

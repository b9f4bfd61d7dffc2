#include "help.h"

// Ends the line too.
static void print_roff(FILE *out, const char *text) {
    fputs("\\&", out);
    for (; *text; text++)
        if (*text == '-')
            fputs("\\-", out);
        else if (*text == '\\')
            fputs("\\e", out);
        else if (*text == '\'')
            fputs("\\(aq", out);
        else if (*text == '`')
            fputs("\\(ga", out);
        else if (*text == '\n')
            fputs("\n\\&", out);
        else
            fputc(*text, out);
    fputc('\n', out);
}

static void print_verb(FILE *out, const struct verb *verb) {
    fprintf(out, ".SS %s\n.B mobj %s\n", verb->name, verb->name);
    print_roff(out, verb->synopsis);
    fputs(".PP\n", out);
    print_roff(out, verb->description ? verb->description : verb->summary);
    for (size_t i = 0; verb_option(verb, i + 1); i++) {
        AUTO_FREE char *usage = option_usage(verb_option(verb, i));
        fputs(".TP\n.B\n", out);
        print_roff(out, usage);
        print_roff(out, verb_option(verb, i)->help);
    }
    fputs(".PP\n.RS\n.EX\n", out);
    print_roff(out, verb->example);
    fputs(".EE\n.RE\n", out);
}

void help_print_manual(FILE *out) {
    fputs(".TH MOBJ 1 \"\" \"mobj " MOBJ_VERSION "\"\n"
          ".SH NAME\nmobj \\- find which data a program spends its time on\n"
          ".SH SYNOPSIS\n.B mobj\n.I verb\n[options] ...\n"
          ".SH DESCRIPTION\n"
          "mobj records samples that carry a data address, maps them onto objects that are\n"
          "defined by expression (cache lines, pages, banks, threads, seconds), and lets you\n"
          "filter on one object and look through any other.\n"
          "It needs no hardware counters and no change to the program.\n"
          ".SH VERBS\n",
          out);
    for (const struct verb *const *verb = verbs; *verb; verb++)
        print_verb(out, *verb);
    fputs(".SH EXIT STATUS\n"
          "0 on success, 1 for a failure, 2 for a wrong call, 3 for\n"
          ".BR \"diagnose \\-\\-fail\\-on\" ,\nand 4 for\n.BR \"diagnose \\-\\-strict\" .\n"
          ".B record\nexits as the program did.\n"
          ".SH ENVIRONMENT\n"
          ".TP\n.B MOBJ_THREADS\nHow many threads a query uses.\n"
          ".TP\n.B NO_COLOR\nTurns colour off.\n"
          ".SH FILES\n"
          ".TP\n.IR ~/.er.rc \", \" ./.er.rc\nObject definitions and display defaults.\n"
          ".TP\n.IR run. N .mobj\nExperiments. A verb that is given no file reads the newest.\n"
          ".SH SEE ALSO\n.BR perf\\-c2c (1),\n.BR gprofng (1),\n"
          "and the full manual in\n.I share/doc/mobj\nunder the prefix of the installation.\n",
          out);
}

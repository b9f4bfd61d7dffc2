// Help, the manual page and bash completion, all made from the table of verbs.
#pragma once

#include "verb.h"

void help_print_overview(FILE *out);
void help_print_verb(FILE *out, const struct verb *verb);
void help_print_manual(FILE *out);
void help_print_completion(FILE *out);

// Such as `-o, --output FILE`. The caller frees it.
char *option_usage(const struct option_spec *option);

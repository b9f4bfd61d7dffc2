#include "help.h"

void help_print_completion(FILE *out) {
    fputs("# bash completion for mobj\n"
          "_mobj() {\n"
          "    local word=${COMP_WORDS[COMP_CWORD]} words=\n"
          "    if [ \"$COMP_CWORD\" = 1 ]; then\n"
          "        words='--help --version",
          out);
    for (const struct verb *const *verb = verbs; *verb; verb++)
        fprintf(out, " %s", (*verb)->name);
    fputs("'\n"
          "    elif [[ $word == -* ]]; then\n"
          "        case ${COMP_WORDS[1]} in\n",
          out);
    for (const struct verb *const *verb = verbs; *verb; verb++) {
        fprintf(out, "        %s) words='", (*verb)->name);
        const struct option_spec *option;
        for (size_t i = 0; (option = verb_option(*verb, i)); i++)
            fprintf(out, "%s--%s", i ? " " : "", option->name);
        fputs("' ;;\n", out);
    }
    // compgen -W expands its words, so only plain names are let through from an rc file.
    fputs("        esac\n"
          "    elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == --by || ${COMP_WORDS[COMP_CWORD - 1]} == "
          "--balance ||\n"
          "        ${COMP_WORDS[1]} == drill ]]; then\n"
          "        words=$(\"$1\" objects --format csv 2>/dev/null | sed -n "
          "'2,$s/^\\([A-Za-z0-9_]*\\),.*/\\1/p')\n"
          "    fi\n"
          "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
          "}\n"
          "complete -o bashdefault -o default -F _mobj mobj\n",
          out);
}

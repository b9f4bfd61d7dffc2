#include "verb.h"

#include "base/text.h"

#include <string.h>

extern const struct verb record_verb, top_verb, import_verb, report_verb, drill_verb, diagnose_verb,
    scale_verb, try_verb, shell_verb, ui_verb, compare_verb, sql_verb, export_verb, eval_verb,
    objects_verb, info_verb, doctor_verb, help_verb;

const struct verb *const verbs[] = {
    &record_verb,   &top_verb,    &import_verb, &report_verb, &drill_verb,
    &diagnose_verb, &scale_verb,  &try_verb,    &shell_verb,  &ui_verb,
    &compare_verb,  &sql_verb,    &export_verb, &eval_verb,   &objects_verb,
    &info_verb,     &doctor_verb, &help_verb,   NULL,
};

struct error *verb_find(const char *name, const struct verb **found) {
    struct nearest nearest = {.word = name};
    for (const struct verb *const *verb = verbs; *verb; verb++) {
        *found = *verb;
        if (strcmp((*verb)->name, name) == 0)
            return NULL;
        nearest_offer(&nearest, (*verb)->name);
    }
    if (nearest.best)
        return error_usage("there is no verb '%s'; did you mean '%s'?", name, nearest.best);
    return error_usage("there is no verb '%s'; `mobj --help` lists them", name);
}

const struct option_spec *verb_option(const struct verb *verb, size_t index) {
    static const struct option_spec help = {"help", NULL, "show this help", 'h'};
    for (size_t table = 0; table < COUNT_OF(verb->options) && verb->options[table]; table++)
        for (const struct option_spec *option = verb->options[table]; option->name; option++)
            if (index-- == 0)
                return option;
    return index == 0 ? &help : NULL;
}

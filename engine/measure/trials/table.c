#include "measure/trials/table.h"

#include <string.h>

#define DECLARE_TRIAL(id, help) extern const struct trial_kind id##_trial;
TRIAL_KINDS(DECLARE_TRIAL)

#define LIST_TRIAL(id, help) &id##_trial,
static const struct trial_kind *const trial_kinds[] = {TRIAL_KINDS(LIST_TRIAL) NULL};

static struct error *unknown_trial(const char *name) {
    struct nearest nearest = {.word = name};
    AUTO_TEXT struct text names = {0};
    for (const struct trial_kind *const *kind = trial_kinds; *kind; kind++) {
        nearest_offer(&nearest, (*kind)->name);
        text_format(&names, "%s%s", !names.length ? "" : kind[1] ? ", " : " and ", (*kind)->name);
    }
    return nearest.best
               ? error_usage("there is no trial '%s'; did you mean '%s'?", name, nearest.best)
               : error_usage("there is no trial '%s'; there are %s", name, text_string(&names));
}

struct error *trial_init(struct trial *trial, const char *given) {
    trial->name = copy_string(given);
    const char *equals = strchr(trial->name, '=');
    trial->argument = equals ? equals + 1 : NULL;
    AUTO_FREE char *name = copy_substring(given, strcspn(given, "="));
    for (const struct trial_kind *const *kind = trial_kinds; *kind; kind++)
        if (strcmp((*kind)->name, name) == 0)
            trial->kind = *kind;
    if (!trial->kind)
        return unknown_trial(name);
    if (equals && !trial->kind->argument)
        return error_usage("the trial %s takes no value", name);
    if (equals ? !equals[1] : trial->kind->needs_argument)
        return error_usage("write the trial as %s=%s", name, trial->kind->argument);
    return trial->kind->prepare(trial);
}

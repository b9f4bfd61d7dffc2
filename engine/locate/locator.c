#include "locate/locator.h"

void locator_set_isa(struct locator *locator, const struct isa *isa) {
    locator_deinit(locator);
    locator->isa = isa;
    locator->decoder = isa ? isa_decoder_create(isa) : NULL;
    locator->registers = register_names_of(isa);
}

void locator_deinit(struct locator *locator) {
    isa_decoder_destroy(TAKE(locator->decoder));
}

void locator_change_task(struct locator *locator, uint64_t time, struct task_change change,
                         const char *name) {
    if (name)
        snprintf(change.name, sizeof change.name, "%s", name);
    locator_pass(locator, ENTRY_TASK, time, &change);
}

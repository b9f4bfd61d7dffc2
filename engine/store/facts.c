#include "store/facts.h"

#include "base/text.h"

#include <string.h>

static uint64_t find(const struct catalog *catalog, uint64_t experiment, const char *name) {
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_FACTS); id++) {
        const struct fact_row *fact = catalog_fact(catalog, id);
        if ((!experiment || fact->experiment == experiment) && strcmp(fact->name, name) == 0)
            return id;
    }
    return 0;
}

static void set(struct catalog *catalog, const struct fact_row *fact) {
    uint64_t id = find(catalog, 0, fact->name);
    if (id)
        catalog_replace(catalog, TABLE_FACTS, id, fact);
    else
        catalog_add_fact(catalog, fact);
}

void fact_set_text(struct catalog *catalog, const char *name, const char *text) {
    set(catalog, &(struct fact_row){.name = name, .text = text});
}

void fact_set_number(struct catalog *catalog, const char *name, uint64_t number) {
    set(catalog, &(struct fact_row){.name = name, .number = number});
}

void fact_add_note(struct catalog *catalog, const char *format, ...) {
    AUTO_FREE char *note = FORMATTED(format);
    catalog_intern_fact(catalog, &(struct fact_row){.name = FACT_NOTE, .text = note});
}

void fact_add_blind_spot(struct catalog *catalog, const char *what, const char *why,
                         const char *remedy) {
    AUTO_FREE char *lines = format_string("%s\n%s\n%s", what, why, remedy);
    catalog_intern_fact(catalog, &(struct fact_row){.name = FACT_BLIND_SPOT, .text = lines});
}

const char *fact_text(const struct catalog *catalog, uint64_t experiment, const char *name) {
    uint64_t id = find(catalog, experiment, name);
    return id ? catalog_fact(catalog, id)->text : NULL;
}

uint64_t fact_number(const struct catalog *catalog, uint64_t experiment, const char *name,
                     uint64_t fallback) {
    uint64_t id = find(catalog, experiment, name);
    return id ? catalog_fact(catalog, id)->number : fallback;
}

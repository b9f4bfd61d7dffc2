#include "diagnose/finding.h"

struct value text_value(char *text) {
    return (struct value){text ? AS_TEXT : AS_NOTHING, .text = text};
}

void finding_add_value(struct finding *finding, const char *name, struct value value) {
    ARRAY_PUSH(&finding->values, (struct named_value){name, value});
}

void finding_begin_exhibit(struct finding *finding, const char *name, const char *title,
                           const char *const *columns) {
    struct exhibit exhibit = {name, title, columns};
    while (columns[exhibit.column_count])
        exhibit.column_count++;
    ARRAY_PUSH(&finding->exhibits, exhibit);
}

void finding_add_row(struct finding *finding, const struct value *cells) {
    struct exhibit *exhibit = &finding->exhibits.items[finding->exhibits.count - 1];
    for (size_t column = 0; column < exhibit->column_count; column++)
        ARRAY_PUSH(&exhibit->cells, cells[column]);
}

void finding_deinit(struct finding *finding) {
    ARRAY_EACH(named, &finding->values)
        free(named->value.text);
    ARRAY_FREE(&finding->values);
    ARRAY_EACH(exhibit, &finding->exhibits) {
        ARRAY_EACH(cell, &exhibit->cells)
            free(cell->text);
        ARRAY_FREE(&exhibit->cells);
    }
    ARRAY_FREE(&finding->exhibits);
    free(finding->object);
    free(finding->filter);
    free(finding->trial);
    free(finding->report_options);
    text_deinit(&finding->summary);
    text_deinit(&finding->advice);
}

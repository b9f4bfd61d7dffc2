#include "diagnose/kinds.h"

#define DEFINE_KIND(id, name, heading, rule, ...)                                                  \
    const struct finding_kind id##_kind = {name, heading, rule, __VA_ARGS__};
FINDING_KINDS(DEFINE_KIND)

#define LIST_KIND(id, name, heading, rule, ...) &id##_kind,
const struct finding_kind *const finding_kinds[] = {FINDING_KINDS(LIST_KIND) NULL};

size_t finding_kind_row(const struct finding_kind *kind) {
    size_t row = 0;
    while (finding_kinds[row] != kind)
        row++;
    return row;
}

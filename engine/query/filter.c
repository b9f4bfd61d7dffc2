#include "query/filter.h"

#include "base/memory.h"

char *filter_compose(const char *filter, enum filter_operator how, const char *clause) {
    if (how == FILTER_SET || !filter || !*filter)
        return copy_string(clause);
    return format_string("(%s) %s (%s)", filter, how == FILTER_AND ? "&&" : "||", clause);
}

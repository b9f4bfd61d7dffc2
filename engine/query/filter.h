// Builds a filter from clauses, as SET, AND and OR do.
#pragma once

enum filter_operator {
    FILTER_SET,
    FILTER_AND,
    FILTER_OR
};

// On an empty or NULL filter all three are SET. The caller frees the result.
char *filter_compose(const char *filter, enum filter_operator how, const char *clause);

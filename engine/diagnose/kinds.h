// The kinds of finding. Help, --fail-on and every output format follow from this table.
#pragma once

#include "base/error.h"

#include <stddef.h>

// ROW(id, name, heading, rule). A row declares `id##_kind` and its rule, a function that adds the
// findings. Rules run from the top, so that one can claim what a later one would repeat. A rule
// that serves several kinds runs once.
// clang-format off
#define FINDING_KINDS(ROW) \
    ROW(stall, "stall", "Stall", find_stalls) \
    ROW(lock_contention, "lock-contention", "Lock contention", find_lock_contention) \
    ROW(spin, "spin", "Spinning", find_spinning) \
    ROW(false_sharing, "false-sharing", "False sharing", find_sharing) \
    ROW(true_sharing, "true-sharing", "True sharing", find_sharing) \
    ROW(imbalance, "imbalance", "Imbalance", find_imbalance)
// clang-format on

struct survey;

struct finding_kind {
    const char *name; // in JSON and in --fail-on
    const char *heading;
    struct error *(*rule)(struct survey *survey);
};

#define DECLARE_KIND(id, name, heading, rule)                                                      \
    extern const struct finding_kind id##_kind;                                                    \
    MUST_CHECK struct error *rule(struct survey *survey);
FINDING_KINDS(DECLARE_KIND) // NOLINT(readability-redundant-declaration): kinds share rules
#undef DECLARE_KIND

extern const struct finding_kind *const finding_kinds[]; // ends with NULL

size_t finding_kind_row(const struct finding_kind *kind);

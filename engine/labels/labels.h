// Labels an object's keys by the shape of its expression, so a user's object is labelled as a
// built-in one of that shape is.
#pragma once

#include "expr/formula.h"
#include "labels/names.h"
#include "query/query.h"

enum key_style key_style_of(const struct shape *shape);

struct labeler;

// `object` is a name or an expression, as --by takes it.
MUST_CHECK struct error *labeler_create(struct analysis *analysis, const char *object,
                                        struct labeler **out);
void labeler_destroy(struct labeler *labeler);
DEFINE_CLEANUP(labeler)

// Printable text that the caller frees, or NULL. `spaces` is where the row's events were.
char *label_of(const struct labeler *labeler, uint64_t key, struct space_range spaces);
// A number that every key is below, for the style KEY_NAMED; else 0.
uint64_t labeler_key_limit(const struct labeler *labeler);

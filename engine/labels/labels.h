// Labels an object's keys by the shape of its expression, so a user's object is labelled as a
// built-in one of that shape is.
#pragma once

#include "expr/formula.h"
#include "labels/names.h"
#include "store/experiment.h"

enum key_style {
    KEY_DECIMAL,
    KEY_HEX,
    KEY_NAMED, // the key is a catalog id or a constant, and the label is its name
};

enum key_style key_style_of(const struct shape *shape);

struct labeler;

// The experiment and the names must outlive the result; the formula need not.
struct labeler *labeler_create(const struct experiment *experiment, struct names *names,
                               const struct formula *key);
void labeler_destroy(struct labeler *labeler);
DEFINE_CLEANUP(labeler)

// Printable text that the caller frees, or NULL. `spaces` is where the row's events were.
char *label_of(const struct labeler *labeler, uint64_t key, struct space_range spaces);
// A number that every key is below, for the style KEY_NAMED; else 0.
uint64_t labeler_key_limit(const struct labeler *labeler);
bool labeler_has_labels(const struct labeler *labeler); // for some key, perhaps
const struct shape *labeler_shape(const struct labeler *labeler);

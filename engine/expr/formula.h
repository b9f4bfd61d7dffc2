// A formula: one expression with its names resolved, its types checked, its sets decided and its
// constants folded. It is stated over tokens, owns all that it needs and never changes, so it keeps
// its meaning when the objects that it was written with are replaced.
#pragma once

#include "base/array.h"
#include "base/text.h"
#include "expr/tokens.h"

enum {
    FORMULA_NODES_LIMIT = 8192,       // distinct operations
    FORMULA_EXPANDED_LIMIT = 1000000, // operations, were every object written out in full
};

#define UNKNOWN_EXPRESSION "(1/0)"

struct formula;
struct graph; // graph.h

// A formula of what the node `root` needs.
struct formula *formula_extract(const struct graph *graph, uint32_t root, size_t expanded);
// The formula as a key: the same, but unknown where it is -1.
struct formula *formula_as_key(const struct formula *formula);
// True unless the token has one of these values, of which there is at least one. Sorts them.
struct formula *formula_excluding(enum token_id token, number_list *values);
void formula_destroy(struct formula *formula);
DEFINE_CLEANUP(formula)

size_t formula_bytes(const struct formula *formula); // the memory that it holds

struct shape {
    // Set when the value, wherever it is a known key, is token / divisor: a plain token (1),
    // VADDR>>6 (64), TSTAMP/1000000000, and Sun's `VADDR>255?VADDR>>6:-1`. Else NULL and 0.
    const struct token *token;
    uint64_t divisor;
    bool is_guarded; // by a condition, as in Sun's idiom
    bool is_hex;     // made from an address, so best written in hex
    bool uses[TOKEN_COUNT];
};

struct shape formula_shape(const struct formula *formula);

struct token_values { // a zeroed one has every token unknown
    uint64_t values[TOKEN_COUNT];
    bool known[TOKEN_COUNT];
};

// The value for one imagined event. Returns false when it is unknown.
bool formula_evaluate(const struct formula *formula, const struct token_values *given,
                      uint64_t *value);

// Any text as an expression: it compiles or is refused, and what compiles can be evaluated.
#include "query/objects/objects.h"
#include "query/objects/startup.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct objects *objects;
    static string_list warnings;
    if (!objects && objects_start(NULL, NULL, 0, false, &warnings, &objects))
        abort();
    AUTO_FREE char *text = copy_substring((const char *)data, size);
    CLEANUP(formula_cleanup) struct formula *formula = NULL;
    error_destroy(objects_formula(
        objects, (struct expr_request){text, size % 2 ? ROLE_KEY : ROLE_VALUE}, &formula));
    if (!formula)
        return 0;
    struct token_values given = {.values[TOKEN_VADDR] = size, .known[TOKEN_VADDR] = true};
    uint64_t value;
    formula_evaluate(formula, &given, &value);
    expr_destroy(expr_create(NULL, (const struct formula *[]){formula}, 1));
    return 0;
}

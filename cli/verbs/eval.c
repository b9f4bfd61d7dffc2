// mobj eval: the value of an expression for one imagined event.
#include "query/objects/objects.h"
#include "reading.h"

#include <inttypes.h>
#include <string.h>

static struct error *evaluate(struct objects *objects, const char *text,
                              const struct token_values *given, struct key *result) {
    CLEANUP(formula_cleanup) struct formula *formula = NULL;
    TRY(objects_formula(objects, (struct expr_request){text, ROLE_VALUE}, &formula));
    result->known = formula_evaluate(formula, given, &result->value);
    return NULL;
}

static struct error *unknown_token(const struct objects *objects, const char *name) {
    const struct object *object = objects_find(objects, name);
    if (object)
        return error_usage("%s is an object, not a token; give values to the tokens in %s",
                           object->name, object->expression);
    struct nearest nearest = {.word = name};
    for (size_t i = 0; i < TOKEN_COUNT; i++)
        nearest_offer(&nearest, tokens[i].name);
    if (nearest.best)
        return error_usage("'%s' is not a token; did you mean %s?", name, nearest.best);
    return error_usage("'%s' is not a token; `mobj objects --tokens` lists them", name);
}

static struct error *assign(struct objects *objects, const char *assignment,
                            struct token_values *given) {
    const char *equals = strchr(assignment, '=');
    if (!equals || equals == assignment)
        return error_usage(
            "expected TOKEN=VALUE, not '%s'; put an expression with spaces in quotes", assignment);
    AUTO_FREE char *name = copy_substring(assignment, (size_t)(equals - assignment));
    const struct token *token = token_find(name);
    if (!token)
        return unknown_token(objects, name);
    if (token->meaning == MEANS_SET)
        return error_usage(
            "%s comes only from an experiment; try the expression with `mobj report --filter`",
            token->name);
    struct key value;
    TRY(error_prefix(evaluate(objects, equals + 1, given, &value), "the value of %s", token->name));
    if (token->meaning == MEANS_TRUTH && value.value > 1)
        return error_usage("%s is 0 or 1", token->name);
    given->values[token_id_of(token)] = value.value;
    given->known[token_id_of(token)] = value.known;
    return NULL;
}

static struct error *run_eval(struct call *call) {
    if (!call->operand_count)
        return error_usage("eval needs an expression, as in: mobj eval 'VADDR>>6' VADDR=0x404210");
    AUTO_READING struct reading reading = {0};
    TRY(reading_open_definitions(call, &reading));
    struct objects *objects = analysis_objects(reading.analysis);
    struct token_values given = {0};
    for (size_t i = 1; i < call->operand_count; i++)
        TRY(assign(objects, call->operands[i], &given));
    struct key result;
    TRY(evaluate(objects, call->operands[0], &given, &result));
    say_warnings(reading.analysis);
    if (result.known)
        printf("%" PRIu64 "\n", result.value);
    else
        puts("<Unknown>");
    return NULL;
}

const struct verb eval_verb = {
    .name = "eval",
    .synopsis = "EXPR [TOKEN=VALUE...]",
    .summary = "print the value of an expression",
    .description =
        "Prints the value in decimal, or <Unknown>. A token that is not given is unknown.",
    .example = "mobj eval '(PADDR&0xc0)>>6' PADDR=0x12380",
    .options = {definition_options},
    .run = run_eval,
};

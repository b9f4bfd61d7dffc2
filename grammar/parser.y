/* Expressions, with C's precedence, and the definitions that rc files make of them. */
%require "3.6"
%define api.pure full
%define api.prefix {grammar_}
%define api.token.prefix {T_}
%define api.value.type union
%define api.location.type {struct span}
%define parse.error custom
%define parse.lac full
%locations
%param {void *scanner}
%parse-param {struct parsing *parsing}

%code requires {
#include "grammar/parsing.h"
}

%code provides {
int grammar_lex(GRAMMAR_STYPE *value, struct span *span, void *scanner);
}

%code {
#define YYMAXDEPTH (10 * NESTING_LIMIT)
#define YYLLOC_DEFAULT(whole, parts, count)                              \
    ((whole).start = (count) ? YYRHSLOC(parts, 1).start : YYRHSLOC(parts, 0).end, \
     (whole).end = YYRHSLOC(parts, count).end)

#define NODE(kind, span, mark, first, second, third) \
    parsing_operator(parsing, SYNTAX_##kind, span, mark, first, second, third)
#define UNARY(kind, span, mark, operand) NODE(kind, span, mark, operand, NO_SYNTAX, NO_SYNTAX)
#define BINARY(kind, span, mark, left, right) NODE(kind, span, mark, left, right, NO_SYNTAX)

/* Syntax errors go to yyreport_syntax_error, so only a full stack arrives here. */
static void grammar_error(struct span *span, void *scanner, struct parsing *parsing,
                          const char *message) {
    (void)scanner, (void)message;
    parsing_fail(parsing, *span, "the expression is nested too deeply; the limit is %d levels",
                 NESTING_LIMIT);
}
}

%token START_EXPRESSION START_DEFINITION NAME
%token <uint64_t> NUMBER
%token <struct span> STRING
%token OR AND EQUAL UNEQUAL AT_MOST AT_LEAST SHIFT_LEFT SHIFT_RIGHT IN SOME ORDERED DOTS
%nterm <uint32_t> expression member argument
%nterm <struct chain> members arguments

%right '?' ':'
%left OR
%left AND
%left '|'
%left '^'
%left '&'
%left EQUAL UNEQUAL
%left '<' '>' AT_MOST AT_LEAST IN SOME ORDERED
%left SHIFT_LEFT SHIFT_RIGHT
%left '+' '-'
%left '*' '/' '%'
%precedence PREFIX

%%

goal
    : START_EXPRESSION expression { (void)yynerrs; }
    | START_DEFINITION name body descriptions
    ;

name
    : NAME   { parsing->definition->name = @1; }
    | STRING { parsing->definition->name = $1; }
    ;

/* A quoted expression is parsed afterwards, from the text between its quotes. */
body
    : expression { parsing->definition->expression = @1; }
    | STRING     { parsing->definition->expression = $1; }
    ;

descriptions
    : %empty
    | STRING        { parsing->definition->summary = $1; }
    | STRING STRING { parsing->definition->summary = $1; parsing->definition->description = $2; }
    ;

expression
    : NUMBER                            { $$ = parsing_leaf(parsing, SYNTAX_NUMBER, @1, @1, $1); }
    | NAME                              { $$ = parsing_leaf(parsing, SYNTAX_NAME, @1, @1, 0); }
    | NAME '(' arguments ')'            { $$ = UNARY(CALL, @$, @1, $3.first); }
    | '(' members ')'                   { $$ = parsing_group(parsing, @$, $2); }
    | '-' expression %prec PREFIX       { $$ = UNARY(NEGATE, @$, @1, $2); }
    | '+' expression %prec PREFIX       { $$ = UNARY(PLUS, @$, @1, $2); }
    | '!' expression %prec PREFIX       { $$ = UNARY(NOT, @$, @1, $2); }
    | '~' expression %prec PREFIX       { $$ = UNARY(COMPLEMENT, @$, @1, $2); }
    | expression '*' expression         { $$ = BINARY(MULTIPLY, @$, @2, $1, $3); }
    | expression '/' expression         { $$ = BINARY(DIVIDE, @$, @2, $1, $3); }
    | expression '%' expression         { $$ = BINARY(REMAINDER, @$, @2, $1, $3); }
    | expression '+' expression         { $$ = BINARY(ADD, @$, @2, $1, $3); }
    | expression '-' expression         { $$ = BINARY(SUBTRACT, @$, @2, $1, $3); }
    | expression SHIFT_LEFT expression  { $$ = BINARY(SHIFT_LEFT, @$, @2, $1, $3); }
    | expression SHIFT_RIGHT expression { $$ = BINARY(SHIFT_RIGHT, @$, @2, $1, $3); }
    | expression '<' expression         { $$ = BINARY(LESS, @$, @2, $1, $3); }
    | expression AT_MOST expression     { $$ = BINARY(AT_MOST, @$, @2, $1, $3); }
    | expression '>' expression         { $$ = BINARY(GREATER, @$, @2, $1, $3); }
    | expression AT_LEAST expression    { $$ = BINARY(AT_LEAST, @$, @2, $1, $3); }
    | expression IN expression          { $$ = BINARY(IN, @$, @2, $1, $3); }
    | expression SOME IN expression     { $$ = BINARY(SOME_IN, @$, @2, $1, $4); }
    | expression ORDERED IN expression  { $$ = BINARY(ORDERED_IN, @$, @2, $1, $4); }
    | expression EQUAL expression       { $$ = BINARY(EQUAL, @$, @2, $1, $3); }
    | expression UNEQUAL expression     { $$ = BINARY(UNEQUAL, @$, @2, $1, $3); }
    | expression '&' expression         { $$ = BINARY(BIT_AND, @$, @2, $1, $3); }
    | expression '^' expression         { $$ = BINARY(BIT_XOR, @$, @2, $1, $3); }
    | expression '|' expression         { $$ = BINARY(BIT_OR, @$, @2, $1, $3); }
    | expression AND expression         { $$ = BINARY(AND, @$, @2, $1, $3); }
    | expression OR expression          { $$ = BINARY(OR, @$, @2, $1, $3); }
    | expression '?' expression ':' expression { $$ = NODE(CHOICE, @$, @2, $1, $3, $5); }
    ;

members
    : member             { $$ = (struct chain){$1, $1}; }
    | members ',' member { $$ = parsing_append(parsing, $1, $3); }
    ;

member
    : expression
    | expression DOTS expression { $$ = BINARY(RANGE, @$, @2, $1, $3); }
    ;

arguments
    : argument               { $$ = (struct chain){$1, $1}; }
    | arguments ',' argument { $$ = parsing_append(parsing, $1, $3); }
    ;

argument
    : expression
    | STRING { $$ = parsing_leaf(parsing, SYNTAX_STRING, @1, $1, 0); }
    ;

%%

static bool expects(const yypcontext_t *context, yysymbol_kind_t symbol) {
    yysymbol_kind_t expected[YYNTOKENS];
    int count = yypcontext_expected_tokens(context, expected, YYNTOKENS);
    for (int i = 0; i < count; i++)
        if (expected[i] == symbol)
            return true;
    return false;
}

static const char *what_is_expected(const yypcontext_t *context, const struct parsing *parsing) {
    yysymbol_kind_t found = yypcontext_token(context);
    if (expects(context, YYSYMBOL_NUMBER))
        return found == YYSYMBOL_STRING ? "expected a value; quoted text goes only in FNAME(), DNAME() and SYSNAME()"
                                        : "expected a value: a number, a name or '('";
    if (expects(context, YYSYMBOL_NAME))
        return "expected the object's name, as in: Bank (PADDR&0xc0)>>6";
    if (!expects(context, YYSYMBOL_OR))
        return expects(context, YYSYMBOL_IN) ? "expected IN"
               : parsing->depth              ? "expected ')'"
               : expects(context, YYSYMBOL_STRING) ? "expected a description in quotes"
                                                   : "expected the end of the definition";
    if (found == YYSYMBOL_NUMBER || found == YYSYMBOL_NAME || found == YYSYMBOL_STRING)
        return expects(context, YYSYMBOL_STRING) ? "expected an operator, or a description in quotes"
                                                 : "expected an operator";
    if (found == YYSYMBOL_DOTS && !parsing->depth)
        return "a range goes in parentheses, as in: x IN (5..9)";
    return expects(context, YYSYMBOL_YYEOF) || found == YYSYMBOL_DOTS
               ? "expected an operator or the end of the expression"
           : expects(context, YYSYMBOL_DOTS) || expects(context, YYTRANSLATE(')'))
               ? "expected an operator or ')'"
               : "expected the ':' that goes with '?'";
}

static int yyreport_syntax_error(const yypcontext_t *context, void *scanner, struct parsing *parsing) {
    (void)scanner;
    if (yypcontext_token(context) == YYSYMBOL_YYEOF && parsing->depth &&
        expects(context, YYTRANSLATE(')')))
        parsing_fail(parsing, parsing->opened[parsing->depth - 1], "this '(' is never closed");
    else
        parsing_fail(parsing, *yypcontext_location(context), "%s", what_is_expected(context, parsing));
    return 0;
}

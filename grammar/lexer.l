/* The words of expressions and definitions. Text pasted from a web page reads as if typed. */
%option reentrant bison-bridge bison-locations prefix="grammar_" extra-type="struct parsing *"
%option 8bit case-insensitive nodefault never-interactive noyywrap nounput noinput warn

%top{
#include "grammar/parser.h"

#define YYSTYPE GRAMMAR_STYPE
#define YYLTYPE GRAMMAR_LTYPE
#define YY_FATAL_ERROR(message) ((void)yy_fatal_error, out_of_memory())
}

%{
#define YY_USER_ACTION                    \
    yylloc->start = yyextra->position;    \
    yylloc->end = yyextra->position += (uint32_t)yyleng;

#define REFUSE(...) return parsing_fail(yyextra, *yylloc, __VA_ARGS__), T_GRAMMAR_error
#define QUOTED(width) \
    return yylval->T_STRING = (struct span){yylloc->start + (width), yylloc->end - (width)}, T_STRING
%}

SPACE     [ \t\r\n\f\v]|\xc2\xa0|\xe2\x80[\x80-\x8b\xaf]|\xef\xbb\xbf
WORD      [a-z0-9_]|\xc2\xb5
CURLY     \xe2\x80[\x98\x99\x9c\x9d]
UNCURLED  [^\xe2]|\xe2[^\x80]|\xe2\x80[^\x98\x99\x9c\x9d]
/* A quoted expression may hold a call whose own quotes are not escaped. */
CALL      [fd]name" "*"("" "*

%%

%{
    if (!yyextra->started) {
        yyextra->started = true;
        *yylloc = (struct span){yyextra->position, yyextra->position};
        return yyextra->goal == GOAL_EXPRESSION ? T_START_EXPRESSION : T_START_DEFINITION;
    }
%}

{SPACE}+      ;

"||"|or       return T_OR;
"&&"|and      return T_AND;
not           return '!';
in            return T_IN;
some          return T_SOME;
ordered       return T_ORDERED;
"=="          return T_EQUAL;
"!="          return T_UNEQUAL;
"<="          return T_AT_MOST;
">="          return T_AT_LEAST;
"<<"          return T_SHIFT_LEFT;
">>"          return T_SHIFT_RIGHT;
".."          return T_DOTS;
[-+*/%&|^~!<>?:,]          return yytext[0];
\xe2\x88\x92|\xe2\x80\x93  return '-';

"(" {
    if (yyextra->depth == NESTING_LIMIT)
        REFUSE("the expression is nested too deeply; the limit is %d levels", NESTING_LIMIT);
    yyextra->opened[yyextra->depth++] = *yylloc;
    return '(';
}
")" {
    if (!yyextra->depth)
        REFUSE("this ')' closes nothing");
    yyextra->depth--;
    return ')';
}

true          return yylval->T_NUMBER = 1, T_NUMBER;
false         return yylval->T_NUMBER = 0, T_NUMBER;
[a-z_][a-z0-9_]*  return T_NAME;

[0-9]{WORD}*|([0-9]{WORD}*)?"."[0-9]{WORD}* {
    const char *problem = literal_read(yytext, &yylval->T_NUMBER);
    if (problem)
        REFUSE("%s", problem);
    return T_NUMBER;
}

\"([^"\\]|\\.|{CALL}\"[^"]*\"" "*")")*\"  QUOTED(1);
'([^'\\]|\\.|{CALL}'[^']*'" "*")")*'      QUOTED(1);
\\\"([^"\\]|\\[^"])*\\\"                  QUOTED(2);
\\'([^'\\]|\\[^'])*\\'                    QUOTED(2);
{CURLY}{UNCURLED}*{CURLY}                 QUOTED(3);
["']|{CURLY}  REFUSE("this quote is never closed");

"="           REFUSE("'=' is not an operator; write == to compare");
[\xc0-\xff][\x80-\xbf]*|.  REFUSE("this character has no meaning in an expression");

<<EOF>> {
    *yylloc = (struct span){yyextra->position, yyextra->position};
    return T_YYEOF;
}

%%

void parsing_run(struct parsing *parsing) {
    yyscan_t scanner;
    if (grammar_lex_init_extra(parsing, &scanner))
        out_of_memory();
    parsing->position = parsing->whole.start;
    grammar__scan_bytes(parsing->syntax->source->text + parsing->whole.start,
                        (int)(parsing->whole.end - parsing->whole.start), scanner);
    grammar_parse(scanner, parsing);
    grammar_lex_destroy(scanner);
}

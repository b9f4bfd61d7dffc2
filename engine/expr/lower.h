// Turns a syntax tree into a formula.
#pragma once

#include "expr/formula.h"
#include "expr/scope.h"
#include "grammar/syntax.h"

MUST_CHECK struct error *formula_create(const struct syntax *syntax,
                                        const struct formula_scope *scope, struct formula **out);

// Text to syntax trees.
#pragma once

#include "grammar/syntax.h"

// Each parses a span of the source into a zeroed result, to be deinitialised after a failure too.
MUST_CHECK struct error *syntax_parse(const struct source *source, struct span span,
                                      struct syntax *syntax);
MUST_CHECK struct error *definition_parse(const struct source *source, struct span span,
                                          struct definition *definition);

// The lists of objects and tokens, for `mobj objects`, the shell and the page.
#pragma once

#include "output/output.h"
#include "query/objects/objects.h"

void objects_print(FILE *out, const struct objects *objects, enum output_format format);
void tokens_print(FILE *out, enum output_format format);
json_t *objects_to_json(const struct objects *objects); // an array
json_t *tokens_to_json(void);                           // an array

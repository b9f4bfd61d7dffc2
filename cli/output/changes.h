// What `mobj compare` says of two whole runs.
#pragma once

#include "measure/changes.h"
#include "output/output.h"

json_t *changes_to_json(const struct changes *changes);
void changes_print(FILE *out, const struct changes *changes, enum output_format format);

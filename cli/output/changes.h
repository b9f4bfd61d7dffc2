// What `mobj compare` says of two whole runs.
#pragma once

#include "measure/changes.h"
#include "output/output.h"

void changes_print(FILE *out, const struct changes *changes, enum output_format format);

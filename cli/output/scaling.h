// What `mobj scale` found, as text or JSON.
#pragma once

#include "measure/scale/scaling.h"
#include "output/output.h"

void scaling_print(FILE *out, const struct series *series, const struct scaling *scaling,
                   enum output_format format);

json_t *json_timing(const struct timing *timing); // wall and cpu in ns, and rate

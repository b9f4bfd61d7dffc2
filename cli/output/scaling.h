// What `mobj scale` found, as text or JSON.
#pragma once

#include "measure/scale/scaling.h"
#include "output/output.h"

#define SCALING_FILE "scale.json"

// Leaves the JSON beside the runs, whose files lack the timings that were taken without recording.
MUST_CHECK struct error *scaling_save(const struct series *series, const struct scaling *scaling);
void scaling_print(FILE *out, const struct series *series, const struct scaling *scaling,
                   enum output_format format);

json_t *json_timing(const struct timing *timing); // wall and cpu in ns, and rate

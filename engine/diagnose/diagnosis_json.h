// A diagnosis as JSON.
#pragma once

#include "diagnose/diagnosis.h"

#include <jansson.h>

json_t *finding_to_json(const struct finding *finding);
json_t *diagnosis_to_json(const struct diagnosis *diagnosis, size_t count); // of findings

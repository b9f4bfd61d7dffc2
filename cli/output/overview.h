// What a diagnosis says beside its findings: where the time went, and what was not judged.
#pragma once

#include "diagnose/diagnosis.h"
#include "output/output.h"

enum {
    INDENT = 3,
    WIDEST_TEXT = 100
};

void print_overview(FILE *out, const struct diagnosis *diagnosis); // ends with an empty line
void print_unjudged(FILE *out, const struct diagnosis *diagnosis);

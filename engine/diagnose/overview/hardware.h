// Adds to a finding what hardware samples say of the instructions that the clock found slow.
#pragma once

#include "diagnose/survey.h"

MUST_CHECK struct error *add_hardware_evidence(const struct survey *survey,
                                               struct finding *finding);

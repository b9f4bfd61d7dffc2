// Private to diagnose/: the waits for locks that are the program's own doing.
#pragma once

#include "diagnose/survey.h"

// Sets the survey's `own_waits`, and starts its `waiting`.
MUST_CHECK struct error *add_up_lock_waits(struct survey *survey);

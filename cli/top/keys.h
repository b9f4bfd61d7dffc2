// What top's keys do.
#pragma once

#include "top/watch.h"

extern const char keys_help[];

// Any other key does nothing.
MUST_CHECK struct error *key_press(struct watch *watch, int key);

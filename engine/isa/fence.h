// A fence waits for the stores before it, so a sample after one stands for the last of them. That
// is how a volatile store in Java, and any store with a full fence after it, comes to its data.
#pragma once

#include "isa/lookback.h"

// The store that the fence just before the sample waited for, with its address; or NO_PLACE.
uint32_t store_behind_fence(const struct scene *scene, struct found_address *located);

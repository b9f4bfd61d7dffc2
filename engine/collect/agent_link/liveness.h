// A thread that is killed cannot give back what it holds in the channel, so the link has to ask.
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool process_is_gone(uint32_t pid);
bool owner_is_gone(uint64_t owner);

// What must be known of a processor to read its samples rightly.
#pragma once

#include <stdbool.h>

struct processor { // a zeroed one is unknown
    bool is_amd;
    bool hides_hitm;       // Zen 3 never says that a line was modified elsewhere
    bool has_arms_sources; // its SPE data sources have the numbers that Arm's own cores share
};

// From the id that perf writes: "AuthenticAMD,25,1,1", or a MIDR such as "0x00000000410fd0c0".
struct processor processor_of(const char *id);

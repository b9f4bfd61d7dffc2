// What this machine lets this user do, found by asking the kernel and never mobj: a test that
// skipped on mobj's word could not fail.
#pragma once

// NULL, or why the machine does not offer `name`. The names are those of `mobj doctor`'s checks.
const char *why_not_offered(const char *name);

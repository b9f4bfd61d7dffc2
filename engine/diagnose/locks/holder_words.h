// Private to diagnose/: what a finding of lock contention says of the lock's holder.
#pragma once

#include "diagnose/waiting/holders.h"

// Begins the summary with the holder, if one is known, and adds the evidence. `waited` is the time
// of the waits.
void lead_with_holder(const struct survey *survey, struct finding *finding, const char *subject,
                      const struct holders *holders, uint64_t waited);
// False where the holder's doings call for no advice of their own.
bool advise_holder(const struct survey *survey, struct finding *finding,
                   const struct holders *holders, uint64_t waited);

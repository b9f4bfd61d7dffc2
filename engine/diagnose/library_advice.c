#include "diagnose/library_advice.h"

#include "diagnose/code_places.h"
#include "runtimes/library_locks.h"

bool advise_on_library(const struct survey *survey, struct finding *finding, uint64_t stack) {
    AUTO_CODE_PLACE struct code_place place = code_place_of(survey->catalog, stack);
    const struct library_lock *lock =
        place.library_call && !place.calls_wrapper ? library_lock_in(place.library_call) : NULL;
    if (!lock)
        return false;
    text_format(&finding->advice, "The lock is inside %s, not in your code: it guards %s. %s",
                place.library_call, lock->what, lock->advice);
    finding->trial = lock->trial ? copy_string(lock->trial) : NULL;
    return true;
}

// The recorder's clock, as read from a process that may be in another time namespace.
#include "agent/agent.h"

// Far above the error of the comparison, and far below any namespace's offset.
#define SAME_CLOCK ((int64_t)(200 * MICROSECOND))

uint64_t time_from_kernel(clockid_t clock) {
    struct timespec now = {0};
    KERNEL(clock_gettime, clock, &now);
    return nanoseconds_in(now);
}

// No namespace shifts the date. The order of the readings makes every error put events earlier, and
// so never in the recorder's future.
void align_clock(void) {
    int64_t offset = INT64_MAX;
    for (int tries = 0; tries < 3; tries++) {
        uint64_t recorders = time_from_kernel(CLOCK_REALTIME) - agent.channel->date_at_zero;
        int64_t found = (int64_t)(time_from_kernel(CLOCK_MONOTONIC) - recorders);
        offset = found < offset ? found : offset;
    }
    int64_t apart = offset - agent.channel->clock_offset;
    bool is_same = apart > -SAME_CLOCK && apart < SAME_CLOCK;
    agent.clock_offset = is_same ? agent.channel->clock_offset : offset;
}

EXPORT int setns(int fd, int nstype) {
    agent_features();
    int result = next.setns(fd, nstype);
    if (result == 0 && agent_features())
        align_clock();
    return result;
}

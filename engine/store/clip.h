// Limits an experiment to a range of time. An interval that reaches into the range is read as the
// part of it that lies inside: TSTAMP, EVT_TIME and WAIT_TIME are cut. Other events are read as
// they are, so those in the range are exactly those whose TSTAMP is.
#pragma once

#include "store/clip_range.h"
#include "store/experiment.h"

// Replaces the clip before it. Not while a reader is at work.
void experiment_set_clip(struct experiment *experiment, struct clip clip);
struct clip experiment_clip(const struct experiment *experiment);

struct slice {
    uint64_t start, length, waited; // TSTAMP, EVT_TIME and WAIT_TIME
};

struct slice clip_slice(struct clip clip, struct slice slice);

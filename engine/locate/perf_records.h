// Reads the kernel's perf records, from a ring or from a file. Times are TSTAMPs.
#pragma once

#include "locate/locator.h"
#include "perf/record.h"

// Takes a change to a task or mapping, a context switch, a loss or a throttling; ignores the rest.
void locate_side_record(struct locator *locator, const struct perf_record *record, uint64_t time);

// Starts a sighting with a sample's thread, registers and stack. It borrows from the record, whose
// bytes must be aligned before the call chain is read. What the sample means is for its source to
// say: that fills in the event, and calls locate_switch_sample or a function of addresses.h.
void sighting_of_sample(const struct perf_record *record, uint64_t time, struct sighting *sighting);

// For a sample of a thread that leaves its CPU, which stands for `period` such switches.
void locate_switch_sample(struct locator *locator, struct sighting *sighting, uint64_t period);

// What /proc says of a live process. Every call fails quietly when the process has gone.
#pragma once

#include "base/array.h"
#include "base/text.h"
#include "program/program.h"

struct maps_snapshot {
    struct text text; // holds the paths
    ARRAY(struct mapping_report) mappings;
};

// One line of /proc/PID/maps, without its newline. The path points into it.
bool procfs_parse_mapping(char *line, struct mapping_report *report);
bool procfs_read_maps(uint32_t pid, struct maps_snapshot *snapshot);
void maps_snapshot_deinit(struct maps_snapshot *snapshot);

char *procfs_thread_name(uint32_t pid, uint32_t tid);      // the caller frees it; or NULL
void procfs_list_threads(uint32_t pid, number_list *tids); // oldest first
uint64_t procfs_heap_start(uint32_t pid);                  // or 0
uint32_t procfs_parent(uint32_t pid);                      // or NO_ID
uint32_t procfs_inner_pid(uint32_t pid);  // as the process sees itself in its container
uint64_t procfs_start_date(uint32_t pid); // in ns since 1970, or 0
// Appends the ids of a process's children.
void procfs_children(uint32_t pid, number_list *pids);

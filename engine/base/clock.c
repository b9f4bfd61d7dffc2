#include "base/clock.h"

#include "base/small_files.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

int64_t clock_offset;

void clock_find_offset(void) {
    struct stat own, childrens;
    char text[256];
    // The file gives the offsets of the namespace that children get.
    if (stat("/proc/self/ns/time", &own) || stat("/proc/self/ns/time_for_children", &childrens) ||
        own.st_ino != childrens.st_ino ||
        !procfs_read(text, sizeof text, "/proc/self/timens_offsets"))
        return;
    char *numbers = text + strcspn(text, " "); // the first line is the monotonic clock's
    int64_t seconds = strtoll(numbers, &numbers, 10);
    clock_offset = seconds * (int64_t)SECOND + strtoll(numbers, NULL, 10);
}

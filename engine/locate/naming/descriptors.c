#include "locate/naming/descriptors.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"

#include <inttypes.h>
#include <sys/stat.h>

#define LOOK_AGAIN_AFTER (100 * MILLISECOND)
#define LEAST_SPAN (100 * MILLISECOND)
#define LONGEST_SPAN SECOND
#define LEAST_LOAD 1.1 // CPUs

enum {
    LEAST_USES = 8,
    REMEMBERED = 4096,
};

struct opened {
    uint64_t seen_at, lock_id;
    enum kernel_lock lock;
};

struct load {
    uint64_t since, last, cost, uses;
};

void descriptors_deinit(struct descriptors *descriptors) {
    map_free_pointers(&descriptors->numbers);
    map_free_pointers(&descriptors->loads);
}

// A pipe's ends share its lock. A file has a position for each time that it was opened.
static struct opened look_up(struct descriptor_use use) {
    AUTO_FREE char *path = format_string("/proc/%" PRIu32 "/fd/%" PRIu32, use.pid, use.descriptor);
    struct stat status;
    if (stat(path, &status) || !(S_ISFIFO(status.st_mode) || S_ISREG(status.st_mode)))
        return (struct opened){use.time, 0, KERNEL_LOCK_COUNT};
    uint64_t file = hash_number(status.st_dev) + status.st_ino;
    if (S_ISFIFO(status.st_mode))
        return (struct opened){use.time, file, KERNEL_LOCK_PIPE};
    return (struct opened){use.time, file ^ hash_number((uint64_t)use.pid << 32 | use.descriptor),
                           KERNEL_LOCK_FILE_POSITION};
}

// The first use stands for time before the span, so it adds nothing.
static bool is_overloaded(struct load *load, struct descriptor_use use) {
    if (!load->uses || use.time > load->last + LONGEST_SPAN)
        *load = (struct load){.since = use.time};
    else
        load->cost += use.cost;
    load->uses++;
    load->last = max_u64(load->last, use.time);
    uint64_t span = load->last - load->since;
    bool is_over = load->uses >= LEAST_USES && span >= LEAST_SPAN &&
                   (double)load->cost >= LEAST_LOAD * (double)span;
    if (span > LONGEST_SPAN) {
        load->since += span / 2;
        load->cost /= 2;
    }
    return is_over;
}

enum kernel_lock descriptors_add_use(struct descriptors *descriptors, struct descriptor_use use) {
    if (!is_among(use.call, " read readv write writev lseek "))
        return KERNEL_LOCK_COUNT;
    if (descriptors->numbers.count + descriptors->loads.count >= REMEMBERED)
        descriptors_deinit(descriptors);
    bool is_new;
    struct map_entry *entry = map_insert(&descriptors->numbers, use.pid, use.descriptor, &is_new);
    struct opened *opened = entry->pointer = entry->pointer ?: NEW(struct opened);
    if (is_new || use.time > opened->seen_at + LOOK_AGAIN_AFTER)
        *opened = look_up(use);
    if (opened->lock == KERNEL_LOCK_COUNT)
        return KERNEL_LOCK_COUNT;
    entry = map_insert(&descriptors->loads, opened->lock_id, 0, NULL);
    entry->pointer = entry->pointer ?: NEW(struct load);
    return is_overloaded(entry->pointer, use) ? opened->lock : KERNEL_LOCK_COUNT;
}

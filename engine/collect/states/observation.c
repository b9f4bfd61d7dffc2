#include "collect/states/observation.h"

#include "base/clock.h"
#include "base/small_files.h"

#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum {
    STACK_BYTES = 16384,
    LINE_BYTES = 256,
    SMALLEST_PAGE = 4096,
};

static struct schedule_counts read_counts(const struct look *look) {
    char line[LINE_BYTES], *rest = line;
    procfs_read(line, sizeof line, "/proc/%u/task/%u/schedstat", look->pid, look->tid);
    uint64_t numbers[3];
    for (size_t index = 0; index < COUNT_OF(numbers); index++)
        numbers[index] = strtoull(rest, &rest, 10);
    return (struct schedule_counts){.arrivals = numbers[2], .queued_time = numbers[1]};
}

static bool read_call(const struct look *look, char line[LINE_BYTES]) {
    return procfs_read(line, LINE_BYTES, "/proc/%u/task/%u/syscall", look->pid, look->tid);
}

// The line is "running", or the call's number, its six arguments unless the number is -1, the stack
// pointer and the program counter.
static void parse_call(char *line, struct observation *observation) {
    char *rest;
    observation->system_call = strtoll(line, &rest, 10);
    if (rest == line)
        return;
    for (size_t index = 0; observation->system_call >= 0 && index < 6; index++) {
        uint64_t argument = strtoull(rest, &rest, 16);
        if (index < COUNT_OF(observation->arguments))
            observation->arguments[index] = argument;
    }
    observation->stack_pointer = strtoull(rest, &rest, 16);
    observation->program_counter = strtoull(rest, &rest, 16);
    observation->is_asleep = true;
}

// Any user may read the state, where the call needs the right to trace.
static void read_state(const struct look *look, struct observation *observation) {
    char line[LINE_BYTES];
    procfs_read(line, sizeof line, "/proc/%u/task/%u/stat", look->pid, look->tid);
    const char *rest = strrchr(line, ')');
    observation->is_gone = !rest || !rest[1] || rest[2] == 'Z' || rest[2] == 'X';
    observation->is_asleep = !observation->is_gone && rest[2] != 'R';
}

// A page at a time, since a piece that is partly unmapped is not copied at all.
static size_t copy_stack(uint32_t tid, uint64_t from, void *bytes) {
    struct iovec pieces[STACK_BYTES / SMALLEST_PAGE], local = {bytes, STACK_BYTES};
    for (size_t index = 0; index < COUNT_OF(pieces); index++) {
        size_t size = SMALLEST_PAGE - from % SMALLEST_PAGE;
        pieces[index] = (struct iovec){(void *)(uintptr_t)from, size};
        from += size;
    }
    ssize_t copied = process_vm_readv((pid_t)tid, &local, 1, pieces, COUNT_OF(pieces), 0);
    return copied < 0 ? 0 : (size_t)copied;
}

static struct lock_copy copy_lock(uint32_t tid, uint64_t address) {
    struct lock_copy lock = {address, .is_futex_word = true};
    struct iovec here = {lock.words, sizeof lock.words},
                 there = {(void *)(uintptr_t)address, sizeof lock.words};
    bool is_whole = process_vm_readv((pid_t)tid, &here, 1, &there, 1, 0) == sizeof lock.words;
    return is_whole ? lock : (struct lock_copy){0};
}

bool observe_thread(const struct look *look, uint64_t start, struct run *run) {
    struct observation seen = {
        .pid = look->pid, .tid = look->tid, .spacing = look->spacing, .system_call = -1};
    char line[LINE_BYTES], line_after[LINE_BYTES];
    if (look->wants_counts)
        seen.counts = read_counts(look);
    if (look->asleep_since_arrival && seen.counts.arrivals == look->asleep_since_arrival) {
        seen.is_asleep = true;
    } else if (read_call(look, line)) {
        parse_call(line, &seen);
        if (seen.is_asleep && !seen.program_counter) // a kernel thread, or one that has ended
            read_state(look, &seen);
    } else {
        read_state(look, &seen);
        seen.was_refused = !seen.is_gone;
    }
    uint64_t time = time_since(start, monotonic_now());
    uint8_t stack[STACK_BYTES];
    if (seen.program_counter) {
        if (seen.system_call == SYS_futex)
            seen.lock = copy_lock(look->tid, seen.arguments[0]);
        seen.stack_size = copy_stack(look->tid, seen.stack_pointer, stack);
        if (!read_call(look, line_after) || strcmp(line, line_after) != 0)
            seen.stack_size = 0; // it woke meanwhile, and may have written to its stack
    }
    struct observation *kept =
        run_append(run, ENTRY_OBSERVATION, time, sizeof seen + seen.stack_size);
    *kept = seen;
    memcpy(kept->stack, stack, seen.stack_size);
    return seen.program_counter;
}

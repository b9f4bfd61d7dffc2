#include "collect/breakpoints/registers.h"

#include "base/clock.h"
#include "base/small_files.h"

#include <string.h>

#define ANSWER_LASTS (20 * MILLISECOND) // less than a debugger takes from attaching to watching

enum {
    FOR_A_THREAD = 3, // of x86's four
    IN_ALL = 128,     // each has a descriptor and a ring
    PROCESSES_LIMIT = 4096,
    WANTED = 1, // the lowest bit of an answer
};

void debug_registers_deinit(struct debug_registers *registers) {
    map_deinit(&registers->held);
    map_deinit(&registers->processes);
}

static bool is_traced(uint32_t pid) {
    char status[512];
    procfs_read(status, sizeof status, "/proc/%u/status", pid);
    const char *tracer = strstr(status, "\nTracerPid:\t");
    return tracer && tracer[strlen("\nTracerPid:\t")] != '0';
}

static bool are_wanted(struct debug_registers *registers, uint32_t pid) {
    if (registers->processes.count > PROCESSES_LIMIT)
        map_deinit(&registers->processes);
    struct map_entry *answer = map_insert(&registers->processes, pid, 0, NULL);
    uint64_t now = monotonic_now();
    if (answer->number < now)
        answer->number = ((now + ANSWER_LASTS) & ~(uint64_t)WANTED) | (is_traced(pid) ? WANTED : 0);
    return answer->number & WANTED;
}

static unsigned count_free(struct debug_registers *registers, uint32_t pid, uint32_t tid) {
    const struct map_entry *held = map_find(&registers->held, tid, 0);
    return are_wanted(registers, pid)
               ? 0
               : min_u64(FOR_A_THREAD - (held ? held->number : 0), IN_ALL - registers->count);
}

unsigned debug_registers_free(struct debug_registers *registers, uint32_t pid, uint32_t tid) {
    pthread_mutex_lock(&registers->lock);
    unsigned count = count_free(registers, pid, tid);
    pthread_mutex_unlock(&registers->lock);
    return count;
}

bool debug_registers_take(struct debug_registers *registers, uint32_t pid, uint32_t tid) {
    pthread_mutex_lock(&registers->lock);
    bool is_free = count_free(registers, pid, tid);
    if (is_free) {
        map_insert(&registers->held, tid, 0, NULL)->number++;
        registers->count++;
    }
    pthread_mutex_unlock(&registers->lock);
    return is_free;
}

void debug_registers_give_back(struct debug_registers *registers, uint32_t tid) {
    pthread_mutex_lock(&registers->lock);
    registers->count--;
    if (!--map_find(&registers->held, tid, 0)->number)
        map_remove(&registers->held, tid, 0);
    pthread_mutex_unlock(&registers->lock);
}

bool debug_registers_are_wanted(struct debug_registers *registers, uint32_t pid) {
    pthread_mutex_lock(&registers->lock);
    bool is_wanted = are_wanted(registers, pid);
    pthread_mutex_unlock(&registers->lock);
    return is_wanted;
}

void debug_registers_leave_to(struct debug_registers *registers, uint32_t pid) {
    pthread_mutex_lock(&registers->lock);
    map_insert(&registers->processes, pid, 0, NULL)->number = UINT64_MAX;
    pthread_mutex_unlock(&registers->lock);
}

#include "program/live_process.h"

#include "base/clock.h"

#include <dirent.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    FILE_LIMIT = 64 << 20,
    STAT_PARENT = 4, // fields of /proc/PID/stat, as proc(5) numbers them
    STAT_START_TIME = 22,
    STAT_HEAP_START = 47,
};

static bool read_entry(struct text *text, uint32_t pid, uint32_t tid, const char *name) {
    AUTO_FREE char *path = format_string("/proc/%u/task/%u/%s", pid, tid, name);
    CLEANUP(error_cleanup) struct error *error = text_read_file(text, path, FILE_LIMIT);
    return !error && text->length;
}

// Reads a number and steps over the character that follows it.
static uint64_t take_number(char **rest, int base) {
    uint64_t number = strtoull(*rest, rest, base);
    *rest += **rest != '\0';
    return number;
}

bool procfs_parse_mapping(char *line, struct mapping_report *report) {
    *report = (struct mapping_report){.start = take_number(&line, 16)};
    report->end = take_number(&line, 16);
    if (strnlen(line, 5) < 5)
        return false;
    report->executable = line[2] == 'x';
    report->shared = line[3] == 's';
    line += 5;
    report->offset = take_number(&line, 16);
    uint64_t major = take_number(&line, 16), minor = take_number(&line, 16);
    report->device = makedev(major, minor);
    report->inode = take_number(&line, 10);
    report->path = line + strspn(line, " ");
    return report->start < report->end;
}

static bool read_maps_text(uint32_t pid, struct text *text) {
    if (read_entry(text, pid, pid, "maps"))
        return true;
    // A first thread that has left by pthread_exit shows no mappings, but the others do.
    AUTO_ARRAY number_list tids = {0};
    procfs_list_threads(pid, &tids);
    return tids.count > 1 && read_entry(text, pid, tids.items[1], "maps");
}

bool procfs_read_maps(uint32_t pid, struct maps_snapshot *snapshot) {
    if (!read_maps_text(pid, &snapshot->text))
        return false;
    char *rest = snapshot->text.bytes;
    for (char *line; (line = strsep(&rest, "\n"));) {
        struct mapping_report report;
        if (procfs_parse_mapping(line, &report))
            ARRAY_PUSH(&snapshot->mappings, report);
    }
    return true;
}

void maps_snapshot_deinit(struct maps_snapshot *snapshot) {
    text_deinit(&snapshot->text);
    ARRAY_FREE(&snapshot->mappings);
}

char *procfs_thread_name(uint32_t pid, uint32_t tid) {
    AUTO_TEXT struct text name = {0};
    return read_entry(&name, pid, tid, "comm") ? copy_substring(name.bytes, name.length - 1) : NULL;
}

static uint64_t stat_field(uint32_t pid, uint32_t tid, int wanted, uint64_t fallback) {
    AUTO_TEXT struct text stat = {0};
    if (!read_entry(&stat, pid, tid, "stat"))
        return fallback;
    const char *place = strrchr(stat.bytes, ')'); // the name, field 2, may hold anything
    for (int field = 2; place && field < wanted; field++)
        place = strchr(place + 1, ' ');
    return place ? strtoull(place, NULL, 10) : fallback;
}

struct aged_thread {
    uint64_t start_time, tid;
};

static int compare_ages(const void *left_item, const void *right_item) {
    const struct aged_thread *left = left_item, *right = right_item;
    int order = THREE_WAY(left->start_time, right->start_time);
    return order ? order : THREE_WAY(left->tid, right->tid);
}

void procfs_list_threads(uint32_t pid, number_list *tids) {
    AUTO_FREE char *path = format_string("/proc/%u/task", pid);
    DIR *folder = opendir(path);
    if (!folder)
        return;
    AUTO_ARRAY ARRAY(struct aged_thread) threads = {0};
    uint64_t tid;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (parse_number(entry->d_name, &tid))
            ARRAY_PUSH(&threads, {tid == pid ? 0 : stat_field(pid, tid, STAT_START_TIME, 1), tid});
    closedir(folder);
    ARRAY_SORT(&threads, compare_ages);
    ARRAY_EACH(thread, &threads)
        ARRAY_PUSH(tids, thread->tid);
}

uint64_t procfs_heap_start(uint32_t pid) {
    return stat_field(pid, pid, STAT_HEAP_START, 0);
}

uint32_t procfs_parent(uint32_t pid) {
    return stat_field(pid, pid, STAT_PARENT, NO_ID);
}

uint32_t procfs_inner_pid(uint32_t pid) {
    AUTO_TEXT struct text status = {0};
    char *line = read_entry(&status, pid, pid, "status") ? strstr(status.bytes, "\nNSpid:") : NULL;
    if (!line)
        return pid;
    *strchrnul(line + 1, '\n') = '\0';
    const char *last = strrchr(line, '\t');
    return last ? strtoul(last, NULL, 10) : pid;
}

uint64_t procfs_start_date(uint32_t pid) {
    uint64_t ticks = stat_field(pid, pid, STAT_START_TIME, 0);
    struct timespec now, since_boot;
    if (!ticks || clock_gettime(CLOCK_REALTIME, &now) || clock_gettime(CLOCK_BOOTTIME, &since_boot))
        return 0;
    uint64_t booted = (now.tv_sec - since_boot.tv_sec) * SECOND + now.tv_nsec - since_boot.tv_nsec;
    return booted + ticks * (SECOND / sysconf(_SC_CLK_TCK));
}

// By each process's parent, since /proc/PID/task/TID/children is not in every kernel.
void procfs_children(uint32_t pid, number_list *pids) {
    DIR *folder = opendir("/proc");
    if (!folder)
        return;
    uint64_t child;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (parse_number(entry->d_name, &child) && procfs_parent((uint32_t)child) == pid)
            ARRAY_PUSH(pids, child);
    closedir(folder);
}

#include "collect/agent_link/tasks.h"

#include "base/text.h"
#include "collect/agent_link/liveness.h"
#include "program/live_process.h"

#include <string.h>

enum {
    MAPS_LIMIT = 64 << 20,
    REST_FACTOR = 50, // reading a process's maps takes at most one part in this of the time
};

struct followed_process {
    uint32_t pid;
    uint64_t channel_address; // its maps without this are of a later image
    struct map threads;       // tid -> a hash of its name
    struct map lines;         // hashes of the last snapshot's
    uint64_t unmapped_since;  // the first sample after that snapshot, or 0
    uint64_t next_snapshot;
    bool gone;
};

static void process_destroy(struct followed_process *process) {
    if (!process)
        return;
    map_deinit(&process->threads);
    map_deinit(&process->lines);
    free(process);
}

void forget_processes(struct agent_link *link) {
    for (struct map_entry *entry = NULL; (entry = map_next(&link->processes, entry));)
        process_destroy(entry->pointer);
    map_deinit(&link->processes);
}

static struct followed_process *find_process(struct agent_link *link, uint32_t pid, bool afresh) {
    struct map_entry *entry = map_insert(&link->processes, pid, 0, NULL);
    if (afresh || !entry->pointer) {
        process_destroy(entry->pointer);
        struct followed_process *process = entry->pointer = NEW(struct followed_process);
        process->pid = pid;
    }
    return entry->pointer;
}

static void add_mapping(struct agent_link *link, uint32_t pid, char *line, uint64_t time) {
    struct mapping_report report;
    if (!procfs_parse_mapping(line, &report))
        return;
    const char *path = *report.path ? report.path : "//anon";
    struct agent_message message = {.kind = AGENT_MAPPING,
                                    .pid = pid,
                                    .tid = pid,
                                    .time = time,
                                    .data_size = strlen(path) + 1,
                                    .mapping = {report.start, report.end, report.offset,
                                                report.device, report.inode, report.executable,
                                                report.shared}};
    batch_add(&link->outgoing, &message, path);
}

// Cuts `text` into lines. One without its newline was cut short, and is left out.
static void apply_snapshot(struct agent_link *link, struct followed_process *process, char *text,
                           uint64_t time) {
    if (process->unmapped_since)
        time = process->unmapped_since - 1;
    struct map lines = {0};
    for (char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        uint64_t hash = hash_bytes(line, end - line);
        map_insert(&lines, hash, 0, NULL);
        if (!map_find(&process->lines, hash, 0))
            add_mapping(link, process->pid, line, time);
    }
    map_deinit(&process->lines);
    process->lines = lines;
    process->unmapped_since = 0;
}

static bool read_maps(const struct followed_process *process, struct text *maps) {
    // Through any thread, since the first may have ended.
    const struct map_entry *thread = map_next(&process->threads, NULL);
    AUTO_FREE char *path = format_string("/proc/%u/task/%u/maps", process->pid,
                                         thread ? (uint32_t)thread->key : process->pid);
    CLEANUP(error_cleanup) struct error *error = text_read_file(maps, path, MAPS_LIMIT);
    AUTO_FREE char *landmark = format_string("\n%08llx-", (long long)process->channel_address);
    return !error && strstr(text_string(maps), landmark);
}

static void take_snapshot(struct agent_link *link, struct followed_process *process) {
    uint64_t start = monotonic_now();
    AUTO_TEXT struct text maps = {0};
    if (read_maps(process, &maps))
        apply_snapshot(link, process, maps.bytes, start);
    uint64_t end = monotonic_now();
    process->next_snapshot = end + min_u64(REST_FACTOR * (end - start), SECOND);
}

static void add_task(struct agent_link *link, enum agent_message_kind kind, uint32_t pid,
                     uint32_t tid, uint64_t time, const char *name) {
    struct agent_message message = {.kind = kind, .pid = pid, .tid = tid, .time = time};
    memcpy(message.task.name, name, strnlen(name, AGENT_NAME_BYTES - 1));
    batch_add(&link->outgoing, &message, NULL);
}

// Returns whether it has changed.
static bool note_name(struct followed_process *process, uint32_t tid, const char *name) {
    uint64_t hash = hash_bytes(name, strnlen(name, AGENT_NAME_BYTES - 1));
    struct map_entry *thread = map_insert(&process->threads, tid, 0, NULL);
    bool changed = thread->number != hash;
    thread->number = hash;
    return changed;
}

static void follow_name(struct agent_link *link, struct followed_process *process,
                        const struct agent_message *message, const char *name) {
    if (note_name(process, message->tid, name))
        add_task(link, AGENT_RENAME, message->pid, message->tid, message->time, name);
}

static void follow_start(struct agent_link *link, const struct agent_message *message) {
    bool new_image = message->kind == AGENT_EXEC || message->task.parent_pid != message->pid;
    struct followed_process *process = find_process(link, message->pid, new_image);
    process->channel_address = message->task.channel_address;
    struct agent_message start = *message;
    start.data_size = 0;
    start.task.name[AGENT_NAME_BYTES - 1] = '\0';
    batch_add(&link->outgoing, &start, NULL);
    follow_name(link, process, message, start.task.name);
}

void follow_message(struct agent_link *link, const struct agent_message *message) {
    if (message->kind == AGENT_EXEC || message->kind == AGENT_FORK) {
        follow_start(link, message);
        return;
    }
    struct followed_process *process = find_process(link, message->pid, false);
    if (message->kind == AGENT_MAPS_TEXT) {
        AUTO_FREE char *text = copy_substring((const char *)message->data, message->data_size);
        apply_snapshot(link, process, text, message->time);
    } else if (message->kind == AGENT_EXIT) {
        follow_name(link, process, message, message->task.name);
        add_task(link, AGENT_EXIT, message->pid, message->tid, message->time, "");
        map_remove(&process->threads, message->tid, 0);
    } else if (!process->unmapped_since) {
        process->unmapped_since = message->time;
    }
    if (message->kind == AGENT_SAMPLE) {
        follow_name(link, process, message, message->sample.name);
        batch_add(&link->outgoing, message, message->data)->sample.name[AGENT_NAME_BYTES - 1] = 0;
        link->totals.samples++;
        link->totals.sampled_time += message->sample.period;
    }
}

static void end_process(struct agent_link *link, struct followed_process *process, uint64_t now) {
    for (struct map_entry *thread = NULL; (thread = map_next(&process->threads, thread));)
        add_task(link, AGENT_EXIT, process->pid, (uint32_t)thread->key, now, "");
    map_remove(&link->processes, process->pid, 0);
    process_destroy(process);
}

void follow_processes(struct agent_link *link, uint64_t now, bool last) {
    AUTO_ARRAY ARRAY(struct followed_process *) ended = {0};
    for (struct map_entry *entry = NULL; (entry = map_next(&link->processes, entry));) {
        struct followed_process *process = entry->pointer;
        // An end is announced one drain after it is seen, when all its messages are in.
        if (process->gone || (last && process_is_gone(process->pid))) {
            ARRAY_PUSH(&ended, process);
            continue;
        }
        if (process->unmapped_since && (last || now >= process->next_snapshot))
            take_snapshot(link, process);
        process->gone = process_is_gone(process->pid);
    }
    ARRAY_EACH(process, &ended)
        end_process(link, *process, monotonic_now());
}

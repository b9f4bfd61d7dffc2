#include "collect/agent_link/outsiders.h"

#include "agent/protocol.h"
#include "base/map.h"
#include "base/same_file.h"
#include "base/small_files.h"
#include "base/text.h"
#include "collect/agent_link/command_check.h"
#include "program/live_process.h"

#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define SHORTEST_REST (10 * MILLISECOND)
#define LOADING_TIME (250 * MILLISECOND) // in which an image may still be on its way to the agent

enum {
    REST_FACTOR = 200, // looking takes at most one part in this of a CPU
    NAMED_LIMIT = 5,
    ENVIRONMENT_LIMIT = 8 << 20,
    STAT_FIELDS = 52,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15,
    STAT_STACK = 28,
    STAT_ENVIRONMENT_END = 51,
};

static const char unknown_reason[] = "did not load it, for no reason that mobj can see";

struct image { // what a process runs between two execs
    uint64_t key, first_seen, last_seen, cpu_ticks;
    char name[AGENT_NAME_BYTES];
    const char *reason; // NULL when it has the agent
};

struct outsiders {
    struct outsider_search search;
    pthread_t thread;
    bool thread_runs;
    int bell;
    struct map images; // (pid, key) -> struct image, for those at the last look
    uint64_t ticks_with_agent, ticks_without;

    pthread_mutex_t lock; // for what follows
    string_list named;
    bool has_more;
};

void outsiders_add(struct outsiders *outsiders, const char *name, const char *reason) {
    AUTO_FREE char *printable = printable_copy(name);
    AUTO_FREE char *phrase = format_string("%s, which %s", printable, reason);
    pthread_mutex_lock(&outsiders->lock);
    bool is_new = true;
    ARRAY_EACH(known, &outsiders->named)
        is_new &= strcmp(*known, phrase) != 0;
    if (is_new && outsiders->named.count < NAMED_LIMIT)
        ARRAY_PUSH(&outsiders->named, TAKE(phrase));
    else
        outsiders->has_more |= is_new;
    pthread_mutex_unlock(&outsiders->lock);
}

// False for a process that has ended, or is halfway through an exec.
static bool read_image(uint32_t pid, struct image *image) {
    char line[1024];
    procfs_read(line, sizeof line, "/proc/%u/stat", pid);
    char *name = strchr(line, '('), *at = strrchr(line, ')');
    if (!name || !at || strlen(at) < 4 || at[2] == 'Z')
        return false;
    *image = (struct image){0};
    memcpy(image->name, name + 1, min_u64(at - name - 1, sizeof image->name - 1));
    uint64_t fields[STAT_FIELDS] = {0};
    at += 3;
    for (size_t number = 4; number < STAT_FIELDS; number++)
        fields[number] = strtoull(at, &at, 10);
    image->cpu_ticks = fields[STAT_USER_TIME] + fields[STAT_SYSTEM_TIME];
    image->key = fields[STAT_STACK] ^ hash_bytes(image->name, sizeof image->name);
    return !fields[STAT_STACK] == !fields[STAT_ENVIRONMENT_END]; // both are 0 for another user's
}

static bool is_as_own(uint32_t pid, const char *entry, bool if_unknown) {
    AUTO_FREE char *path = format_string("/proc/%u/%s", pid, entry);
    AUTO_FREE char *own_path = format_string("/proc/self/%s", entry);
    struct stat other, own;
    if (stat(path, &other) || stat(own_path, &own))
        return if_unknown;
    return same_file(&other, &own);
}

static const char *environment_obstacle(uint32_t pid) {
    AUTO_FREE char *path = format_string("/proc/%u/environ", pid);
    AUTO_TEXT struct text text = {0};
    CLEANUP(error_cleanup) struct error *error = text_read_file(&text, path, ENVIRONMENT_LIMIT);
    const char *channel = NULL;
    bool preloads = false;
    for (size_t at = 0; at < text.length; at += strlen(text.bytes + at) + 1) {
        const char *entry = text.bytes + at;
        if (starts_with(entry, CHANNEL_VARIABLE "="))
            channel = entry + strlen(CHANNEL_VARIABLE "=");
        preloads |= starts_with(entry, "LD_PRELOAD=") && strstr(entry, LIBRARY_NAME);
    }
    if (channel && *channel == CHANNEL_WITHDRAWN)
        return "runs under a seccomp filter";
    return error || (channel && preloads) ? NULL
                                          : "was started without LD_PRELOAD or " CHANNEL_VARIABLE
                                            " in its environment";
}

static bool has_other_user(uint32_t pid, uid_t user) {
    AUTO_FREE char *path = format_string("/proc/%u/status", pid);
    AUTO_FREE char *ids = procfs_field(path, "Uid");
    const char *effective = ids ? strchr(ids, '\t') : NULL;
    return effective && strtoul(effective, NULL, 10) != user;
}

static const char *surroundings_obstacle(const struct outsider_search *search, uint32_t pid) {
    struct rlimit limit;
    if (!is_as_own(pid, "ns/ipc", true))
        return "runs in another IPC namespace";
    if (has_other_user(pid, search->user) && has_other_user(pid, 0))
        return "runs as another user";
    if (prlimit((pid_t)pid, RLIMIT_AS, NULL, &limit) == 0 && limit.rlim_cur < search->segment_size)
        return "has too low a `ulimit -v`";
    return unknown_reason;
}

static const char *why_without_agent(const struct outsider_search *search, uint32_t pid) {
    if (!is_as_own(pid, "ns/pid", true))
        return "runs in another pid namespace";
    CLEANUP(maps_snapshot_deinit) struct maps_snapshot maps = {0};
    if (!procfs_read_maps(pid, &maps) || !maps.mappings.count)
        return has_other_user(pid, search->user) ? "runs as another user" : NULL;
    ARRAY_EACH(mapping, &maps.mappings)
        if (mapping->inode == (uint64_t)search->segment && starts_with(mapping->path, "/SYSV"))
            return NULL;
    AUTO_FREE char *executable = format_string("/proc/%u/exe", pid);
    return executable_obstacle(executable, search->user)
               ?: environment_obstacle(pid) ?: surroundings_obstacle(search, pid);
}

static void look_at(struct outsiders *outsiders, uint32_t pid, struct map *living) {
    struct image now, after;
    // The command is still a copy of mobj until its exec.
    if (!read_image(pid, &now) || is_as_own(pid, "exe", false))
        return;
    const struct map_entry *entry = map_find(&outsiders->images, pid, now.key);
    struct image *image = entry ? entry->pointer : NULL;
    now.last_seen = monotonic_now();
    now.first_seen = image ? image->first_seen : now.last_seen;
    now.reason = image ? image->reason : unknown_reason;
    if (now.reason == unknown_reason) {
        now.reason = why_without_agent(&outsiders->search, pid);
        if (!read_image(pid, &after) || after.key != now.key)
            return;
    }
    map_remove(&outsiders->images, pid, now.key);
    image = image ?: NEW(struct image);
    *image = now;
    struct map_entry *slot = map_insert(living, pid, now.key, NULL);
    free(slot->pointer);
    slot->pointer = image;
}

static void count_ended_images(struct outsiders *outsiders) {
    for (struct map_entry *entry = NULL; (entry = map_next(&outsiders->images, entry));) {
        AUTO_FREE struct image *image = entry->pointer;
        if (!image->reason) {
            outsiders->ticks_with_agent += image->cpu_ticks;
        } else if (image->reason != unknown_reason ||
                   image->last_seen - image->first_seen > LOADING_TIME) {
            outsiders->ticks_without += image->cpu_ticks;
            outsiders_add(outsiders, image->name, image->reason);
        }
    }
    map_deinit(&outsiders->images);
}

static void look(struct outsiders *outsiders) {
    AUTO_ARRAY number_list family = {0};
    ARRAY_PUSH(&family, outsiders->search.first_pid);
    struct map living = {0};
    for (size_t index = 0; index < family.count; index++) {
        look_at(outsiders, (uint32_t)family.items[index], &living);
        if (outsiders->search.follow)
            procfs_children((uint32_t)family.items[index], &family);
    }
    count_ended_images(outsiders);
    outsiders->images = living;
}

static uint64_t own_cpu_time(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * SECOND + (uint64_t)used.tv_nsec;
}

// It looks often at first, when most programs start.
static void *keep_looking(void *context) {
    struct outsiders *outsiders = context;
    uint64_t start = monotonic_now(), rest = SHORTEST_REST;
    struct pollfd bell = {.fd = outsiders->bell, .events = POLLIN};
    while (poll(&bell, 1, (int)(rest / MILLISECOND)) <= 0) {
        uint64_t before = own_cpu_time();
        look(outsiders);
        rest = min_u64(max_u64(SHORTEST_REST, REST_FACTOR * (own_cpu_time() - before)),
                       SHORTEST_REST + (monotonic_now() - start) / 2);
    }
    return NULL;
}

struct outsiders *outsiders_watch(struct outsider_search search) {
    struct outsiders *outsiders = NEW(struct outsiders);
    outsiders->search = search;
    pthread_mutex_init(&outsiders->lock, NULL);
    outsiders->bell = eventfd(0, EFD_CLOEXEC);
    outsiders->thread_runs =
        outsiders->bell >= 0 && !pthread_create(&outsiders->thread, NULL, keep_looking, outsiders);
    return outsiders;
}

static void stop_watching(struct outsiders *outsiders) {
    if (outsiders->thread_runs) {
        eventfd_write(outsiders->bell, 1);
        pthread_join(outsiders->thread, NULL);
    }
    outsiders->thread_runs = false;
    count_ended_images(outsiders);
}

char *outsiders_describe(struct outsiders *outsiders, bool *ran_alone) {
    stop_watching(outsiders);
    *ran_alone = outsiders->ticks_without > 10 * outsiders->ticks_with_agent;
    struct text text = {0};
    ARRAY_EACH(phrase, &outsiders->named)
        text_format(&text, "%s%s", text.length ? "; " : "", *phrase);
    if (outsiders->has_more)
        text_add(&text, "; and others");
    return text.bytes;
}

void outsiders_destroy(struct outsiders *outsiders) {
    if (!outsiders)
        return;
    stop_watching(outsiders);
    close_pointed(&outsiders->bell);
    string_list_deinit(&outsiders->named);
    free(outsiders);
}

#include "import/perf/features.h"

#include "base/clock.h"
#include "perf/cpu_list.h"
#include "store/facts.h"

#include <sys/utsname.h>

enum {
    BUILD_ID_LIMIT = 20,
    MISC_BUILD_ID_SIZE = 1 << 15,
    CACHE_LEVEL_LIMIT = 8,
};

// A count in a feature is untrusted, but each item takes at least four bytes.
static uint32_t take_count(struct cursor *bytes) {
    uint32_t count = cursor_u32(bytes);
    bytes->overrun |= count > cursor_left(bytes) / sizeof(uint32_t);
    return bytes->overrun ? 0 : count;
}

static const char *take_string(struct cursor *bytes) {
    struct cursor padded = cursor_split(bytes, cursor_u32(bytes));
    const char *string = padded.size ? cursor_string(&padded) : "";
    bytes->overrun |= padded.overrun;
    return string;
}

static cpu_set_t take_cpus(struct cursor *bytes) {
    cpu_set_t cpus;
    if (!cpu_list_parse(take_string(bytes), &cpus))
        CPU_ZERO(&cpus);
    return cpus;
}

void perf_features_read_build_id(struct perf_features *features, struct cursor *bytes) {
    cursor_u32(bytes);
    uint16_t misc = cursor_u16(bytes), record_size = cursor_u16(bytes);
    struct cursor body = cursor_split(bytes, record_size - sizeof(struct perf_event_header));
    cursor_u32(&body); // the machine, as a pid
    const uint8_t *id = cursor_take(&body, BUILD_ID_LIMIT);
    size_t size = min_u64(cursor_u32(&body) & 0xff, BUILD_ID_LIMIT);
    const char *path = cursor_string(&body);
    bytes->overrun |= body.overrun;
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (body.overrun || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER)
        return;
    if (!(misc & MISC_BUILD_ID_SIZE)) // older versions pad a short id with zeros
        for (size = BUILD_ID_LIMIT; size && !memcmp(id + size - 4, "\0\0\0", 4);)
            size -= 4;
    if (size)
        program_expect_build_id(features->program, path, id, size);
}

static void read_command(struct perf_features *features, struct cursor *bytes) {
    AUTO_TEXT struct text command = {0};
    for (uint32_t index = 0, count = take_count(bytes); index < count; index++)
        text_format(&command, "%s%s", index ? " " : "", take_string(bytes));
    fact_set_text(features->catalog, FACT_COMMAND, text_string(&command));
}

static void read_event_names(struct perf_features *features, struct cursor *bytes) {
    uint32_t count = take_count(bytes), attr_size = cursor_u32(bytes);
    for (uint32_t index = 0; index < count; index++) {
        cursor_take(bytes, attr_size);
        uint64_t id_count = cursor_u32(bytes);
        const char *name = take_string(bytes);
        struct cursor ids = cursor_split(bytes, id_count * sizeof(uint64_t));
        struct recorded_event *event = perf_events_find(features->events, cursor_u64(&ids));
        if (!event && count == features->events->list.count)
            event = &features->events->list.items[index];
        if (event && *name)
            recorded_event_rename(event, name);
    }
}

static void read_cpu_topology(struct perf_features *features, struct cursor *bytes) {
    for (uint32_t socket = 0, count = take_count(bytes); socket < count; socket++) {
        cpu_set_t cpus = take_cpus(bytes);
        for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, &cpus))
                features->cpus[cpu].socket = socket + 1;
    }
    for (uint32_t core = 0, count = take_count(bytes); core < count; core++) {
        cpu_set_t cpus = take_cpus(bytes);
        for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, &cpus))
                features->cpus[cpu].core = core + 1;
    }
    // Newer versions go on with the kernel's own numbers. Its core numbers repeat in each socket.
    if (cursor_left(bytes) / (2 * sizeof(uint32_t)) < features->cpu_count)
        return;
    for (size_t cpu = 0; cpu < min_u64(features->cpu_count, CPU_SETSIZE); cpu++) {
        cursor_u32(bytes);
        uint32_t socket = cursor_u32(bytes);
        if (socket != UINT32_MAX)
            features->cpus[cpu].socket = socket + 1;
    }
}

static void read_numa_topology(struct perf_features *features, struct cursor *bytes) {
    for (uint32_t index = 0, count = take_count(bytes); index < count; index++) {
        uint32_t node = cursor_u32(bytes);
        cursor_take(bytes, 2 * sizeof(uint64_t)); // total and free memory
        cpu_set_t cpus = take_cpus(bytes);
        for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, &cpus))
                features->cpus[cpu].node = node + 1;
    }
}

// Every instance of a cache is listed; the first of each level stands for the others.
static void read_caches(struct perf_features *features, struct cursor *bytes) {
    if (cursor_u32(bytes) != 1) // the version
        return;
    for (uint32_t index = 0, count = take_count(bytes); index < count; index++) {
        struct cache_row cache = {.level = cursor_u32(bytes)};
        cache.line_size = cursor_u32(bytes);
        cache.sets = cursor_u32(bytes);
        cache.ways = cursor_u32(bytes);
        bool holds_data = strcmp(take_string(bytes), "Instruction") != 0;
        cache.size = strtoull(take_string(bytes), NULL, 10) << 10; // such as 32K
        take_string(bytes);
        if (bytes->overrun || !holds_data || !cache.level || cache.level > CACHE_LEVEL_LIMIT ||
            !cache.line_size || !cache.sets || features->cache_levels_seen >> cache.level & 1)
            continue;
        features->cache_levels_seen |= 1u << cache.level;
        catalog_add_cache(features->catalog, &cache);
    }
}

static void read_architecture(struct perf_features *features, struct cursor *bytes) {
    const char *architecture = take_string(bytes);
    fact_set_text(features->catalog, FACT_ARCHITECTURE, architecture);
    program_set_architecture(features->program, architecture);
}

static void read_build_ids(struct perf_features *features, struct cursor *bytes) {
    while (cursor_left(bytes) && !bytes->overrun)
        perf_features_read_build_id(features, bytes);
}

// Few files say when they were recorded. The file's own date will do unless it is a copy from
// another machine, and lets the tracker notice a program that has been overwritten since.
static void read_host(struct perf_features *features, struct cursor *bytes) {
    const char *host = take_string(bytes);
    struct utsname machine;
    fact_set_text(features->catalog, FACT_HOST, host);
    if (features->file_date && !uname(&machine) && !strcmp(host, machine.nodename))
        fact_set_number(features->catalog, FACT_DATE, features->file_date);
}

static void read_processor_id(struct perf_features *features, struct cursor *bytes) {
    features->processor = processor_of(take_string(bytes));
}

static void read_folder_format(struct perf_features *features, struct cursor *bytes) {
    features->has_other_files = cursor_u64(bytes) != 0;
}

static void read_cpu_count(struct perf_features *features, struct cursor *bytes) {
    features->cpu_count = cursor_u32(bytes);
}

static void read_sample_times(struct perf_features *features, struct cursor *bytes) {
    features->first_sample_time = cursor_u64(bytes);
}

static void read_clock_data(struct perf_features *features, struct cursor *bytes) {
    cursor_take(bytes, 2 * sizeof(uint32_t)); // the version and the clock
    fact_set_number(features->catalog, FACT_DATE, cursor_u64(bytes) / SECOND);
}

// By perf's number for each. A feature is either one string, which is a fact, or has a reader.
static const struct {
    const char *title, *fact;
    void (*read)(struct perf_features *features, struct cursor *bytes);
} used_features[] = {
    [2] = {"build ids", .read = read_build_ids},
    [3] = {"host name", .read = read_host},
    [4] = {"kernel release", FACT_KERNEL},
    [6] = {"architecture", .read = read_architecture},
    [7] = {"number of CPUs", .read = read_cpu_count},
    [8] = {"processor", FACT_PROCESSOR},
    [9] = {"processor's id", .read = read_processor_id},
    [11] = {"command", .read = read_command},
    [12] = {"event names", .read = read_event_names},
    [13] = {"CPU topology", .read = read_cpu_topology},
    [14] = {"NUMA topology", .read = read_numa_topology},
    [20] = {"caches", .read = read_caches},
    [21] = {"sample times", .read = read_sample_times},
    [24] = {"folder format", .read = read_folder_format},
    [29] = {"date", .read = read_clock_data},
};

bool perf_feature_is_used(uint64_t feature) {
    return feature < COUNT_OF(used_features) && used_features[feature].title;
}

struct error *perf_features_read(struct perf_features *features, uint64_t feature,
                                 struct cursor bytes, uint64_t offset) {
    if (!perf_feature_is_used(feature) || !bytes.size)
        return NULL;
    if (used_features[feature].fact)
        fact_set_text(features->catalog, used_features[feature].fact, take_string(&bytes));
    else
        used_features[feature].read(features, &bytes);
    if (bytes.overrun)
        return perf_damaged(offset, "the section with the %s is shorter than its contents",
                            used_features[feature].title);
    return NULL;
}

static uint64_t number_or_none(uint32_t plus_one) {
    return plus_one ? plus_one - 1 : NO_NUMBER;
}

void perf_features_finish(const struct perf_features *features) {
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        const struct cpu_place *place = &features->cpus[cpu];
        if (place->core || place->socket || place->node)
            catalog_add_cpu(features->catalog,
                            &(struct cpu_row){.cpuid = cpu,
                                              .core = number_or_none(place->core),
                                              .socket = number_or_none(place->socket),
                                              .node = number_or_none(place->node)});
    }
}

#include "collect/hardware/event_spec.h"

#include "base/library.h"
#include "base/text.h"
#include "collect/hardware/pmu.h"
#include "perf/event_names.h"

#include <linux/hw_breakpoint.h>
#include <perfmon/pfmlib_perf_event.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define HEX_DIGITS "0123456789abcdefABCDEF"

enum {
    SPEC_LIMIT = 32,
    SPEC_LENGTH_LIMIT = 255,
    LIBPFM_STORE_SAMPLE = 0x3cd,
    KERNEL_STORE_SAMPLE = 0x2cd,
};

static size_t spec_length(const char *list) {
    size_t length = strcspn(list, ",/");
    bool is_watchpoint = memmem(list, length, "mem:", 4); // its slash comes alone
    if (list[length] == '/' && !is_watchpoint)
        length += 1 + strcspn(list + length + 1, "/");
    return length + strcspn(list + length, ",");
}

struct error *event_spec_split(const char *list, string_list *specs) {
    do {
        size_t length = spec_length(list);
        if (!length)
            return error_usage("an event's name is empty; give a list such as cycles,page-faults");
        if (length > SPEC_LENGTH_LIMIT || specs->count == SPEC_LIMIT)
            return error_usage("the limit is %d events, of %d characters each", SPEC_LIMIT,
                               SPEC_LENGTH_LIMIT);
        ARRAY_PUSH(specs, copy_substring(list, length));
        list += length;
    } while (*list++);
    return NULL;
}

static struct error *libpfm_failure(int status) {
    if (status != PFM_ERR_NOTFOUND && status != PFM_ERR_NOTSUPP)
        return error_usage("libpfm4 says: %s", LOADED(pfm_strerror)(status));
    return error_usage("no such event on this CPU; give a generic name (cycles, instructions, "
                       "page-faults...), a libpfm4 name, rHEX, PMU/TERMS/ or mem:ADDRESS");
}

struct error *libpfm_encode(const char *name, struct perf_event_attr *attr) {
    TRY(library_load("libpfm.so.4"));
    struct perf_event_attr encoded = {0};
    AUTO_FREE char *full_name = NULL;
    pfm_perf_encode_arg_t argument = {
        .attr = &encoded, .fstr = &full_name, .size = sizeof argument};
    int status = LOADED(pfm_initialize)();
    if (status == PFM_SUCCESS)
        status = LOADED(pfm_get_os_event_encoding)(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT_EXT,
                                                   &argument);
    LOADED(pfm_terminate)();
    if (status != PFM_SUCCESS)
        return libpfm_failure(status);
    // libpfm4 4.13 has the wrong umask for Sapphire Rapids' store sampling.
    if (strstr(full_name, ":STORE_SAMPLE") && (uint16_t)encoded.config == LIBPFM_STORE_SAMPLE)
        encoded.config ^= LIBPFM_STORE_SAMPLE ^ KERNEL_STORE_SAMPLE;
    attr->type = encoded.type;
    attr->config = encoded.config;
    attr->config1 = encoded.config1;
    attr->config2 = encoded.config2;
    attr->precise_ip = encoded.precise_ip;
    attr->exclude_kernel = encoded.exclude_kernel;
    attr->exclude_user = encoded.exclude_user;
    if (encoded.sample_period && !encoded.freq)
        attr->sample_period = encoded.sample_period;
    return NULL;
}

// ADDRESS[/LENGTH][:r|w|rw], with perf's defaults.
static struct error *encode_watchpoint(char *text, struct perf_event_attr *attr) {
    char *access = text, *length_text = strsep(&access, ":");
    const char *address_text = strsep(&length_text, "/");
    uint64_t address, length = HW_BREAKPOINT_LEN_4;
    if (!parse_number(address_text, &address) ||
        (length_text && !parse_number(length_text, &length)) ||
        (access && (!*access || access[strspn(access, "rw")])))
        return error_usage(
            "write a watchpoint as mem:ADDRESS[/LENGTH][:w], such as mem:0x404040/8");
    if (!length || length > HW_BREAKPOINT_LEN_8 || length & (length - 1) || address % length)
        return error_usage("a watchpoint covers 1, 2, 4 or 8 bytes, at a multiple of its length");
    attr->type = PERF_TYPE_BREAKPOINT;
    attr->bp_addr = address;
    attr->bp_len = length;
    attr->bp_type = (!access || strchr(access, 'r') ? HW_BREAKPOINT_R : 0) |
                    (!access || strchr(access, 'w') ? HW_BREAKPOINT_W : 0);
    return NULL;
}

static struct error *encode_pmu_terms(const char *sysfs, char *text, struct planned_event *event) {
    const char *name = strsep(&text, "/"), *terms = strsep(&text, "/");
    struct pmu pmu;
    if (!text || *text)
        return error_usage("write it as PMU/TERMS/, such as cpu/event=0x3c,umask=0/");
    if (!pmu_find(sysfs, name, &pmu))
        return error_new("this machine has no PMU named '%s'", name);
    event->cpus = pmu.cpus;
    return pmu_encode(&pmu, terms, &event->attr);
}

static bool is_raw(const char *text) {
    size_t digits = text[0] == 'r' ? strspn(text + 1, HEX_DIGITS) : 0;
    return digits >= 1 && digits <= 16 && !text[1 + digits];
}

// A generic event needs telling which kind of core it is for. A raw one is for the kind whose type
// it has, since the kinds' encodings differ.
static void add_for_cores(const char *sysfs, struct planned_event event, planned_events *events) {
    struct pmu cores[CORE_PMU_LIMIT];
    size_t count = pmu_find_cores(sysfs, cores);
    bool is_generic =
        event.attr.type == PERF_TYPE_HARDWARE || event.attr.type == PERF_TYPE_HW_CACHE;
    if (is_generic && count > 1) {
        for (size_t i = 0; i < count; i++) {
            event.attr.config = (uint32_t)event.attr.config | (uint64_t)cores[i].type << 32;
            event.cpus = cores[i].cpus;
            ARRAY_PUSH(events, event);
        }
        return;
    }
    for (size_t i = 0; i < count; i++)
        if (cores[i].type == event.attr.type)
            event.cpus = cores[i].cpus;
    ARRAY_PUSH(events, event);
}

static struct error *add_sysfs_events(const char *sysfs, const char *name,
                                      struct planned_event event, planned_events *events) {
    struct pmu cores[CORE_PMU_LIMIT];
    AUTO_FREE char *file = format_string("events/%s", name);
    for (size_t i = 0, count = pmu_find_cores(sysfs, cores); i < count; i++) {
        struct planned_event added = event;
        if (!pmu_has(&cores[i], file))
            continue;
        added.cpus = cores[i].cpus;
        TRY(pmu_encode(&cores[i], name, &added.attr));
        ARRAY_PUSH(events, added);
    }
    return NULL;
}

static struct error *add_encoded(const char *sysfs, char *text, struct planned_event event,
                                 planned_events *events) {
    const struct generic_event *generic = generic_event_named(text);
    size_t count_before = events->count;
    if (generic) {
        event.attr.type = generic->type;
        event.attr.config = generic->config;
    } else if (starts_with(text, "mem:")) {
        TRY(encode_watchpoint(text + strlen("mem:"), &event.attr));
    } else if (strchr(text, '/')) {
        TRY(encode_pmu_terms(sysfs, text, &event));
    } else if (is_raw(text)) {
        event.attr.type = PERF_TYPE_RAW;
        event.attr.config = strtoull(text + 1, NULL, 16);
    } else {
        TRY(add_sysfs_events(sysfs, text, event, events));
        if (events->count > count_before)
            return NULL;
        TRY(libpfm_encode(text, &event.attr));
    }
    add_for_cores(sysfs, event, events);
    return NULL;
}

static struct error *take_period(char *text, struct perf_event_attr *attr) {
    char *suffix = strrchr(text, ':');
    uint64_t period;
    if (!suffix || !starts_with(suffix, ":period="))
        return NULL;
    if (!parse_number(suffix + strlen(":period="), &period) || !period || period > INT64_MAX)
        return error_usage("a period is a number of events, from 1 up");
    attr->sample_period = period;
    *suffix = '\0';
    return NULL;
}

struct error *event_spec_resolve(const char *sysfs, const char *spec, planned_events *events) {
    size_t first = events->count, metric_length = strspn(spec, NAME_LETTERS);
    bool names_metric = metric_length && spec[metric_length] == '=';
    const char *name = names_metric ? spec + metric_length + 1 : spec;
    AUTO_FREE char *text = copy_string(name), *given = copy_substring(spec, metric_length);
    struct planned_event event = {.cpus = all_cpus()};
    TRY(take_period(text, &event.attr));
    TRY(add_encoded(sysfs, text, event, events));
    for (size_t i = first; i < events->count; i++) {
        struct planned_event *added = &events->items[i];
        added->name = copy_string(name);
        added->metric =
            names_metric ? event_metric_spelling(given) : event_metric_name(&added->attr, name);
    }
    return NULL;
}

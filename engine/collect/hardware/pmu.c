#include "collect/hardware/pmu.h"

#include "base/text.h"
#include "perf/cpu_list.h"

#include <stdlib.h>
#include <string.h>

#define SPE_PREFIX "arm_spe_"

enum {
    SYSFS_FILE_LIMIT = 1 << 16,
    EVENT_AND_UMASK = 0xffff,
};

cpu_set_t all_cpus(void) {
    cpu_set_t cpus;
    memset(&cpus, 0xff, sizeof cpus);
    return cpus;
}

// The file's first line, for the caller to free; NULL when it cannot be read.
static char *read_line(const struct pmu *pmu, const char *folder, const char *file) {
    AUTO_FREE char *path =
        format_string("%s/bus/event_source/devices/%s/%s%s", pmu->sysfs, pmu->name, folder, file);
    AUTO_TEXT struct text text = {0};
    CLEANUP(error_cleanup) struct error *error = text_read_file(&text, path, SYSFS_FILE_LIMIT);
    return error ? NULL : copy_substring(text_string(&text), strcspn(text_string(&text), "\n"));
}

bool pmu_has(const struct pmu *pmu, const char *file) {
    AUTO_FREE char *line = read_line(pmu, "", file);
    return line;
}

uint64_t pmu_number(const struct pmu *pmu, const char *file, uint64_t fallback) {
    AUTO_FREE char *line = read_line(pmu, "", file);
    uint64_t number;
    return line && parse_number(line, &number) ? number : fallback;
}

bool pmu_find(const char *sysfs, const char *name, struct pmu *pmu) {
    *pmu = (struct pmu){.sysfs = sysfs};
    snprintf(pmu->name, sizeof pmu->name, "%s", name);
    uint64_t type = pmu_number(pmu, "type", UINT64_MAX);
    AUTO_FREE char *cpus = read_line(pmu, "", "cpus");
    if (!cpus && starts_with(name, SPE_PREFIX))
        cpus = read_line(pmu, "", "cpumask");
    if (!cpus || !cpu_list_parse(cpus, &pmu->cpus))
        pmu->cpus = all_cpus();
    pmu->type = (uint32_t)type;
    return type <= UINT32_MAX && CPU_COUNT(&pmu->cpus) > 0;
}

size_t pmu_find_cores(const char *sysfs, struct pmu pmus[CORE_PMU_LIMIT]) {
    static const char *const hybrid_names[CORE_PMU_LIMIT] = {"cpu_core", "cpu_atom",
                                                             "cpu_lowpower"};
    if (pmu_find(sysfs, "cpu", &pmus[0]))
        return 1;
    size_t count = 0;
    for (size_t i = 0; i < CORE_PMU_LIMIT; i++)
        count += pmu_find(sysfs, hybrid_names[i], &pmus[count]);
    return count;
}

size_t pmu_find_spe(const char *sysfs, struct pmu pmus[CORE_PMU_LIMIT]) {
    size_t count = 0;
    for (size_t i = 0; i < CORE_PMU_LIMIT; i++) {
        AUTO_FREE char *name = format_string(SPE_PREFIX "%zu", i);
        count += pmu_find(sysfs, name, &pmus[count]);
    }
    return count;
}

static __u64 *config_word(struct perf_event_attr *attr, const char *name) {
    if (!strcmp(name, "config"))
        return &attr->config;
    if (!strcmp(name, "config1"))
        return &attr->config1;
    return strcmp(name, "config2") ? NULL : &attr->config2;
}

// A format such as "config:0-7,32-35" spreads a value over those bits, lowest first.
static struct error *apply_format(char *format, const char *term, uint64_t value,
                                  struct perf_event_attr *attr) {
    char *bit_list = format;
    __u64 *word = config_word(attr, strsep(&bit_list, ":"));
    cpu_set_t bits; // the two kinds of list are written alike
    if (!word || !bit_list || !cpu_list_parse(bit_list, &bits))
        return error_new("sysfs describes the field '%s' in a way that mobj does not know", term);
    int width = 0;
    for (unsigned bit = 0; bit < 64; bit++)
        if (CPU_ISSET(bit, &bits)) {
            *word = (*word & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
            value >>= 1;
            width++;
        }
    return value ? error_usage("the value of '%s' does not fit in its %d bits", term, width) : NULL;
}

static struct error *apply_field(const struct pmu *pmu, char *term, struct perf_event_attr *attr) {
    char *value_text = term;
    uint64_t value = 1;
    strsep(&value_text, "=");
    if (value_text && !parse_number(value_text, &value))
        return error_usage("the value of '%s' is not a number", term);
    __u64 *whole_word = config_word(attr, term);
    if (whole_word) {
        *whole_word = value;
        return NULL;
    }
    AUTO_FREE char *format = read_line(pmu, "format/", term);
    if (!format)
        return error_usage("the PMU %s has no event or field '%s'; `perf list` shows what it has",
                           pmu->name, term);
    return apply_format(format, term, value, attr);
}

struct error *pmu_encode(const struct pmu *pmu, const char *terms, struct perf_event_attr *attr) {
    AUTO_FREE char *copy = copy_string(terms);
    attr->type = pmu->type;
    for (char *rest = copy, *term; (term = strtok_r(rest, ",", &rest));) {
        AUTO_FREE char *fields = read_line(pmu, "events/", term);
        for (char *left = fields ? fields : term, *field; (field = strtok_r(left, ",", &left));)
            TRY(apply_field(pmu, field, attr));
    }
    return NULL;
}

bool pmu_is_event(const struct pmu *pmu, const char *name, const struct perf_event_attr *attr) {
    struct perf_event_attr named = {0};
    CLEANUP(error_cleanup) struct error *error = pmu_encode(pmu, name, &named);
    return !error && named.type == attr->type && !((named.config ^ attr->config) & EVENT_AND_UMASK);
}

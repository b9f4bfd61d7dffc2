#include "support/made_up_machine.h"

#include "support/unit.h"

#include <errno.h>
#include <sys/stat.h>

enum {
    AUXILIARY_EVENT = 0x8203,
    LOAD_EVENT = 0x1cd,
    SOFTWARE_FILTER = 1,
    SPE_PHYSICAL = 2,
};

static int ibs_refusal(const struct made_up_machine *machine, const struct planned_event *event) {
    const struct perf_event_attr *attr = &event->attr;
    bool excludes_a_mode = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
    if (attr->exclude_guest || attr->exclude_host || attr->exclude_idle ||
        (excludes_a_mode && !(attr->config2 & SOFTWARE_FILTER)))
        return EINVAL;
    return machine->lacks_per_process_ibs && !event->is_cpu_wide ? EINVAL : 0;
}

static int refusal(const struct made_up_machine *machine, const struct planned_event *group,
                   size_t index) {
    const struct perf_event_attr *attr = &group[index].attr;
    if (attr->sample_type & machine->unknown_fields)
        return EINVAL;
    if (machine->is_unprivileged && (!attr->exclude_kernel || group[index].is_cpu_wide ||
                                     attr->sample_type & PERF_SAMPLE_PHYS_ADDR))
        return EACCES;
    if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_BREAKPOINT)
        return 0;
    if (machine->has_no_pmu)
        return ENOENT;
    if (attr->type == MADE_UP_IBS_TYPE)
        return ibs_refusal(machine, &group[index]);
    if (attr->type == MADE_UP_SPE_TYPE)
        return attr->freq                                                ? EINVAL
               : machine->is_unprivileged && attr->config & SPE_PHYSICAL ? EACCES
                                                                         : 0;
    if (attr->precise_ip && machine->hands_precise_events_to_ibs)
        return ENOENT;
    if (attr->precise_ip > 3 - machine->missing_precision)
        return EOPNOTSUPP;
    if ((attr->precise_ip && !attr->sample_period) ||
        (machine->counter_limit && index >= machine->counter_limit))
        return EINVAL;
    if (machine->needs_auxiliary_leader && attr->config == LOAD_EVENT &&
        attr->sample_type & PERF_SAMPLE_DATA_SRC && group[0].attr.config != AUXILIARY_EVENT)
        return ENODATA;
    return 0;
}

static int try_group(void *context, const struct planned_event *events, size_t count) {
    int code = 0;
    for (size_t i = 0; i < count && !code; i++)
        code = refusal(context, events, i);
    return code;
}

static bool self_check(void *context, const struct planned_event *events, size_t count) {
    const struct made_up_machine *machine = context;
    return count && events[count - 1].meaning.has_address && !machine->gives_wrong_addresses;
}

static struct processor processor(void *context) {
    const struct made_up_machine *machine = context;
    return processor_of(machine->processor ?: "");
}

void made_up_machine_init(struct made_up_machine *machine) {
    static unsigned serial;
    AUTO_FREE char *name = format_string("sysfs-%u", serial++);
    *machine =
        (struct made_up_machine){{scratch_path(name), try_group, self_check, machine, processor}};
}

void made_up_file(struct made_up_machine *machine, const char *path, const char *text) {
    AUTO_FREE char *whole =
        format_string("%s/bus/event_source/devices/%s", machine->host.sysfs, path);
    for (char *slash = whole + strlen(machine->host.sysfs); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(whole, 0755);
        *slash = '/';
    }
    AUTO_FCLOSE FILE *file = fopen(whole, "w");
    assert_non_null(file);
    fprintf(file, "%s\n", text);
}

void made_up_intel_pmu(struct made_up_machine *machine, const char *name, const char *type,
                       const char *loads, const char *stores) {
    const char *const files[][2] = {
        {"type", type},
        {"format/event", "config:0-7"},
        {"format/umask", "config:8-15"},
        {"format/edge", "config:18"},
        {"format/ldlat", "config1:0-15"},
        {"events/mem-loads", loads},
        {"events/mem-stores", stores},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        AUTO_FREE char *path = format_string("%s/%s", name, files[i][0]);
        if (files[i][1])
            made_up_file(machine, path, files[i][1]);
    }
}

void made_up_ibs_pmu(struct made_up_machine *machine) {
    made_up_file(machine, "cpu/type", "4");
    made_up_file(machine, "cpu/format/event", "config:0-7,32-35");
    made_up_file(machine, "ibs_op/type", "11");
    made_up_file(machine, "ibs_op/format/cnt_ctl", "config:19");
}

void made_up_spe_pmu(struct made_up_machine *machine) {
    static const char *const files[][2] = {
        {"type", "12"},
        {"cpumask", "0-63"},
        {"caps/min_interval", "1024"},
        {"format/ts_enable", "config:0"},
        {"format/pa_enable", "config:1"},
        {"format/jitter", "config:16"},
        {"format/load_filter", "config:33"},
        {"format/store_filter", "config:34"},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        AUTO_FREE char *path = format_string("arm_spe_0/%s", files[i][0]);
        made_up_file(machine, path, files[i][1]);
    }
}

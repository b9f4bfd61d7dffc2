#include "collect/hardware/negotiate.h"

#include <errno.h>

static const struct optional_field {
    uint64_t bit, older_bit;
    const char *what;
} optional_fields[] = {
    {PERF_SAMPLE_DATA_SRC, 0, "data sources (cache level, HITM)"},
    {PERF_SAMPLE_WEIGHT_STRUCT, PERF_SAMPLE_WEIGHT, "latencies"},
    {PERF_SAMPLE_PHYS_ADDR, 0, "physical addresses"},
    {PERF_SAMPLE_DATA_PAGE_SIZE, 0, "page sizes"},
};

void add_note(string_list *notes, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *note = format_string_v(format, arguments);
    va_end(arguments);
    ARRAY_EACH(earlier, notes)
        if (!strcmp(*earlier, note))
            return;
    ARRAY_PUSH(notes, TAKE(note));
}

static bool is_denial(int code) {
    return code == EACCES || code == EPERM;
}

static int try_it(const struct negotiation *terms, const struct planned_event *group,
                  size_t count) {
    return terms->host->try_group(terms->host->context, group, count);
}

// False when there is nothing left to give up for this errno.
static bool concede(const struct negotiation *terms, struct planned_event *event, int code) {
    struct perf_event_attr *attr = &event->attr;
    if (is_denial(code) && !attr->exclude_kernel && !terms->needs_kernel) {
        attr->exclude_kernel = attr->exclude_hv = 1;
        return true;
    }
    if (is_denial(code) && attr->config & terms->privileged_bits) {
        attr->config &= ~terms->privileged_bits;
        return true;
    }
    // AMD hands a precise event to IBS, and answers ENOENT for one that IBS does not have.
    if ((code == EOPNOTSUPP || code == EINVAL || code == ENOENT) &&
        attr->precise_ip > terms->least_precision) {
        attr->precise_ip--;
        return true;
    }
    if (code == EINVAL && terms->may_be_cpu_wide && !event->is_cpu_wide) {
        event->is_cpu_wide = true;
        attr->inherit = attr->enable_on_exec = 0;
        return true;
    }
    return false;
}

static void note_concessions(const struct negotiation *terms, const struct planned_event *wanted,
                             const struct planned_event *granted) {
    if (granted->attr.exclude_kernel && !wanted->attr.exclude_kernel)
        add_note(terms->notes, "%s is sampled in user mode only", granted->name);
    if (granted->attr.precise_ip < wanted->attr.precise_ip)
        add_note(terms->notes,
                 granted->attr.precise_ip
                     ? "%s is less precise on this CPU: a sample may name the next instruction"
                     : "%s cannot be sampled precisely on this CPU, so it has no data addresses",
                 granted->name);
    if (granted->attr.config != wanted->attr.config)
        add_note(terms->notes, "samples come without physical addresses: they need root, "
                               "CAP_PERFMON or kernel.perf_event_paranoid <= 1");
    if (granted->is_cpu_wide)
        add_note(terms->notes,
                 "this kernel samples %s only for whole CPUs; other programs' samples are dropped",
                 granted->name);
}

static const char *explain(const struct planned_event *event, size_t count, int code) {
    if (is_denial(code) && event->is_cpu_wide)
        return "it needs root, CAP_PERFMON or kernel.perf_event_paranoid <= 0";
    if (is_denial(code) && !event->attr.exclude_kernel)
        return "it needs root, CAP_PERFMON or kernel.perf_event_paranoid <= 1";
    if (is_denial(code))
        return "perf events are denied; `mobj doctor` says how to allow them";
    if (event->attr.type == PERF_TYPE_BREAKPOINT)
        return "the CPU has no free watchpoint of that kind (x86 cannot watch reads alone)";
    if (code == ENOENT || code == ENODEV || code == ENXIO)
        return "no PMU here counts it (most virtual machines have none), and mobj does not "
               "estimate counts; software events such as page-faults work everywhere";
    if (code == EOPNOTSUPP)
        return "the PMU cannot sample it in this way";
    if (code == EBUSY)
        return "another program holds the PMU";
    if (count > 1)
        return "the CPU cannot count it together with the events before it; ask for fewer";
    return "check its encoding, and that --rate is within kernel.perf_event_max_sample_rate";
}

// The errno does not say which field was refused, so each is asked for on its own.
static void ask_for_field(const struct negotiation *terms, struct planned_event *group,
                          size_t count, const struct optional_field *field) {
    struct perf_event_attr *attr = &group[count - 1].attr;
    uint64_t granted = attr->sample_type;
    attr->sample_type = granted | field->bit;
    int code = try_it(terms, group, count);
    if (code && field->older_bit) {
        attr->sample_type = granted | field->older_bit;
        code = try_it(terms, group, count);
        if (!code)
            add_note(terms->notes, "this kernel gives %s only in their older form", field->what);
    }
    if (!code)
        return;
    attr->sample_type = granted;
    add_note(terms->notes, "samples come without %s: %s", field->what,
             is_denial(code) ? "they need root, CAP_PERFMON or kernel.perf_event_paranoid <= 1"
                             : "this kernel or CPU does not supply them");
}

struct error *negotiate(const struct negotiation *terms, struct planned_event *group,
                        size_t count) {
    struct planned_event *event = &group[count - 1], wanted = *event;
    if (!try_it(terms, group, count))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(optional_fields); i++)
        event->attr.sample_type &= ~optional_fields[i].bit;
    for (int code; (code = try_it(terms, group, count));)
        if (!concede(terms, event, code)) {
            struct error *error = error_new("the kernel refused %s (%s): %s", event->name,
                                            strerror(code), explain(event, count, code));
            error->system_code = code;
            return error;
        }
    note_concessions(terms, &wanted, event);
    for (size_t i = 0; i < COUNT_OF(optional_fields); i++)
        if (wanted.attr.sample_type & optional_fields[i].bit)
            ask_for_field(terms, group, count, &optional_fields[i]);
    return NULL;
}

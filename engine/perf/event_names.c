#include "perf/event_names.h"

#include "base/text.h"
#include "store/catalog.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum {
    METRIC_NAME_LIMIT = 64
};

const struct generic_event generic_events[] = {
    {"cycles", "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
    {"stalled-cycles-frontend", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"ref-cycles", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"cpu-clock", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"task-clock", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"alignment-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
    {"context-switches", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
};
const size_t generic_event_count = COUNT_OF(generic_events);

static bool is_spelled(const char *word, const char *name) {
    for (; *word && *name; word++, name++)
        if ((*word == '_' ? '-' : tolower((unsigned char)*word)) != *name)
            return false;
    return *word == *name;
}

const struct generic_event *generic_event_named(const char *name) {
    for (size_t i = 0; i < generic_event_count; i++) {
        const struct generic_event *event = &generic_events[i];
        if (is_spelled(name, event->name) || (event->alias && is_spelled(name, event->alias)))
            return event;
    }
    return NULL;
}

static const struct generic_event *generic_event_of(const struct perf_event_attr *attr) {
    // On a hybrid CPU the upper half of a hardware event's config names the kind of core.
    uint64_t config = attr->type == PERF_TYPE_HARDWARE ? (uint32_t)attr->config : attr->config;
    for (size_t i = 0; i < generic_event_count; i++)
        if (generic_events[i].type == attr->type && generic_events[i].config == config)
            return &generic_events[i];
    return NULL;
}

char *event_metric_spelling(const char *name) {
    AUTO_TEXT struct text metric = {0};
    bool after_gap = false;
    for (; *name && metric.length < METRIC_NAME_LIMIT; name++) {
        char letter = (char)tolower((unsigned char)*name);
        if (!isascii(letter) || !isalnum(letter)) {
            after_gap = metric.length > 0;
            continue;
        }
        if (!metric.length && isdigit(letter))
            text_add(&metric, "event_");
        text_format(&metric, "%s%c", after_gap ? "_" : "", letter);
        after_gap = false;
    }
    if (counter_name_is_reserved(text_string(&metric)))
        text_add(&metric, "_events");
    return metric.length ? text_take(&metric) : copy_string("event");
}

static bool is_setting(const char *word) {
    static const char *const libpfm_modifiers[] = {"mg", "mh", "pinned", "excl"};
    for (size_t i = 0; i < COUNT_OF(libpfm_modifiers); i++)
        if (!strcmp(word, libpfm_modifiers[i]))
            return true;
    return strchr(word, '=') || !word[strspn(word, "ukhpPGHSDIWeb")];
}

// Adds the words that say which event it is, and not those that say how it is sampled.
static void add_telling_words(struct text *words, char *list) {
    char *rest = NULL;
    for (char *word = strtok_r(list, ":,", &rest); word; word = strtok_r(NULL, ":,", &rest))
        if (!is_setting(word))
            text_format(words, "%s ", word);
}

static char *shorten(const char *name) {
    AUTO_FREE char *copy = copy_string(name);
    AUTO_TEXT struct text words = {0};
    char *terms = strchr(copy, '/'), *model_end = strstr(copy, "::");
    if (terms) {
        terms++;
        terms[strcspn(terms, "/")] = '\0';
        add_telling_words(&words, terms);
    } else {
        add_telling_words(&words, model_end ? model_end : copy);
    }
    if (!words.length)
        text_append(&words, name, terms ? strlen(name) - strlen(strrchr(name, '/')) : strlen(name));
    return event_metric_spelling(text_string(&words));
}

char *event_metric_name(const struct perf_event_attr *attr, const char *name) {
    const struct generic_event *generic = generic_event_of(attr);
    if (generic)
        return event_metric_spelling(generic->name);
    if (attr->type == PERF_TYPE_BREAKPOINT)
        return format_string("watch_%" PRIx64, (uint64_t)attr->bp_addr);
    if (name && *name)
        return shorten(name);
    if (attr->type == PERF_TYPE_RAW)
        return format_string("r%" PRIx64, (uint64_t)attr->config);
    return format_string("event_%u_%" PRIx64, attr->type, (uint64_t)attr->config);
}

#include "diagnose/kernel/calls.h"

#include "diagnose/code_places.h"
#include "runtimes/kernel/calls.h"

#include <string.h>

enum {
    STACKS_READ = 5000,
    CALLS_SHOWN = 6
};

#define LEAST_OF_A_CPU 0.1

struct calling_cost {
    uint64_t cost;
    struct calling calling;
};

typedef ARRAY(struct calling_cost) calling_costs;

static int compare_costs(const void *left_item, const void *right_item) {
    const struct calling_cost *left = left_item, *right = right_item;
    return THREE_WAY(right->cost, left->cost)
               ?: THREE_WAY(left->calling.stack, right->calling.stack);
}

char *calling_phrase(const struct catalog *catalog, struct calling calling) {
    AUTO_CODE_PLACE struct code_place place = code_place_of(catalog, calling.stack);
    bool is_fault = calling.call && !strcmp(calling.call, PAGE_FAULT);
    const char *wrapped = place.library_call ? call_of_wrapper(place.library_call) : NULL;
    AUTO_TEXT struct text phrase = {0};
    text_add_printable(&phrase, is_fault ? "page faults" : calling.call ?: "the kernel");
    if (place.library_call && !(wrapped && calling.call && !strcmp(wrapped, calling.call)))
        text_format(&phrase, " in %s", place.library_call);
    if (place.function)
        text_format(&phrase, "%s %s",
                    place.library_call || (calling.call && !is_fault) ? ", called by" : " in",
                    place.function);
    if (place.source)
        text_format(&phrase, " at %s", place.source);
    return text_take(&phrase);
}

static uint64_t add_up(const struct catalog *catalog, const struct table *stacks,
                       calling_costs *costs) {
    CLEANUP(map_deinit) struct map seen = {0};
    for (size_t row = 0; row < stacks->row_count; row++) {
        uint64_t call = key_or_zero(stacks, row, 0);
        struct calling calling = {call ? catalog_syscall(catalog, call)->name : NULL,
                                  key_or_zero(stacks, row, 1)};
        AUTO_FREE char *phrase = calling_phrase(catalog, calling);
        struct map_entry *entry = map_insert(&seen, hash_bytes(phrase, strlen(phrase)), 0, NULL);
        if (!entry->number) {
            ARRAY_PUSH(costs, (struct calling_cost){0, calling});
            entry->number = costs->count;
        }
        for (size_t metric = 0; metric < stacks->metric_count; metric++)
            costs->items[entry->number - 1].cost += cell(stacks, row, metric);
    }
    ARRAY_SORT(costs, compare_costs);
    uint64_t whole = 0;
    for (size_t metric = 0; metric < stacks->metric_count; metric++)
        whole += total(stacks, metric);
    return whole;
}

struct error *exhibit_calls(const struct survey *survey, struct finding *finding,
                            const char *clause, const char *metrics, struct calling *top) {
    static const char *const columns[] = {"share", "syscall", "function", "source", "calls", NULL};
    AUTO_TABLE struct table stacks = {0};
    TRY(survey_ask(survey,
                   (struct question){clause, {"SYSCALL_ID", "STACK_ID"}, metrics, STACKS_READ},
                   &stacks));
    AUTO_ARRAY calling_costs costs = {0};
    uint64_t whole = add_up(survey->catalog, &stacks, &costs);
    finding_begin_exhibit(finding, "code", "Where the program enters the kernel", columns);
    for (size_t i = 0; i < costs.count && i < CALLS_SHOWN; i++) {
        struct calling calling = costs.items[i].calling;
        double share = fraction((double)costs.items[i].cost, (double)whole);
        if (i && share < 0.005)
            break;
        struct code_place place = code_place_of(survey->catalog, calling.stack);
        FINDING_ADD_ROW(finding, SHARE_VALUE(share),
                        text_value(calling.call ? printable_copy(calling.call) : NULL),
                        text_value(place.function), text_value(place.source),
                        text_value(place.library_call));
    }
    *top = costs.count ? costs.items[0].calling : (struct calling){0};
    return NULL;
}

bool is_plain_call_name(const char *call) {
    return *call && !call[strspn(call, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

char *calls_clause(const struct catalog *catalog, const char *calls) {
    AUTO_TEXT struct text pattern = {0};
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_SYSCALLS); id++) {
        const char *call = catalog_syscall(catalog, id)->name;
        bool is_fault = !strcmp(call, PAGE_FAULT);
        if ((is_fault || is_plain_call_name(call)) && is_among(call, calls))
            text_format(&pattern, "%s%s", pattern.length ? "|" : "",
                        is_fault ? ".page fault." : call);
    }
    return pattern.length ? format_string("SYSCALL_ID IN SYSNAME(\"%s\")", pattern.bytes)
                          : copy_string("FALSE");
}

char *without_found_locks(const struct survey *survey, const char *clause) {
    AUTO_TEXT struct text rest = {0};
    text_add(&rest, clause);
    for (enum kernel_lock lock = 0; lock < KERNEL_LOCK_COUNT; lock++)
        if (survey->found_kernel_locks >> lock & 1)
            text_format(&rest, " && !(KNOWN(KERNEL_LOCK) && KERNEL_LOCK == %s)",
                        kernel_lock_names[lock].constant);
    return text_take(&rest);
}

struct error *cpu_time_of(const struct survey *survey, const char *clause, uint64_t *time) {
    AUTO_TABLE struct table sum = {0};
    TRY(survey_ask(survey, (struct question){clause, .metrics = "cpu"}, &sum));
    *time = total(&sum, 0);
    return NULL;
}

bool keeps_a_cpu_busy(const struct survey *survey, uint64_t time) {
    return (double)time >= LEAST_OF_A_CPU * (double)(survey->range.to - survey->range.from);
}

struct error *tell_if_estimated(const struct survey *survey, struct finding *finding,
                                const char *clause) {
    AUTO_FREE char *estimated = format_string("(%s) && IS_ESTIMATED", clause);
    uint64_t time;
    TRY(cpu_time_of(survey, estimated, &time));
    finding_add_value(finding, "estimated", TRUTH_VALUE(time > 0));
    if (time)
        text_add(&finding->summary,
                 " The kernel was not sampled, so its time is shared out among the calls by how "
                 "often each returns. Record as root to measure it.");
    return NULL;
}

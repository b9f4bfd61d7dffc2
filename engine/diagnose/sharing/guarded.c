#include "diagnose/sharing/guarded.h"

#include "runtimes/runtimes.h"
#include "views/costs.h"

#include <inttypes.h>
#include <string.h>

enum {
    STACKS_READ = 256,
    CALLERS_READ = 2, // of the program's own, above a lock's functions
    SAMPLES_READ = 256,
};

#define NEARLY_ALL 0.9

bool is_named_as_lock(const char *name) {
    for (const char *at = name; at && (at = strcasestr(at, "lock")); at++)
        if (at == name || *at == 'L' || !strchr("bBcC", at[-1])) // not block or clock
            return true;
    return name && strcasestr(name, "mutex");
}

static bool is_lock_code(const struct catalog *catalog, const struct stack_frame *frame) {
    const char *name = catalog_function(catalog, frame->function)->name;
    return is_named_as_lock(name) || is_lock_wrapper(name);
}

static bool is_library_code(const struct catalog *catalog, const struct stack_frame *frame) {
    const struct instruction_row *code = catalog_instruction(catalog, frame->instruction);
    return is_runtime_library(catalog_module(catalog, code->module)->path) ||
           is_runtime_source(
               catalog_source(catalog, catalog_line(catalog, frame->line)->source)->path);
}

bool is_in_librarys_lock(const struct catalog *catalog, uint64_t stack) {
    AUTO_ARRAY frame_list frames = {0};
    stack_frames(catalog, stack, &frames);
    return frames.count && is_library_code(catalog, frames.items) &&
           is_lock_code(catalog, frames.items);
}

static void add_call(const struct catalog *catalog, struct critical_sections *sections,
                     const struct stack_frame *frame, uint64_t lock, bool is_direct) {
    const struct line_row *line = catalog_line(catalog, frame->line);
    struct map_entry *entry = map_insert(&sections->by_function, frame->function, 0, NULL);
    if (!entry->number) {
        ARRAY_PUSH(&sections->list, (struct section){line->number, line->number, lock});
        entry->number = sections->list.count;
    }
    struct section *section = &sections->list.items[entry->number - 1];
    section->first_line = min_u64(section->first_line, line->number);
    section->last_line = max_u64(section->last_line, line->number);
    section->calls_lock |= is_direct;
}

static void add_stack(const struct catalog *catalog, struct critical_sections *sections,
                      uint64_t stack, uint64_t lock, bool is_surely_lock) {
    AUTO_ARRAY frame_list frames = {0};
    stack_frames(catalog, stack, &frames);
    size_t own = 0;
    // The outermost frames may be named as they like: a thread of `lock_test`, say.
    for (; own + 1 < frames.count; own++) {
        bool is_library = is_library_code(catalog, &frames.items[own]);
        if (!is_library && (!is_lock_code(catalog, &frames.items[own]) ||
                            is_library_code(catalog, &frames.items[own + 1])))
            break;
        is_surely_lock |= is_lock_code(catalog, &frames.items[own]);
    }
    for (size_t i = own; is_surely_lock && i < frames.count && i < own + CALLERS_READ; i++)
        if (!is_library_code(catalog, &frames.items[i]))
            add_call(catalog, sections, &frames.items[i], lock, i == own);
}

struct error *critical_sections_find(const struct survey *survey,
                                     struct critical_sections *sections) {
    if (!survey_has(survey, COLUMN_STACK))
        return NULL;
    AUTO_TEXT struct text is_lock = {0};
    text_format(&is_lock, "KNOWN(WAIT_KIND) ? %s : FALSE", wait_kind_filter(WAITS_ON_LOCK));
    ARRAY_EACH(claim, &survey->claims)
        text_format(&is_lock, " || VADDR == 0x%" PRIx64, claim->virtual_address);
    AUTO_FREE char *clause = format_string("KNOWN(SOBJ) || (%s)", is_lock.bytes);
    AUTO_TABLE struct table stacks = {0};
    TRY(survey_ask(
        survey,
        (struct question){clause, {"STACK_ID", "VADDR", is_lock.bytes}, "events", STACKS_READ},
        &stacks));
    for (size_t row = 0; row < stacks.row_count; row++)
        if (key_or_zero(&stacks, row, 1))
            add_stack(survey->catalog, sections, key_or_zero(&stacks, row, 0),
                      key_or_zero(&stacks, row, 1), key_or_zero(&stacks, row, 2));
    return NULL;
}

void critical_sections_deinit(struct critical_sections *sections) {
    map_deinit(&sections->by_function);
    ARRAY_FREE(&sections->list);
}

static uint64_t guard_of_stack(const struct catalog *catalog,
                               const struct critical_sections *sections, uint64_t stack) {
    AUTO_ARRAY frame_list frames = {0};
    stack_frames(catalog, stack, &frames);
    ARRAY_EACH(frame, &frames) {
        const struct map_entry *entry = map_find(&sections->by_function, frame->function, 0);
        if (!entry)
            continue;
        const struct section *section = &sections->list.items[entry->number - 1];
        uint64_t line = catalog_line(catalog, frame->line)->number;
        // The plain store that frees a spin lock may have drawn no sample.
        bool is_open = section->first_line == section->last_line;
        if (line >= section->first_line &&
            (is_open ? section->calls_lock : line <= section->last_line))
            return section->lock;
        if (section->calls_lock)
            return 0;
    }
    return 0;
}

uint64_t guard_of(const struct survey *survey, const struct critical_sections *sections,
                  const struct line *line) {
    uint64_t guard = 0;
    size_t read = 0, guarded = 0;
    for (size_t i = 0; i < line->kept; i += 1 + line->kept / SAMPLES_READ, read++) {
        const struct line_sample *sample = &line->samples[i];
        uint64_t lock =
            sample->is_atomic ? 0 : guard_of_stack(survey->catalog, sections, sample->stack);
        guard = guard ?: lock;
        guarded += lock != 0;
    }
    return (double)guarded >= NEARLY_ALL * (double)read ? guard : 0;
}

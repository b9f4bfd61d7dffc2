#include "output/info.h"

#include "store/facts.h"

#include <inttypes.h>
#include <time.h>

static const char *text_of(const json_t *object, const char *name) {
    return json_string_value(json_object_get(object, name));
}

static uint64_t number_of(const json_t *object, const char *name) {
    return (uint64_t)json_integer_value(json_object_get(object, name));
}

static bool has(const json_t *object, const char *name) {
    const json_t *value = json_object_get(object, name);
    return value && !json_is_null(value) && !json_is_false(value);
}

#define LINE(grid, title, ...) (grid_add(grid, "%s", title), grid_add(grid, __VA_ARGS__))

static void add_text(struct grid *grid, const char *title, const json_t *file, const char *name) {
    if (has(file, name))
        LINE(grid, title, "%s", text_of(file, name));
}

static void add_duration(struct grid *grid, const char *title, const json_t *file,
                         const char *name) {
    if (number_of(file, name))
        LINE(grid, title, "%s", show_duration(number_of(file, name)).text);
}

static void add_machine(struct grid *grid, const json_t *file) {
    add_text(grid, "Host", file, FACT_HOST);
    add_text(grid, "Kernel", file, FACT_KERNEL);
    add_text(grid, "Architecture", file, FACT_ARCHITECTURE);
    add_text(grid, "Processor", file, FACT_PROCESSOR);
    if (number_of(file, "cpus"))
        LINE(grid, "CPUs", "%" PRIu64 "%s", number_of(file, "cpus"),
             has(file, FACT_VIRTUAL_MACHINE) ? ", in a virtual machine" : "");
    size_t i;
    const json_t *cache;
    json_array_foreach(json_object_get(file, "caches"), i, cache) {
        grid_add(grid, "L%" PRIu64 " cache", number_of(cache, "level"));
        grid_add(grid, "%s: %" PRIu64 " sets, %" PRIu64 " ways, lines of %" PRIu64 " bytes",
                 show_bytes(number_of(cache, "size")).text, number_of(cache, "sets"),
                 number_of(cache, "ways"), number_of(cache, "line_size"));
    }
}

static void add_file(struct grid *grid, const json_t *file) {
    LINE(grid, "Experiment", "%s%s", text_of(file, "file"),
         has(file, FACT_COMPLETE)
             ? ""
             : " (incomplete: still being recorded, or its recorder was stopped)");
    add_text(grid, "Command", file, FACT_COMMAND);
    if (has(file, FACT_EXIT_STATUS))
        LINE(grid, "Exit status", "%" PRIu64, number_of(file, FACT_EXIT_STATUS));
    time_t date = (time_t)number_of(file, FACT_DATE);
    struct tm parts;
    char when[64];
    if (date && localtime_r(&date, &parts) && strftime(when, sizeof when, "%F %T %Z", &parts))
        LINE(grid, "Recorded", "%s", when);
    add_duration(grid, "Duration", file, FACT_DURATION);
    add_duration(grid, "Kept from", file, FACT_KEPT_FROM);
    add_machine(grid, file);
    add_text(grid, "Source", file, FACT_SOURCE);
    if (number_of(file, FACT_RATE))
        LINE(grid, "Rate", "%" PRIu64 " Hz", number_of(file, FACT_RATE));
    add_text(grid, "Unit of mem", file, FACT_MEM_UNIT);
    LINE(grid, "Thread states", "%s", text_of(file, FACT_STATES) ?: "not recorded");
    LINE(grid, "Waits", "%s", text_of(file, FACT_SYNC) ?: "not recorded");
    add_duration(grid, "Shortest wait kept", file, FACT_SYNC_THRESHOLD);
    LINE(grid, "Heap", "%s", has(file, FACT_HEAP) ? "followed" : "not recorded");
    LINE(grid, "Processes", "%" PRIu64, number_of(file, "processes"));
    LINE(grid, "Threads", "%" PRIu64, number_of(file, "threads"));
    LINE(grid, "Lost records", "%s", show_count(number_of(file, FACT_LOST)).text);
    LINE(grid, "Throttled", "%s times", show_count(number_of(file, FACT_THROTTLED)).text);
    add_duration(grid, "CPU time missed", file, FACT_MISSED_CPU);
    add_duration(grid, "Recorder's CPU time", file, FACT_RECORDER_CPU);
    add_duration(grid, "Taken from the program (estimate)", file, FACT_SAMPLING_COST);
    add_text(grid, "No VADDR", file, FACT_WHY_NO_VADDR);
    add_text(grid, "No PADDR", file, FACT_WHY_NO_PADDR);
    size_t i;
    const json_t *note;
    json_array_foreach(json_object_get(file, "notes"), i, note)
        LINE(grid, "Note", "%s", json_string_value(note));
}

static void add_share(struct grid *grid, const char *indent, const char *title, uint64_t part,
                      uint64_t samples) {
    grid_add(grid, "%s%s", indent, title);
    grid_add(grid, "%s (%s)", show_count(part).text, show_percent(part, samples ?: 1).text);
}

static void add_shares(struct grid *grid, json_t *shares, uint64_t samples) {
    const char *name;
    const json_t *count;
    json_object_foreach(shares, name, count)
        add_share(grid, "  ", name, (uint64_t)json_integer_value(count), samples);
}

static void add_samples(struct grid *grid, const json_t *info) {
    uint64_t samples = number_of(info, "samples"), placed = number_of(info, "with_vaddr");
    LINE(grid, "Samples", "%s", show_count(samples).text);
    add_share(grid, "", "With an address", placed, samples);
    add_shares(grid, json_object_get(info, "origins"), samples);
    add_share(grid, "", "Without an address", samples - placed, samples);
    add_shares(grid, json_object_get(info, "reasons"), samples);
    add_share(grid, "", "With a physical address", number_of(info, "with_paddr"), samples);
    AUTO_TEXT struct text metrics = {0};
    size_t i;
    const json_t *metric;
    json_array_foreach(json_object_get(info, "metrics"), i, metric)
        text_format(&metrics, "%s%s", i ? " " : "", json_string_value(metric));
    LINE(grid, "Metrics", "%s", text_string(&metrics));
}

struct error *info_show(FILE *out, struct analysis *analysis, const string_list *names,
                        enum output_format format) {
    json_auto_t *info = NULL;
    TRY(info_to_json(analysis, names, &info));
    if (format == FORMAT_JSON) {
        json_print(out, TAKE(info));
        return NULL;
    }
    AUTO_GRID struct grid grid = {.alignment = "ll", .headless = true};
    if (format == FORMAT_CSV)
        LINE(&grid, "name", "value");
    size_t i;
    const json_t *file;
    json_array_foreach(json_object_get(info, "experiments"), i, file) {
        add_file(&grid, file);
        if (format == FORMAT_TEXT)
            LINE(&grid, "", "%s", "");
    }
    add_samples(&grid, info);
    grid_print(out, &grid, format);
    return NULL;
}

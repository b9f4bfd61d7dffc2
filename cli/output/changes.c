#include "output/changes.h"

#include "output/findings.h"

#include <math.h>

static const char *const fate_names[] = {
    [FINDING_NEW] = "new", [FINDING_KEPT] = "kept", [FINDING_GONE] = "gone"};

static bool has_both(const struct time_change *change) {
    return !isnan(change->times[BEFORE]) && !isnan(change->times[AFTER]);
}

static json_t *time_json(double time) {
    return isnan(time) ? json_null() : json_integer(llround(time));
}

static json_t *change_json(const struct time_change *change) {
    double before = change->times[BEFORE], after = change->times[AFTER];
    return json_pack(
        "{so so so so so}", "before", time_json(before), "after", time_json(after), "difference",
        time_json(after - before), "ratio", json_figure(after / before), "within_error",
        has_both(change) ? json_boolean(is_within_sampling_error(change)) : json_null());
}

json_t *changes_to_json(const struct changes *changes) {
    json_t *breakdown = json_array(), *findings = json_object();
    ARRAY_EACH(part, &changes->breakdown) {
        json_t *json = json_pack("{ss}", "name", part->name);
        json_object_update_new(json, change_json(part));
        json_array_append_new(breakdown, json);
    }
    for (enum fate fate = 0; fate < FATE_COUNT; fate++)
        json_object_set_new(findings, fate_names[fate], json_array());
    ARRAY_EACH(change, &changes->findings) {
        json_t *json = finding_to_json(change->findings[AFTER] ?: change->findings[BEFORE]);
        json_object_set_new(json, "cost", change_json(&change->cost));
        json_array_append_new(json_object_get(findings, fate_names[change->fate]), json);
    }
    return json_pack("{so so so so so so}", "elapsed", change_json(&changes->elapsed), "cpu",
                     change_json(&changes->cpu), "breakdown", breakdown, "findings", findings,
                     "filter", json_name(changes->diagnoses[AFTER].filter), "notes",
                     json_names(&changes->notes));
}

static void add_time(struct grid *grid, double time, enum output_format format) {
    if (isnan(time))
        grid_add_if(grid, format != FORMAT_CSV, "-");
    else if (format == FORMAT_CSV)
        grid_add(grid, "%.0f", time);
    else
        grid_add(grid, "%s", show_duration((uint64_t)time).text);
}

static void add_row(struct grid *grid, const char *name, const struct time_change *change,
                    const char *object, enum output_format format) {
    double ratio = change->times[AFTER] / change->times[BEFORE];
    bool is_csv = format == FORMAT_CSV, is_within = is_within_sampling_error(change);
    grid_add(grid, "%s", name);
    add_time(grid, change->times[BEFORE], format);
    add_time(grid, change->times[AFTER], format);
    grid_add_if(grid, isfinite(ratio), is_csv ? "%.6f" : "%.2fx", ratio);
    if (is_csv)
        grid_add_if(grid, has_both(change), is_within ? "true" : "false");
    grid_add(grid, "%s%s%s", object, *object && is_within && !is_csv ? ", " : "",
             is_within && !is_csv ? "within sampling error" : "");
}

static void add_findings(struct grid *grid, const struct changes *changes, enum fate fate,
                         enum output_format format) {
    ARRAY_EACH(change, &changes->findings) {
        if (change->fate != fate)
            continue;
        const struct finding *finding = change->findings[AFTER] ?: change->findings[BEFORE];
        AUTO_FREE char *name = format_string("%s: %s", fate_names[fate], finding->kind->name);
        add_row(grid, name, &change->cost, finding->object ?: "", format);
    }
}

static void print_grid(FILE *out, const struct changes *changes, enum output_format format) {
    static const char *const text_headings[] = {"", "before", "after", "ratio", "", NULL};
    static const char *const csv_headings[] = {"what",         "before", "after", "ratio",
                                               "within_error", "object", NULL};
    bool is_text = format == FORMAT_TEXT;
    AUTO_GRID struct grid grid = {.alignment = is_text ? "lrrrn" : "lrrrll"};
    for (const char *const *heading = is_text ? text_headings : csv_headings; *heading; heading++)
        grid_add(&grid, "%s", *heading);
    add_row(&grid, changes->elapsed.name, &changes->elapsed, "", format);
    add_row(&grid, changes->cpu.name, &changes->cpu, "", format);
    ARRAY_EACH(part, &changes->breakdown) {
        AUTO_FREE char *name = format_string("%s%s", is_text ? "  " : "", part->name);
        if (part->times[BEFORE] > 0 || part->times[AFTER] > 0)
            add_row(&grid, name, part, "", format);
    }
    for (enum fate fate = 0; fate < FATE_COUNT; fate++)
        add_findings(&grid, changes, fate, format);
    grid_print(out, &grid, format);
}

void changes_print(FILE *out, const struct changes *changes, enum output_format format) {
    if (format == FORMAT_JSON) {
        json_print(out, changes_to_json(changes));
        return;
    }
    if (format == FORMAT_TEXT && *changes->diagnoses[AFTER].filter)
        print_filter(out, changes->diagnoses[AFTER].filter);
    print_grid(out, changes, format);
    if (format == FORMAT_TEXT)
        fprintf(out, "\nFindings: %zu gone, %zu kept, %zu new.\n",
                changes_count(changes, FINDING_GONE), changes_count(changes, FINDING_KEPT),
                changes_count(changes, FINDING_NEW));
    print_notes(out, &changes->notes, format);
}

#include "output/scaling.h"

#include "output/findings.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#define LEAST_LOSS_SHOWN 0.01 // of the ideal speedup

enum {
    FINDINGS_SHOWN = 20,
    WIDEST_TEXT = 100
};

static const struct timing *typical_of(const struct width *width) {
    return &width->runs.items[typical_run(&width->runs, wall_per_work)];
}

static bool has_speedup(const struct width *width) {
    return width->runs.count && !width->ended_file;
}

static double ideal_speedup(const struct scaling *scaling, const struct width *width) {
    return (double)width->cpus / (double)scaling->narrow->cpus;
}

json_t *json_timing(const struct timing *timing) {
    return json_pack("{so so so}", "wall", json_count(timing->wall), "cpu", json_count(timing->cpu),
                     "rate", json_figure(timing->rate > 0 ? timing->rate : NAN));
}

static json_t *width_json(const struct width *width, struct estimate speedup) {
    bool is_known = has_speedup(width);
    json_t *json = json_pack("{so}", "cpus", json_count(width->cpus)), *each = json_array();
    json_object_update_new(json, is_known ? json_timing(typical_of(width))
                                          : json_pack("{sn sn sn}", "wall", "cpu", "rate"));
    for (size_t i = 0; i < width->runs.count; i++) {
        json_t *run = json_timing(&width->runs.items[i]);
        json_object_set_new(run, "file", json_name(width->files.items[i]));
        json_array_append_new(each, run);
    }
    json_object_update_new(
        json, json_pack("{so so so sb so}", "speedup", json_figure(is_known ? speedup.value : NAN),
                        "speedup_low", json_figure(is_known ? speedup.low : NAN), "speedup_high",
                        json_figure(is_known ? speedup.high : NAN), "ended",
                        width->ended_file != NULL, "repeats", each));
    return json;
}

static json_t *gain_json(struct gain gain) {
    if (!gain.is_known)
        gain = (struct gain){.cpu = {NAN, NAN, NAN}, .elapsed = NAN};
    return json_pack("{so so so so}", "gain", json_figure(gain.cpu.value), "gain_low",
                     json_figure(gain.cpu.low), "gain_high", json_figure(gain.cpu.high),
                     "elapsed_gain", json_figure(gain.elapsed));
}

static json_t *scaling_json(const struct series *series, const struct scaling *scaling) {
    json_t *runs = json_array(), *losses = json_array();
    for (size_t i = 0; i < series->widths.count; i++)
        json_array_append_new(runs, width_json(&series->widths.items[i], scaling->speedups[i]));
    for (enum loss loss = 0; loss < LOSS_COUNT && !scaling->doubt; loss++)
        json_array_append_new(losses, json_pack("{ss ss sf}", "name", loss_names[loss].name,
                                                "meaning", loss_names[loss].meaning, "speedup",
                                                scaling->losses[loss]));
    json_t *json = json_pack("{so so so so so}", "runs", runs, "lost", losses, "why_no_gain",
                             json_name(scaling->doubt), "folder", json_name(series->folder), "file",
                             json_name(scaling->file));
    json_object_update_new(
        json, diagnosis_to_json(&scaling->diagnosis, scaling->diagnosis.findings.count));
    for (size_t i = 0; i < scaling->diagnosis.findings.count; i++)
        json_object_update_new(json_array_get(json_object_get(json, "findings"), i),
                               gain_json(scaling->gains[i]));
    json_t *notes = json_names(&scaling->notes);
    if (scaling->doubt)
        json_array_insert_new(notes, 0, json_name(scaling->doubt));
    json_array_extend(notes, json_object_get(json, "notes"));
    json_object_set_new(json, "notes", notes);
    return json;
}

struct error *scaling_save(const struct series *series, const struct scaling *scaling) {
    AUTO_FREE char *path = format_string("%s/%s", series->folder, SCALING_FILE);
    json_auto_t *json = scaling_json(series, scaling);
    unlink(path);
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0 || json_dumpfd(json, file, JSON_COMPACT))
        return error_errno("cannot write %s", path);
    return NULL;
}

static void add_width(struct grid *grid, const struct scaling *scaling, const struct width *width,
                      struct estimate speedup) {
    grid_add(grid, "%zu", width->cpus);
    if (!has_speedup(width)) {
        grid_add(grid, width->ended_file ? "too long" : "not run");
        for (int column = 0; column < 6; column++)
            grid_add(grid, "%s", "");
        return;
    }
    const struct timing *typical = typical_of(width);
    AUTO_TEXT struct text bar = {0};
    text_add_bar(&bar, speedup.value / ideal_speedup(scaling, scaling->wide));
    grid_add(grid, "%s", show_duration(typical->wall).text);
    grid_add(grid, "%s", show_duration(typical->cpu).text);
    grid_add_if(grid, typical->rate > 0, "%g", typical->rate);
    grid_add(grid, "%.2fx", speedup.value);
    grid_add(grid, "%.3gx", ideal_speedup(scaling, width));
    grid_add(grid, "%s", text_string(&bar));
    grid_add_if(grid, width != scaling->narrow, "%.2fx to %.2fx", speedup.low, speedup.high);
}

static void print_curve(FILE *out, const struct series *series, const struct scaling *scaling) {
    const char *headings[] = {
        "CPUs",    "elapsed", "cpu", typical_of(scaling->wide)->rate > 0 ? "rate" : "",
        "speedup", "ideal",   "",    ""};
    AUTO_GRID struct grid grid = {.alignment = "rrrrrrbl"};
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        grid_add(&grid, "%s", headings[i]);
    for (size_t i = 0; i < series->widths.count; i++)
        add_width(&grid, scaling, &series->widths.items[i], scaling->speedups[i]);
    grid_print(out, &grid, FORMAT_TEXT);
}

static int compare_losses(const void *left, const void *right) {
    return THREE_WAY(**(const double *const *)right, **(const double *const *)left);
}

static void print_losses(FILE *out, const struct scaling *scaling) {
    const double *order[LOSS_COUNT];
    double all = 0, ideal = ideal_speedup(scaling, scaling->wide);
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        all += *(order[loss] = &scaling->losses[loss]);
    qsort(order, LOSS_COUNT, sizeof *order, compare_losses);
    AUTO_GRID struct grid grid = {.alignment = "lrbll", .headless = true};
    for (size_t i = 0; i < LOSS_COUNT && *order[i] >= LEAST_LOSS_SHOWN * ideal; i++) {
        AUTO_TEXT struct text bar = {0};
        text_add_bar(&bar, *order[i] / ideal);
        grid_add(&grid, " ");
        grid_add(&grid, "%.2fx", *order[i]);
        grid_add(&grid, "%s", text_string(&bar));
        grid_add(&grid, "%s", loss_names[order[i] - scaling->losses].name);
        grid_add(&grid, "%s", loss_names[order[i] - scaling->losses].meaning);
    }
    if (!grid.cells.count)
        return;
    fprintf(out, "\nOn %zu CPUs, %.2fx of the ideal speedup is lost:\n", scaling->wide->cpus, all);
    grid_print(out, &grid, FORMAT_TEXT);
}

static void print_gains(FILE *out, const struct scaling *scaling) {
    static const char *const headings[] = {" ", "CPU time", "", "elapsed", "", "finding", ""};
    const finding_list *findings = &scaling->diagnosis.findings;
    AUTO_GRID struct grid grid = {.alignment = "lrlrrln"};
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        grid_add(&grid, "%s", headings[i]);
    for (size_t i = 0; i < min_u64(findings->count, FINDINGS_SHOWN); i++) {
        struct gain gain = scaling->gains[i];
        grid_add(&grid, " ");
        grid_add(&grid, gain.is_known ? "%.0f%%" : "unknown", 100 * gain.cpu.value);
        grid_add(&grid, gain.is_known ? "(%.0f%% to %.0f%%)" : "(it costs on one CPU too)",
                 100 * gain.cpu.low, 100 * gain.cpu.high);
        grid_add_if(&grid, gain.is_known, "%.0f%%", 100 * gain.elapsed);
        grid_add(&grid, "%zu.", i + 1);
        grid_add(&grid, "%s", findings->items[i].kind->heading);
        grid_add(&grid, "%s", findings->items[i].object ?: "");
    }
    fprintf(out, "\nThe gain, or what each fix would save on %zu CPUs:\n", scaling->wide->cpus);
    grid_print(out, &grid, FORMAT_TEXT);
}

static void print_paragraph(FILE *out, const char *text) {
    fputc('\n', out);
    print_wrapped(out, text, 0, min_u64(terminal_width(out), WIDEST_TEXT));
}

void scaling_print(FILE *out, const struct series *series, const struct scaling *scaling,
                   enum output_format format) {
    if (format == FORMAT_JSON) {
        json_print(out, scaling_json(series, scaling));
        return;
    }
    print_curve(out, series, scaling);
    if (scaling->doubt) {
        AUTO_FREE char *text = format_string("No gain can be given. %s", scaling->doubt);
        print_paragraph(out, text);
    } else {
        print_losses(out, scaling);
        if (scaling->diagnosis.findings.count)
            print_gains(out, scaling);
    }
    ARRAY_EACH(note, &scaling->notes)
        print_paragraph(out, *note);
    fprintf(out, "\nA typical run on %zu CPUs:\n\n", scaling->wide->cpus);
    string_list report = {(char **)&scaling->file, 1};
    findings_print(out, &scaling->diagnosis,
                   (struct findings_style){FORMAT_TEXT, FINDINGS_SHOWN, &report});
}

#include "output/timeline.h"

#include "output/views.h"
#include "verb.h"

#include <inttypes.h>
#include <string.h>

enum {
    DATA_BINS = 200, // in CSV and JSON, which have no width
    FEWEST_TEXT_BINS = 20,
    LABEL_WIDTH = 24,
    TICK_SPACING = 12,
};

// Letters tell the states apart without colour. The last is for an empty bin.
static const char state_glyphs[STATE_COUNT + 2] = "#*L-.p ";
static const char *const state_colours[STATE_COUNT] = {"34", "35", "1;31", "36", "2", "33"};

static bool state_is_shown(const struct timeline *timeline, enum thread_state state) {
    return timeline->recorded[state] || (state == STATE_RUNNING && timeline->marks_samples);
}

static struct shown thread_key(const struct timeline_row *row) {
    struct shown key = {"<Unknown>"};
    if (row->thread_uid.known)
        snprintf(key.text, sizeof key.text, "%" PRIu64, row->thread_uid.value);
    return key;
}

static void print_glyphs(FILE *out, enum thread_state state, size_t count, bool colour) {
    colour &= state != STATE_COUNT;
    if (colour)
        fprintf(out, "\033[%sm", state_colours[state]);
    while (count--)
        fputc(state_glyphs[state], out);
    if (colour)
        fputs("\033[0m", out);
}

static void print_label(FILE *out, char *label) {
    size_t length = strlen(label);
    while (display_width(label) > LABEL_WIDTH) {
        while ((label[--length] & 0xc0) == 0x80) {
        }
        label[length] = 0;
    }
    fprintf(out, "%s%*s", label, (int)(LABEL_WIDTH - display_width(label)), "");
}

static void print_strip(FILE *out, const struct timeline *timeline, const struct timeline_row *row,
                        char *label) {
    bool colour = wants_colour(out);
    print_label(out, label);
    fputs(" |", out);
    for (size_t first = 0, next; first < timeline->bin_count; first = next) {
        enum thread_state state = timeline_main_state(&row->bins[first]);
        next = first + 1;
        while (next < timeline->bin_count && timeline_main_state(&row->bins[next]) == state)
            next++;
        print_glyphs(out, state, next - first, colour);
    }
    fputs("|\n", out);
}

// Ticks fall on round times: 1, 2 or 5 times a power of ten, in seconds.
static void print_axis(FILE *out, const struct timeline *timeline) {
    double least = (double)timeline->bin_width * TICK_SPACING, power = 1;
    int decimals = 9;
    for (; power * 5 < least; decimals--)
        power *= 10;
    double step = power * (power >= least ? 1 : power * 2 >= least ? 2 : 5);
    double from = (double)timeline->range.from;
    uint64_t first_tick = (uint64_t)(from / step);
    first_tick += (double)first_tick * step < from;

    size_t printed = 0;
    fprintf(out, "%-*s  ", LABEL_WIDTH, "Thread");
    for (uint64_t tick = first_tick; tick < first_tick + timeline->bin_count; tick++) {
        double time = (double)tick * step;
        size_t bin = (size_t)((time - from) / (double)timeline->bin_width);
        char label[48];
        size_t length = (size_t)snprintf(label, sizeof label, "|%.*fs", decimals > 0 ? decimals : 0,
                                         time / 1e9);
        if (bin < printed || bin + length > timeline->bin_count + 1)
            continue;
        fprintf(out, "%*s%s", (int)(bin - printed), "", label);
        printed = bin + length;
    }
    fputc('\n', out);
}

static void print_legend(FILE *out, const struct timeline *timeline) {
    fputc('\n', out);
    for (enum thread_state state = 0; state < STATE_COUNT; state++) {
        if (!state_is_shown(timeline, state))
            continue;
        print_glyphs(out, state, 1, wants_colour(out));
        if (timeline->recorded[state])
            fprintf(out, " %-16s %10s\n", thread_state_names[state].label,
                    show_duration(timeline->all.total.time[state]).text);
        else
            fprintf(out, " %s\n", thread_state_names[state].label);
    }
}

static void print_rows(FILE *out, const struct catalog *catalog, const struct timeline *timeline) {
    fprintf(out, "Timeline: each character is %s, and shows the state that took most of it\n\n",
            show_duration(timeline->bin_width).text);
    print_axis(out, timeline);
    for (size_t index = 0; index < timeline->row_count; index++) {
        const struct timeline_row *row = &timeline->rows[index];
        AUTO_TEXT struct text label = {0};
        text_format(&label, "%s ", thread_key(row).text);
        text_add_printable(&label, catalog_thread(catalog, row->thread)->name);
        print_strip(out, timeline, row, label.bytes);
    }
    if (timeline->row_count < timeline->threads) {
        AUTO_FREE char *label = format_string("all %s threads", show_count(timeline->threads).text);
        print_strip(out, timeline, &timeline->all, label);
        fprintf(out, "No row for %s more; a limit of 0 shows every thread\n",
                show_count(timeline->threads - timeline->row_count).text);
    }
    print_legend(out, timeline);
}

static void print_text(FILE *out, const struct catalog *catalog, const struct timeline *timeline) {
    if (*timeline->filter)
        print_filter(out, timeline->filter);
    if (timeline->threads)
        print_rows(out, catalog, timeline);
    else
        fputs("Timeline: no events\n", out);
    print_notes(out, &timeline->notes, FORMAT_TEXT);
}

static void print_csv(FILE *out, const struct catalog *catalog, const struct timeline *timeline) {
    fputs("thread,name,from,to", out);
    for (int state = 0; state < STATE_COUNT; state++)
        fprintf(out, ",%s", thread_state_names[state].constant);
    fputc('\n', out);
    for (size_t index = 0; index < timeline->row_count; index++) {
        const struct timeline_row *row = &timeline->rows[index];
        AUTO_FREE char *name = printable_copy(catalog_thread(catalog, row->thread)->name);
        for (size_t bin = 0; bin < timeline->bin_count; bin++) {
            uint64_t from = timeline->range.from + bin * timeline->bin_width;
            fprintf(out, "%s,", row->thread_uid.known ? thread_key(row).text : "");
            csv_print_text(out, name);
            fprintf(out, ",%" PRIu64 ",%" PRIu64, from,
                    from + min_u64(timeline->bin_width, timeline->range.to - from));
            for (enum thread_state state = 0; state < STATE_COUNT; state++) {
                fputc(',', out);
                if (state_is_shown(timeline, state))
                    fprintf(out, "%" PRIu64, row->bins[bin].time[state]);
            }
            fputc('\n', out);
        }
    }
    print_notes(out, &timeline->notes, FORMAT_CSV);
}

static json_t *row_to_json(const struct timeline *timeline, const struct timeline_row *row) {
    json_t *totals = json_object(), *series = json_object();
    for (int state = 0; state < STATE_COUNT; state++) {
        const char *name = thread_state_names[state].constant;
        json_object_set_new(totals, name,
                            timeline->recorded[state] ? json_count(row->total.time[state])
                                                      : json_null());
        if (!row->total.time[state])
            continue;
        json_t *times = json_array();
        for (size_t bin = 0; bin < timeline->bin_count; bin++)
            json_array_append_new(times, json_count(row->bins[bin].time[state]));
        json_object_set_new(series, name, times);
    }
    AUTO_FREE char *strip = allocate(timeline->bin_count + 1, 1);
    for (size_t bin = 0; bin < timeline->bin_count; bin++)
        strip[bin] = state_glyphs[timeline_main_state(&row->bins[bin])];
    return json_pack("{s:o, s:s, s:o}", "total", totals, "strip", strip, "bins", series);
}

static json_t *thread_to_json(const struct catalog *catalog, const struct timeline *timeline,
                              const struct timeline_row *row) {
    json_t *result = json_pack(
        "{s:s?, s:o}", "thread", row->thread_uid.known ? thread_key(row).text : NULL, "name",
        json_name(row->thread ? catalog_thread(catalog, row->thread)->name : NULL));
    json_object_update_new(result, row_to_json(timeline, row));
    return result;
}

json_t *timeline_to_json(const struct catalog *catalog, const struct timeline *timeline) {
    json_t *states = json_array(), *rows = json_array();
    for (enum thread_state state = 0; state < STATE_COUNT; state++)
        if (state_is_shown(timeline, state))
            json_array_append_new(states, json_pack("{s:s, s:s, s:s#}", "name",
                                                    thread_state_names[state].constant, "label",
                                                    thread_state_names[state].label, "glyph",
                                                    &state_glyphs[state], 1));
    for (size_t index = 0; index < timeline->row_count; index++)
        json_array_append_new(rows, thread_to_json(catalog, timeline, &timeline->rows[index]));

    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "filter",
                     json_name(timeline->filter), "from", json_count(timeline->range.from), "to",
                     json_count(timeline->range.to), "bin_width", json_count(timeline->bin_width),
                     "bin_count", json_count(timeline->bin_count), "states", states, "threads",
                     json_count(timeline->threads), "rows", rows, "all",
                     row_to_json(timeline, &timeline->all), "notes", json_names(&timeline->notes));
}

static size_t bins_for(FILE *out, enum output_format format) {
    if (format != FORMAT_TEXT)
        return DATA_BINS;
    size_t margins = LABEL_WIDTH + strlen(" ||");
    return min_u64(max_u64(terminal_width(out), margins + FEWEST_TEXT_BINS) - margins,
                   TIMELINE_BINS_LIMIT);
}

// Bins the filtered events over their own stretch of time, for as many threads as the limit allows.
struct error *timeline_show(FILE *out, const struct view_request *view) {
    struct analysis *analysis = view->analysis;
    const struct query *query = view->query;
    enum output_format format = view->format;
    struct timeline_request request = {
        .filter = query->filter, .bins = bins_for(out, format), .limit = query->limit};
    AUTO_TIMELINE struct timeline timeline = {0};
    TRY(timeline_run(analysis, &request, &timeline));
    const struct catalog *catalog = analysis_catalog(analysis);
    if (format == FORMAT_JSON)
        json_print(out, timeline_to_json(catalog, &timeline));
    else if (format == FORMAT_CSV)
        print_csv(out, catalog, &timeline);
    else
        print_text(out, catalog, &timeline);
    return NULL;
}
